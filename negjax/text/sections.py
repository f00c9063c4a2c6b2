"""Finds the headings of a text's sections, also where an export has stripped the line breaks.

A label is a heading if it is made of the words that headings usually have, if it is in capitals, or
if it stands alone on its line. Other labels, such as *Mother:* under *FAMILY HISTORY*, are fields
within a section.
"""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

# A usual heading has one of these nouns, and otherwise only the modifiers below.
_NOUN_LIST = """
    history hx pmh pmhx psh pshx fh fhx famhx sh shx dh hpi hpc pc cc ros a/p imp illness illnesses
    complaint complaints systems exam examination physical assessment plan plans medications
    medication medicines meds allergies findings impression impressions diagnosis diagnoses results
    labs data studies imaging course procedure procedures operation operations surgeries indication
    indications instructions recommendations disposition comparison technique conclusion conclusions
    summary problems vitals signs habits background subjective objective anesthesia anaesthesia
    complications specimens immunizations hospitalizations follow-up followup discussion consent
    reason treatment precautions education description pros cons verdict warnings conditions
"""
_MODIFIER_LIST = """
    past previous prior medical surgical family social personal psychiatric obstetric gynecologic
    birth developmental ocular cardiac drug of and & / the for in present presenting chief
    current active home discharge admission admitting final primary secondary principal differential
    preoperative postoperative operative clinical hospital brief interval review reviewed vital
    laboratory lab diagnostic patient relevant pertinent other known visit referral consultation
    performed return problem list mental status detail
"""
_NOUNS = frozenset(_NOUN_LIST.split())
_USUAL_WORDS = _NOUNS | frozenset(_MODIFIER_LIST.split())
_SPEAKERS = frozenset({"doctor", "patient", "nurse", "agent", "customer", "caller", "client"})
_ANSWERS = frozenset({"no", "none", "nil", "yes", "denies", "denied", "negative", "unknown"})
# What follows one of these belongs to the same sentence, as in "no sign of DVT: stop the heparin".
_LEADS_ON = re.compile(
    r"(?i)an?|the|any|no|not|n?or|and|of|for|to|in|on|with(out)?|is|ha[sd]|denie[sd]|possible|out"
)
_MAX_WORDS = 7
_LABEL_SIZE = 80  # In characters.
_WORD = r"[^\W\d_][\w'&/-]*|[&/]"
# It reads backwards from a colon, and finds the words and what comes before them.
_REVERSED_LABEL = re.compile(r"(?s)[ *_]{0,4}((?:[\w'&/-]+ {1,2})*[\w'&/-]+)[ \t*_#]*(.{0,3})")
_BEGINS_SENTENCE = re.compile(r"$|[\r\n\u2029]|[.!?;|]|,\s*[.:,]")  # It reads backwards too.
_ENDS_LINE = re.compile(r"[ \t*_]*(?:[\r\n]|$)")
# Without a colon, a heading fills its line, comes before a dash, or is in capitals.
_WITHOUT_COLON = re.compile(
    rf"""[\n\r][ \t]*(?P<markdown>\#{{1,6}}\ +)?[*_]{{0,2}}
        (?P<line>(?:{_WORD})(?:\ (?:{_WORD})){{0,6}})[*_]{{0,2}}(?:[ \t]*(?=[\r\n])|\ -\ )
    | [.\n\r]\ {{0,4}}(?P<capitals>[A-Z][A-Z/&\ -]{{2,60}}?)
        \ +(?=[A-Z][a-z]|A\ [\da-z]|[\u2022\d])""",
    re.VERBOSE,
)


class Heading(NamedTuple):
    """The offset at which a section begins, and its heading without any colon."""

    start: int
    title: str


class _Label(NamedTuple):
    """A possible heading. Its `rank` is 2 in capitals or alone on its line, and 3 if it is both."""

    start: int
    end: int
    title: str
    is_usual: bool
    rank: int


