"""The modern training texts: individually written texts, pairs of them, and filled templates."""

import random
import re
from collections.abc import Iterator

from distillation import SENTENCES, notation
from negjax import files
from negjax.text.document import Document

WRITTEN = ("clinical", "everyday", "reference")
_PAIRS, _TEMPLATES = 700, 3600
_PLACEHOLDER = re.compile(r"\$([a-z_]+)([+*]?)(!?)")
_AFFIXED = re.compile(r"(.*)<(.+)>(.*)")


def lists() -> dict[str, list[str]]:
    """The items of each list in `grammar.txt` and `words.txt`."""
    found: dict[str, list[str]] = {}
    for name in ("grammar", "words"):
        for line in files.read_lines(SENTENCES / f"{name}.txt"):
            if line.startswith("= "):
                items = found.setdefault(line[2:], [])
            elif line and not line.startswith("#"):
                items += line.split(", ") if name == "words" else [line.replace(r"\x20", " ")]
    return found


def written(name: str) -> list[list[str]]:
    """The lines of each text in a file."""
    return notation.grouped(files.read_lines(SENTENCES / f"{name}.txt"))


def training_texts(seed: int = 0) -> Iterator[Document]:
    """Yields each written text as it is and in informal spelling, and then the generated texts."""
    grammar = _Grammar(random.Random(seed))
    texts = [lines for name in WRITTEN for lines in written(name)]
    yield from map(notation.document, texts)
    yield from (notation.document(map(_informal, lines)) for lines in texts)
    short = [
        text[0] for text in texts if len(text) == 1 and len(text[0]) < 110 and ":" not in text[0]
    ]
    lines = [grammar.pair(short) for _ in range(_PAIRS)]
    lines += [grammar.text() for _ in range(_TEMPLATES)]
    yield from (notation.document([line]) for line in [*lines, *grammar.word_examples()])


def _informal(line: str) -> str:
    """Drops the final full stop, and the apostrophe of n't."""
    return line.removesuffix(".").replace("n't", "nt")


class _Grammar:
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._lists = lists()

    def text(self) -> str:
        line = self._fill("$text")
        return _informal(line) if self._rng.random() < 0.2 else line

    def pair(self, lines: list[str]) -> str:
        first, second = self._rng.sample(lines, 2)
        return f"{first.rstrip('.!?')}{self._fill('$link').rstrip()}| {second}"

    def word_examples(self) -> Iterator[str]:
        """For each list that has a `frames_of_` list, yields each word in two random frames."""
        for name, frames in self._lists.items():
            for word in self._lists[name[10:]] if name.startswith("frames_of_") else ():
                if affixed := _AFFIXED.fullmatch(word):
                    before, affix, after = affixed.groups()
                    word = (
                        f"[{before}]}}<{affix}>{after}{{" if before else f"}}<{affix}>{{[{after}]"
                    )
                for frame in self._rng.choices(frames, k=2):
                    yield self._fill(frame).replace("WORD", word)

    def _fill(self, template: str) -> str:
        return _PLACEHOLDER.sub(self._items, template)

    def _items(self, placeholder: re.Match[str]) -> str:
        name, many, is_event = placeholder.groups()
        count = self._rng.choice((1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6)) if many else 1
        items = [self._fill(item) for item in self._rng.choices(self._lists[name], k=count)]
        *firsts, last = [re.sub(r"\S+$", r"[\g<0>]", x) if is_event else x for x in items]
        if many == "*" or not firsts:
            return ", ".join([*firsts, last])
        links = (" and ", ", and ") if name == "present" else (" or ", " or ", ", or ", " and ")
        return ", ".join(firsts) + self._rng.choice(links) + last
