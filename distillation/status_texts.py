"""The training texts of the status tagger: those of `statuses/`, and variations on them."""

import random
import re
import zlib
from collections.abc import Iterator

from distillation import HERE
from negjax import files
from negjax.annotation.statuses import (
    ABSENT,
    ATTRIBUTES,
    PRESENT,
    UNCERTAIN,
    LabelledSpan,
    LabelledText,
)

_TERMS = {"+": PRESENT, "-": ABSENT, "?": UNCERTAIN}
_CUES = {"!": ABSENT, "~": UNCERTAIN}
_ATTRIBUTES = dict(zip(ATTRIBUTES, ("|past", "|if", "|other"), strict=True))
_MARK = re.compile(r"\{([-+?!~])([^{}|]+)([^{}]*)\}")
_VARIATIONS = 3
_HELD_OUT_SHARE = 25  # One text in so many is never trained on.
# A term is taken for a noun phrase, and so can change places with another, if it follows one of
# these words or is the second item of a list that does.
_NOUN_PHRASE = re.compile(
    r"(\b(?:an?|the|no|any|of|for|without|denies|denied|possible|probable|his|her|my)\}? "
    r"|\} (?:or|nor) )\{([-+?])([^{}|]+)([^{}]*)\}(?![\w-])",
    re.IGNORECASE,
)
# An item that has a next one.
_LIST_ITEM = re.compile(r"\{([-+?])[^{}|]+([^{}]*)\}(?=(?:,|,? or|,? and) \{\1)")
_SENTENCE_END = re.compile(r"(?<=[\w}])[.,;](?= |$)")
_SPACE_OUTSIDE_MARKS = re.compile(r" (?![^{]*\})")
_PLACEHOLDERS: tuple[str, ...]
_PLACEHOLDERS = ("XXXX", "XXXX XXXX", "[**Name**]", "___", "<NAME>", "[DATE]", "**PLACE", "xxxx")
_PLACEHOLDERS += ("[**2101-4-9**]", "**NAME[AAA, BBB]", "**DATE[Oct 12 07]", "**AGE[in 60s]")
_WITHOUT = re.compile(r"\{![Ww]ithout\}")
_AFTER_NO = re.compile(r"(?<=\{![Nn]o\} )(?=\{-)")
_MODIFIER_LIST = """
    acute active bulky coarse deep dense discrete displaced dominant enhancing faint fixed focal
    fresh gross irregular large linear lobulated major minor palpable patchy persistent prominent
    raised recent residual serious sharp subtle suspicious visible widespread worrying abnormally
"""
# Headings, by the attribute that they give to a bare list under them.
_HEADINGS = {
    "|past": "past medical history; past history; medical history; past surgical history; pmh; "
    "psh; surgical history; pmhx; pshx; previous surgeries; past illnesses; prior surgeries",
    "|other": "family history; family medical history; fh; fhx; family hx; famhx",
    "": "history of present illness; hpi; chief complaint; assessment; assessment and plan; plan; "
    "impression; findings; diagnoses; discharge diagnoses; admission diagnosis; indications; "
    "preoperative diagnoses; postoperative diagnosis; review of systems; physical examination; "
    "hospital course; procedure; description of procedure; subjective; objective; results; "
    "summary; clinical history; history; reason for visit; laboratory data; heent; abdomen",
}
_LEAD_INS = ("", "", "", "Significant for ", "Positive for ", "Includes ", "Notable for ", "Also ")
_LISTS = 5000


def is_held_out(text: str) -> bool:
    """Whether a text is one of those that no model is trained on."""
    return zlib.crc32(text.encode()) % _HELD_OUT_SHARE == 0


def written(held_out: bool = False) -> dict[str, list[str]]:
    """The marked lines of each file: those for training, or else those that are held out."""
    lines = {}
    for path in sorted((HERE / "statuses").glob("*.txt")):
        marked = (x for x in files.read_lines(path) if x.strip() and not x.startswith("# "))
        lines[path.stem] = [x for x in marked if is_held_out(x) == held_out]
    return lines


def texts(held_out: bool = False) -> list[LabelledText]:
    """The written texts of all files: those for training, or else those that are held out."""
    return [labelled(line) for lines in written(held_out).values() for line in lines]


