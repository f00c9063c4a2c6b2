"""Normalises a word's spelling, however its quotes, brackets, dashes and letters were typed."""

import functools
import html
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
ENTITY = r"&(?:amp;){0,3}(?:\#[0-9]{1,7}|\#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});"
# What the later bytes of a UTF-8 character look like in Windows-1252 or Latin-1.
_CONTINUATIONS = r"\x80-\xbf\u0152-\u0192\u02c6\u02dc\u2013-\u203a\u20ac\u2122"
# Characters that may be mojibake. ftfy decides whether they are. The second kind is Mac OS Roman's.
MOJIBAKE = (
    rf"[\xc2-\xf4][{_CONTINUATIONS}][{_CONTINUATIONS}\xc2-\xf4]{{0,7}}|\u201a\xc4[^\x00-\x7f]"
)
_ENTITY = re.compile(ENTITY)
_MOJIBAKE = re.compile(MOJIBAKE)


@functools.lru_cache(2**16)
def mend_characters(form: str) -> str:
    """Replaces any HTML entities and mojibake in a word by the characters that they stand for."""
    if "&" in form:
        form = _ENTITY.sub(lambda x: html.unescape(re.sub("(?<=&)(amp;)+(?!$)", "", x[0])), form)
    if _MOJIBAKE.search(form):
        import ftfy

        form = _MOJIBAKE.sub(lambda match: ftfy.fix_encoding(match[0]), form)
    return form


@functools.lru_cache(2**16)
def normalise(form: str) -> str:
    """The form under which a model looks a word up: lower case, in Penn Treebank spelling."""
    form = mend_characters(form)
    if not form.isascii() or "`" in form[1:]:
        visible = "".join(c for c in form if unicodedata.category(c) != "Cf") or form
        form = unicodedata.normalize("NFKC", _APOSTROPHE.sub("'", visible))
        form = form.replace("\u2010", "-")
    return _TREEBANK.get(form.lower(), form.lower())
