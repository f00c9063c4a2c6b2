"""What a model keeps of its encoder besides the layers' weights: subwords, and their vectors."""

import functools
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from negjax import files, stored
from negjax.neural.layers.transformer import Architecture
from negjax.runs.manifest import MODEL_VERSION

_WORD_END = 8  # Of a word with very many subwords, only so many at either end are read.
# An encoder has learned from running text, so treebank tokens are put back as they were written.
_OPENING = {
    "``": '"',
    "\u201c": '"',
    "`": "'",
    "\u2018": "'",
    "-LRB-": "(",
    "-LSB-": "[",
    "-LCB-": "{",
}
_OPENING |= {bracket: bracket for bracket in "([{"}
_CLOSING = {"''": '"', "\u201d": '"', "-RRB-": ")", "-RSB-": "]", "-RCB-": "}"}
_NO_SPACE_BEFORE = re.compile(r"[.,;:!?)\]}]+|'(s|t|m|d|re|ve|ll)?", re.IGNORECASE)


class Encoder:
    """The subwords' vectors are frozen, so seeds share them and no optimiser visits them."""

    def __init__(self, architecture: Architecture, tokenizer: str, table: np.ndarray) -> None:
        """`tokenizer` is the text of a tokenizer.json. Raises `ValueError` if it does not fit."""
        from tokenizers import Tokenizer

        self.architecture, self.table, self._json = architecture, table, tokenizer
        try:
            self._tokenizer = Tokenizer.from_str(tokenizer)
        except Exception as error:  # The library raises nothing more specific.
            raise ValueError(str(error)) from None
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # So "[SEP]" in a text is just text.
        if len(special := self._tokenizer.encode("").ids) != 2:
            raise ValueError("it does not put one special token at either end of a text")
        if self._tokenizer.get_vocab_size() > len(table):
            raise ValueError("it has more subwords than the weights have vectors")
        self.opening, self.closing = special
        self._subwords = functools.lru_cache(2**16)(self._encode)

    def __reduce__(self) -> tuple[type["Encoder"], tuple[Architecture, str, np.ndarray]]:
        return Encoder, (self.architecture, self._json, self.table)

    def split(self, forms: Sequence[str]) -> list[list[int]]:
        """The subwords of each word of a sentence. One of invisible characters may have none."""
        return [self._subwords(text) for text in _as_written(forms)]

    def _encode(self, text: str) -> list[int]:
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        return ids if len(ids) <= 2 * _WORD_END else ids[:_WORD_END] + ids[-_WORD_END:]

    def save(self, folder: Path) -> None:
        """Writes the files that `load` reads."""
        stored.write_json(folder / "architecture.json", MODEL_VERSION, asdict(self.architecture))
        files.write_text(folder / "tokenizer.json", self._json)
        with files.replacing(folder / "subwords.npy") as stream:
            np.save(stream, self.table, allow_pickle=False)

    @classmethod
    def load(cls, folder: Path) -> "Encoder":
        """The encoder in a model's folder."""
        sizes = stored.read_json(folder / "architecture.json", MODEL_VERSION)
        del sizes["format_version"]
        tokenizer = (folder / "tokenizer.json").read_text(encoding="utf-8")
        return cls(
            Architecture(**sizes), tokenizer, np.load(folder / "subwords.npy", allow_pickle=False)
        )


def _as_written(forms: Sequence[str]) -> list[str]:
    texts: list[str] = []
    follows_opening = is_quoting = False
    for form in ("n't" if form == "nt" else form.replace("\u2019", "'") for form in forms):
        if form == '"':
            form, is_quoting = ("''" if is_quoting else "``"), not is_quoting
        if texts and form.lower() == "n't":  # Encoders know `didn` and `'t`, not `did` and `n't`.
            texts[-1], form = texts[-1] + form[0], form[1:]
        is_joined = follows_opening or form in _CLOSING or _NO_SPACE_BEFORE.fullmatch(form)
        texts.append(("" if is_joined else " ") + (_OPENING.get(form) or _CLOSING.get(form, form)))
        follows_opening = form in _OPENING
    return texts
