"""Finds the mentions of terms in a text, as a reader would.

A term and a text are both cut into *units*: words and marks. The terms form a trie over units, so
the time of a search hardly depends on their number. This is apart from the models' tokenisation,
so that a text without any mention need never be tokenised.
"""

import fnmatch
import functools
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from negjax.annotation.forms import mend_characters
from negjax.errors import NegjaxError
from negjax.text.lines import sentence_breaks
from negjax.text.mending import mend
from negjax.text.word_forms import base_forms, fold, is_homograph

Term = str | re.Pattern[str]
Terms = Term | Iterable[Term] | Mapping[str, Term | Iterable[Term]]

_WILDCARD = "*"
_LETTER = r"[^\W_]"
_INVISIBLE = r"\u00ad\u200b-\u200f\u2060\ufeff"
_HYPHEN = r"[-\u2010-\u2013]"
_LINE_END = r"[ \t]*(?:\r\n|[\r\n])[ \t]*"


def _unit_pattern(letter: str) -> re.Pattern[str]:
    """A word, with any possessive ending and any mark that joins it to the next, or else a mark."""
    return re.compile(
        rf"""(?P<word>{letter}+(?:[\u0300-\u036f]+{letter}*|\u00ad+{letter}+)*)
        (?: (?P<possessive>['\u2019\u02bc][sS](?!{_LETTER})) | (?<=[sS])['\u2019](?=\s+{_LETTER})
            | (?<=\b[A-Za-z])\.(?=\ [a-z]{{2}}) )?
        (?P<join>(?:{_HYPHEN}|[-\u2010\u00ad]{_LINE_END}|\u00ad\ |[*_{_INVISIBLE}])
            (?={letter}))?
        | (?P<mark>[^\s*_{_INVISIBLE}])""",
        re.VERBOSE,
    )


_UNIT = _unit_pattern(_LETTER)
_TERM_UNIT = _unit_pattern(rf"(?:{_LETTER}|\*)")
_LETTERS_OR_DIGITS = re.compile(r"\d+|\D+")
# After a hyphen at the end of a line, these are words of their own, and not the rest of one.
_SECOND_WORDS = frozenset(
    {"associated", "based", "free", "induced", "like", "negative", "positive", "related", "type"}
)
_MAX_JOINED = 5  # The most units that are also looked for as one closed-up word.
_PREFIX = 3  # Wildcards are indexed by up to so many of their first letters.

_recent: "deque[tuple[Terms, TermMatcher]]" = deque(maxlen=8)


class Match(NamedTuple):
    """A term, the offsets of one of its mentions, and its concept."""

    term: str
    start: int
    end: int
    concept: str


class _Node:
    """A node of the trie. Several edges may lead to one node, since a word has several forms."""

    __slots__ = ("children", "edges", "terms", "wildcards")

    def __init__(self) -> None:
        self.children: dict[str, _Node] = {}  # By a term's unit as it is written.
        self.edges: dict[str, list[_Node]] = {}  # By any form of that unit.
        self.wildcards: dict[str, list[tuple[str, _Node]]] = {}
        self.terms: list[tuple[str, str]] = []  # The terms that end here, with their concepts.

    def link(self, unit: str, node: "_Node") -> None:
        if _WILDCARD in unit:
            pattern = fold(unit)
            prefix = pattern.partition(_WILDCARD)[0][:_PREFIX]
            self.wildcards.setdefault(prefix, []).append((pattern, node))
        else:
            for form in base_forms(unit):
                self.edges.setdefault(form, []).append(node)

    def after(self, unit: str) -> list["_Node"]:
        """Returns the nodes that a unit of a text leads to."""
        forms = base_forms(unit)
        nodes = [node for form in forms for node in self.edges.get(form, ())]
        if self.wildcards and unit[0].isalnum():
            for prefix in {forms[0][:length] for length in range(_PREFIX + 1)}:
                for pattern, node in self.wildcards.get(prefix, ()):
                    nodes += [node] * any(fnmatch.fnmatchcase(form, pattern) for form in forms)
        return nodes


