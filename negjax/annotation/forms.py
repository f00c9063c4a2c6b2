"""Normalises a word's spelling, however its quotes, brackets, dashes and letters were typed."""

import functools
import re
import unicodedata

_APOSTROPHE = re.compile("[\u2019\u02bc\u00b4]|(?<=\\w)[`\u2018]")
# The Penn Treebank's spellings, which the Conan Doyle corpus and GloVe use.
_TREEBANK = {
    **dict.fromkeys("\u201c\u00ab\u201e", "``"),
    **dict.fromkeys('"\u201d\u00bb', "''"),
    **dict.fromkeys("\u2013\u2014", "--"),
    **dict(zip("()[]{}", ("-lrb-", "-rrb-", "-lsb-", "-rsb-", "-lcb-", "-rcb-"), strict=True)),
    "\u2018": "`",
    "nt": "n't",
}


@functools.lru_cache(2**16)
def normalise(form: str) -> str:
    """The form under which a model looks a word up: lower case, in Penn Treebank spelling."""
    if not form.isascii() or "`" in form[1:]:
        visible = "".join(c for c in form if unicodedata.category(c) != "Cf") or form
        form = unicodedata.normalize("NFKC", _APOSTROPHE.sub("'", visible))
        form = form.replace("\u2010", "-")
    return _TREEBANK.get(form.lower(), form.lower())
