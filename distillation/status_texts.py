"""The training texts of the status tagger: those of `statuses/`, and variations on them."""

import random
import re
import zlib
from collections.abc import Iterator

from distillation import HERE
from negjax import files
from negjax.annotation.statuses import ABSENT, PRESENT, UNCERTAIN, LabelledSpan, LabelledText

_TERMS = {"+": PRESENT, "-": ABSENT, "?": UNCERTAIN}
_CUES = {"!": ABSENT, "~": UNCERTAIN}
_MARK = re.compile(rf"\{{([{re.escape(''.join(_TERMS | _CUES))}])([^{{}}]+)\}}")
_VARIATIONS = 2
_HELD_OUT_SHARE = 25  # One text in so many is never trained on.
# A term is taken for a noun phrase, and so can change places with another, if it follows one of
# these words or is the second item of a list that does.
_NOUN_PHRASE = re.compile(
    r"(\b(?:an?|the|no|any|of|for|without|denies|denied|possible|probable|his|her|my)\}? "
    r"|\} (?:or|nor) )\{([-+?])([^{}]+)\}(?![\w-])",
    re.IGNORECASE,
)
_LIST_ITEM = re.compile(
    r"\{([-+?])[^{}]+\}(?=(?:,|,? or|,? and) \{\1)"
)  # One that has a next item.
_SENTENCE_END = re.compile(r"(?<=[\w}])[.,;](?= |$)")


def written(held_out: bool = False) -> dict[str, list[str]]:
    """The marked lines of each file: those for training, or else those that are held out."""
    lines = {}
    for path in sorted((HERE / "statuses").glob("*.txt")):
        marked = (x for x in files.read_lines(path) if x.strip() and not x.startswith("# "))
        lines[path.stem] = [
            x for x in marked if (zlib.crc32(x.encode()) % _HELD_OUT_SHARE == 0) == held_out
        ]
    return lines


def texts(held_out: bool = False) -> list[LabelledText]:
    """The written texts of all files: those for training, or else those that are held out."""
    return [labelled(line) for lines in written(held_out).values() for line in lines]


def labelled(line: str) -> LabelledText:
    """Reads a line in the notation of `statuses/README.md`."""
    line = line.replace("\\n", "\n").replace("\\t", "\t")
    terms, cues = [], []
    for number, mark in enumerate(_MARK.finditer(line)):
        start = mark.start() - 3 * number  # Each mark adds three characters.
        end = start + len(mark[2])
        if mark[1] in _TERMS:
            terms.append(LabelledSpan(start, end, _TERMS[mark[1]]))
        else:
            cues.append(LabelledSpan(start, end, _CUES[mark[1]]))
    return LabelledText(_MARK.sub(r"\2", line), tuple(terms), tuple(cues))


def training_texts(seed: int = 0) -> Iterator[LabelledText]:
    """Yields each written text, and some variations on it.

    A variation has other terms in it, so that the model learns from a term's context and not from
    the term. Some also get longer lists, are run together with another text, or lose punctuation.
    """
    rng = random.Random(seed)
    by_file = written()
    phrases = [m[3] for lines in by_file.values() for x in lines for m in _NOUN_PHRASE.finditer(x)]
    for lines in by_file.values():
        for line in lines:
            yield labelled(line)
            for _ in range(_VARIATIONS):
                varied = _with_other_terms(line, phrases, rng)
                if len(varied) < 120 and rng.random() < 0.35:
                    second = _with_other_terms(rng.choice(lines), phrases, rng)
                    varied = _joined(varied, second, rng)
                if rng.random() < 0.3:
                    varied = _with_longer_list(varied, phrases, rng)
                yield labelled(_informal(varied, rng))


def _with_longer_list(line: str, phrases: list[str], rng: random.Random) -> str:
    def lengthen(match: re.Match[str]) -> str:
        items = rng.sample(phrases, rng.randrange(1, 6))
        return match[0] + "".join(f", {{{match[1]}{item}}}" for item in items)

    return _LIST_ITEM.sub(lengthen, line, count=1)


def _with_other_terms(line: str, phrases: list[str], rng: random.Random) -> str:
    def replace(match: re.Match[str]) -> str:
        phrase = rng.choice(phrases) if rng.random() < 0.8 else match[3]
        return f"{match[1]}{{{match[2]}{phrase}}}"

    return _NOUN_PHRASE.sub(replace, line)


def _joined(first: str, second: str, rng: random.Random) -> str:
    if "\\n" in first + second or not first.endswith("."):
        return f"{first}\\n{second}" if rng.random() < 0.5 else first
    return first[:-1] + rng.choice(("; ", ", but ", " but ", ", however ", " - ", "... ")) + second


def _informal(line: str, rng: random.Random) -> str:
    if rng.random() < 0.3:
        line = line.removesuffix(".")
    if rng.random() < 0.1:
        line = _SENTENCE_END.sub("", line)
    return line