def labelled(line: str) -> LabelledText:
    """Reads a line in the notation of `statuses/README.md`."""
    line = line.replace("\\n", "\n").replace("\\t", "\t")
    terms, cues = [], []
    removed = 0
    for mark in _MARK.finditer(line):
        start = mark.start() - removed
        removed += len(mark[0]) - len(mark[2])
        if mark[1] in _TERMS:
            terms.append(term_span(start, start + len(mark[2]), mark[1] + mark[3]))
        else:
            cues.append(LabelledSpan(start, start + len(mark[2]), _CUES[mark[1]]))
    return LabelledText(_MARK.sub(r"\2", line), tuple(terms), tuple(cues))


def term_span(start: int, end: int, marks: str) -> LabelledSpan:
    """Makes a term from its marks without its words, such as `+|past`."""
    attributes = tuple((name, mark in marks) for name, mark in _ATTRIBUTES.items())
    return LabelledSpan(start, end, _TERMS[marks[0]], attributes)


def training_texts(seed: int = 0) -> Iterator[LabelledText]:
    """Yields each written text, some variations on it, and lists of terms under headings.

    A variation has other terms in it, so that the model learns from a term's context and not from
    the term. Some also get longer lists, modifiers, a placeholder or a heading that decides
    nothing, are run together with another text, or lose punctuation.
    """
    rng = random.Random(seed)
    by_file = written()
    phrases = [m[3] for lines in by_file.values() for x in lines for m in _NOUN_PHRASE.finditer(x)]
    for name, lines in by_file.items():
        for line in lines:
            yield labelled(line)
            for _ in range(_VARIATIONS):
                varied = _with_other_terms(line, phrases, rng)
                if len(varied) < 120 and rng.random() < 0.35 and name != "sections":
                    second = _with_other_terms(rng.choice(lines), phrases, rng)
                    varied = _joined(varied, second, rng)
                if rng.random() < 0.3:
                    varied = _with_longer_list(varied, phrases, rng)
                section = _heading("", rng) if rng.random() < 0.3 else None
                yield labelled(_informal(varied, rng))._replace(section=section)
    conditions = [m[2] for x in by_file["sections"] for m in _MARK.finditer(x) if m[1] in _TERMS]
    for _ in range(_LISTS):
        yield _list_under_heading(rng.choice((conditions, conditions, phrases)), rng)


def _heading(attribute: str, rng: random.Random) -> str:
    return rng.choice(_HEADINGS[attribute].split("; "))


def _list_under_heading(terms: list[str], rng: random.Random) -> LabelledText:
    attribute = rng.choice(list(_HEADINGS))
    heading = _heading(attribute, rng)
    items = [f"{{+{term}{attribute}}}" for term in rng.sample(terms, rng.choice((1, 1, 2, 4, 7)))]
    if rng.random() < 0.4:
        marker = rng.choice(("", "-", "- ", "\u2022 ", "1. "))
        line = "\n".join(marker + item for item in items)
    else:
        last = f"{rng.choice((',', ' and', ', and'))} {items.pop()}" if items[1:] else ""
        line = f"{rng.choice(_LEAD_INS)}{', '.join(items)}{last}."
    if rng.random() < 0.5:
        return labelled(line)._replace(section=heading)
    return labelled(heading.upper() + rng.choice((": ", ":\n", ":, ", ": , ", "\n")) + line)


def _with_longer_list(line: str, phrases: list[str], rng: random.Random) -> str:
    def lengthen(match: re.Match[str]) -> str:
        items = rng.sample(phrases, rng.randrange(1, 6))
        return match[0] + "".join(f", {{{match[1]}{item}{match[2]}}}" for item in items)

    return _LIST_ITEM.sub(lengthen, line, count=1)


def _with_other_terms(line: str, phrases: list[str], rng: random.Random) -> str:
    def replace(match: re.Match[str]) -> str:
        phrase = rng.choice(phrases) if rng.random() < 0.8 else match[3]
        return f"{match[1]}{{{match[2]}{phrase}{match[4]}}}"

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
    if rng.random() < 0.15:
        line = _WITHOUT.sub(f"{{!{rng.choice(('w/o', 'w/out', 'W/O', 'wo'))}}}", line)
    if rng.random() < 0.12:
        modifiers = rng.sample(_MODIFIER_LIST.split(), rng.randrange(1, 4))
        line = _AFTER_NO.sub(rng.choice((", ", ", ", " ", " or ")).join(modifiers) + " ", line, 1)
    if rng.random() < 0.05 and (spaces := [x.end() for x in _SPACE_OUTSIDE_MARKS.finditer(line)]):
        offset = rng.choice(spaces)
        line = f"{line[:offset]}{rng.choice(_PLACEHOLDERS)} {line[offset:]}"
    return line