def find_headings(text: str) -> list[Heading]:
    """Returns a text's headings, in order."""
    headings = []
    current: _Label | None = None
    has_subheadings = False
    for label in sorted([*_with_colon(text), *_without_colon(text)]):
        if current and label.start < current.end:
            continue
        if current and not label.is_usual:
            has_subheadings |= not text[current.end : label.start].strip(" \t\r\n,*_")
            if has_subheadings or label.rank < current.rank:
                continue
        current, has_subheadings = label, False
        headings.append(Heading(label.start, label.title))
    return headings


@functools.lru_cache(2**10)
def as_heading(name: str) -> str | None:
    """Returns the name of a table's column as a heading, if it is one, as `family_history` is."""
    words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name.rpartition(".")[2]).split()
    return " ".join(words) if _is_usual(words) else None


def _is_usual(words: list[str]) -> bool:
    parts = [y for x in map(str.lower, words) for y in ([x] if x in _NOUNS else x.split("/")) if y]
    return _USUAL_WORDS.issuperset(parts) and not _NOUNS.isdisjoint(parts)


def _with_colon(text: str) -> Iterator[_Label]:
    for colon in re.finditer(":", text):
        end = colon.start()
        if not (match := _REVERSED_LABEL.match(text[max(end - _LABEL_SIZE, 0) : end][::-1])):
            continue
        words, before = match[1][::-1].split(), match[2]
        if (words[0] == "-" or before.startswith("\u2022")) and not match[1].isupper():
            continue  # It is an item of a list.
        is_whole = bool(_BEGINS_SENTENCE.match(before)) and len(words) <= _MAX_WORDS
        is_alone = is_whole and before[:1] in "\r\n" and bool(_ENDS_LINE.match(text, colon.end()))
        if is_whole and (is_alone or match[1].isupper() or _is_usual(words)):
            count = len(words) * _may_be_heading(words)
        else:
            count = _count_last_words(words, follows_colon=before.lstrip(", ").startswith(":"))
        if count:
            title = " ".join(words[-count:])
            size = len(re.match(rf"(?: *\S+){{{count}}}", match[1])[0])  # type: ignore[index]
            rank = 1 + title.isupper() + is_alone
            start = end - match.start(1) - size
            yield _Label(start, colon.end(), title, _is_usual(words[-count:]), rank)


def _may_be_heading(words: list[str]) -> bool:
    """Whether a label is neither the name of a speaker nor the first part of a sentence."""
    title = " ".join(words)
    is_name = title[0].isupper() and len(title) > 2 and title.lower() not in _SPEAKERS
    leads_on = _LEADS_ON.fullmatch(words[-1]) or words[-1].lower() in ("following", "below")
    return _is_usual(words) or (is_name and not leads_on and (title.isupper() or len(words) < 5))


def _count_last_words(words: list[str], follows_colon: bool) -> int:
    """How many of the words before a colon are a heading, where no line break sets it off."""
    firsts = range(max(len(words) - _MAX_WORDS, 0), len(words))
    begin_well = [x for x in firsts if words[x][0].isupper() and not _LEADS_ON.fullmatch(words[x])]
    first = next((x for x in begin_well if _is_usual(words[x:])), None)
    if first is None:
        first = next((x for x in begin_well if all(map(str.isupper, words[x:]))), None)
        if first == 0 and follows_colon and len(words) > 1:
            first += words[0].lower() in _ANSWERS
    if first is None or not _may_be_heading(words[first:]):
        return 0
    is_after_answer = follows_colon and first == 1 and words[0].lower() in _ANSWERS
    is_within_sentence = first > 0 and _LEADS_ON.fullmatch(words[first - 1]) and not is_after_answer
    return 0 if is_within_sentence else len(words) - first


def _without_colon(text: str) -> Iterator[_Label]:
    for match in _WITHOUT_COLON.finditer(f"\n{text}"):
        kind = "line" if match["line"] else "capitals"
        title = match[kind]
        is_usual = title[0].isupper() and _is_usual(title.split())
        if is_usual or match["markdown"]:
            rank = 1 + title.isupper() + (kind == "line")
            start = match.start("markdown" if match["markdown"] else kind)
            yield _Label(start - 1, match.end() - 1, title, True, rank)