class TermMatcher:
    """Matches some terms, or the terms of some concepts. `Document.find` gives the rules."""

    def __init__(self, terms: Terms) -> None:
        self.pairs = _pairs(terms)
        self._has_concepts = isinstance(terms, Mapping)
        self._root = _Node()
        self._patterns: list[tuple[str, re.Pattern[str]]] = []
        self._first_nodes = functools.lru_cache(2**16)(self._root.after)
        for concept, term in self.pairs:
            if isinstance(term, str):
                self._add(concept, term)
            else:
                self._patterns.append((concept, term))

    def _add(self, concept: str, term: str) -> None:
        units = [
            part
            for word, _, _, mark in _TERM_UNIT.findall(mend_characters(term))
            for part in ([word] if _WILDCARD in word else _LETTERS_OR_DIGITS.findall(word or mark))
        ]
        if not "".join(units).strip(_WILDCARD):
            of = "" if concept == term else f" of the concept {concept!r}"
            raise NegjaxError(f"The term {term!r}{of} has no word in it. Leave it out.")
        path = [self._root]
        for stop, unit in enumerate(units, start=1):
            if (node := path[-1].children.get(unit)) is None:
                node = path[-1].children[unit] = _Node()
                path[-1].link(unit, node)
                for start in range(stop - 2, max(stop - _MAX_JOINED, 0) - 1, -1):
                    if _WILDCARD in units[start] + unit or not _may_join(*units[start : start + 2]):
                        break
                    path[start].link("".join(units[start:stop]), node)
            path.append(node)
        path[-1].terms.append((term, concept))

    def find(self, text: str) -> list[Match]:
        """Returns the mentions in text order, and the longer first of two that begin together."""
        matches = [*self._word_matches(text)]
        for concept, pattern in self._patterns:
            spans = (x.span() for x in pattern.finditer(text) if x[0].strip())
            matches += (Match(pattern.pattern, start, end, concept) for start, end in spans)
        # Of several terms that match the same words, the one that is spelt like them is reported.
        matches.sort(key=lambda x: (x.start, -x.end, fold(x.term) != fold(text[x.start : x.end])))
        kept: list[Match] = []
        reach: dict[str, int] = defaultdict(int)  # The end of each concept's last mention.
        for match in matches:
            is_repeat = bool(kept) and kept[-1][1:3] == match[1:3] and not self._has_concepts
            if match.end > reach[match.concept] and not is_repeat:
                kept.append(match)
                reach[match.concept] = match.end
        return kept

    def _word_matches(self, text: str) -> Iterator[Match]:
        mended = mend(text)
        units = _UNIT.findall(mended.text)
        firsts = [i for i, x in enumerate(units) if x[2] or self._first_nodes(x[0] or x[3])]
        spans = [*_UNIT.finditer(mended.text)] if firsts else []
        breaks = functools.cache(lambda: frozenset(sentence_breaks(mended.text)))
        for first in firsts:
            if first and _is_broken(units, first - 1):
                continue
            for last, node in self._walk(units, first):
                start, end = spans[first].start(), max(map(spans[last].end, (1, 2, 4)))
                if _is_broken(units, last) or _crosses_boundary(mended.text, start, end, breaks):
                    continue
                span = mended.original_start(start), mended.original_end(end)
                for term, concept in node.terms:
                    acronym = term.rstrip("0123456789-")  # HER2 is not in "her 2 sons".
                    is_other_word = is_homograph(acronym) and not mended.text.startswith(
                        acronym, start
                    )
                    if not is_other_word or (acronym != term and first == last):
                        yield Match(term, *span, concept)

    def _walk(self, units: Sequence[tuple[str, ...]], first: int) -> Iterator[tuple[int, _Node]]:
        """Yields the last unit and the node of each term that begins at a unit."""
        pending = [(first, self._root)]
        seen = set()
        for start, node in pending:
            word = ""
            for index in range(start, min(start + _MAX_JOINED, len(units))):
                unit = units[index][0] or units[index][3]
                if word and not (units[index - 1][2] and _may_join(word, unit)):
                    break
                word += unit
                for following in self._first_nodes(word) if start == first else node.after(word):
                    if (state := (index + 1, following)) not in seen:
                        seen.add(state)
                        pending.append(state)
                        yield from [(index, following)] * bool(following.terms)


def _may_join(left: str, right: str) -> bool:
    """Whether two units may be closed up. The numbers of 1-2 may not."""
    return (left[-1] + right[0]).isalnum() and not (left[-1] + right[0]).isdigit()


def _is_broken(units: Sequence[tuple[str, ...]], index: int) -> bool:
    """Whether a unit and the next are the halves of a word that was broken at the end of a line."""
    word, _, join, _ = units[index]
    if not ("\n" in join or "\r" in join):
        return False
    rest = units[index + 1][0]
    is_one_case = rest.islower() or (word + rest).isupper()
    return is_one_case and rest.isalpha() and rest.lower() not in _SECOND_WORDS


def _crosses_boundary(
    text: str, start: int, end: int, breaks: Callable[[], frozenset[int]]
) -> bool:
    """Whether a span runs into another cell of a table, or over a line break that ends an item."""
    span = text[start:end]
    if span.isprintable():
        return False
    if len(lines := span.splitlines()) > 1 and not breaks().isdisjoint(range(start + 1, end)):
        return True
    return any("\t" in line.strip() for line in lines)


def _listed(terms: Any) -> list[Any]:
    is_several = isinstance(terms, Iterable) and not isinstance(terms, str | bytes)
    return list(terms) if is_several else [terms]


def _pairs(terms: Terms) -> list[tuple[str, Term]]:
    """Returns each term with its concept. A term of a plain list is its own concept."""
    if isinstance(terms, Mapping):
        pairs = [(name, term) for name, own in terms.items() for term in _listed(own) or [""]]
    else:
        pairs = [(getattr(term, "pattern", term), term) for term in _listed(terms)]
    for concept, term in pairs:
        if not isinstance(term.pattern if isinstance(term, re.Pattern) else term, str):
            raise NegjaxError(f"The term {term!r} is not a string. Give each term as text.")
        if not isinstance(concept, str):
            raise NegjaxError(f"The concept {concept!r} is not a string. Name it with text.")
    return pairs


def matcher_for(terms: Terms | TermMatcher) -> TermMatcher:
    """Returns a matcher, which is built only once however many texts are searched for the terms."""
    if isinstance(terms, TermMatcher):
        return terms
    if isinstance(terms, Mapping):
        terms = {name: _listed(own) for name, own in terms.items()}
    else:
        terms = _listed(terms)
    for earlier, matcher in tuple(_recent):
        if earlier == terms:
            return matcher
    matcher = TermMatcher(terms)
    _recent.appendleft((terms, matcher))
    return matcher
