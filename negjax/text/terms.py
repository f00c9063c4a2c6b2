"""Finds the mentions of terms in a text, as a reader would.

A term and a text are both cut into *units*: words and marks. The terms form a trie over units, so
the time of a search hardly depends on their number. This is apart from the models' tokenisation,
so that a text without any mention need never be tokenised.
"""

import fnmatch
import functools
import itertools
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from negjax.annotation.forms import mend_characters
from negjax.errors import NegjaxError
from negjax.text.adjectives import adjectives_of, is_negated_subject
from negjax.text.lines import sentence_breaks
from negjax.text.mending import Mended, mend
from negjax.text.word_forms import base_forms, fold, is_homograph

Term = str | re.Pattern[str]
_Unit = re.Match[str]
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
# Only the text can show whether the first word is an adjective.
_ADJECTIVE_AND_NOUN = re.compile(
    r"([^\W\d_]{3,}) +(?!(?:of|in|on|to|and|or|with) )([^\W\d_][\w -]+)"
)
_ENDS_LINE_WITH_HYPHEN = re.compile(rf"[-\u2010\u00ad]{_LINE_END}\Z")
_MAX_INDENT = 100
_LETTERS_OR_DIGITS = re.compile(r"\d+|\D+")
# After a hyphen at the end of a line, these are words of their own, and not the rest of one.
_SECOND_WORDS = frozenset(
    {"associated", "based", "free", "induced", "like", "negative", "positive", "related", "type"}
)
_MAX_JOINED = 5  # The most units that are also looked for as one closed-up word.
_PREFIX = 3  # Wildcards are indexed by up to so many of their first letters.

_recent: "deque[tuple[Terms, TermMatcher]]" = deque(maxlen=8)


class Match(NamedTuple):
    """A term, the offsets of one of its mentions, and its concept.

    In a statement, `head` has the offsets of the word that carries the status: the adjective of
    *the heart is not enlarged*, or the noun of *no node is enlarged*.
    """

    term: str
    start: int
    end: int
    concept: str
    head: tuple[int, int] | None = None


class _Node:
    """A node of the trie. Several edges may lead to one node, since a word has several forms."""

    __slots__ = ("adjectives", "children", "edges", "terms", "wildcards")

    def __init__(self) -> None:
        self.children: dict[str, _Node] = {}  # By a term's unit as it is written.
        self.edges: dict[str, list[_Node]] = {}  # By any form of that unit.
        self.wildcards: dict[str, list[tuple[str, _Node]]] = {}
        self.terms: list[tuple[str, str]] = []  # The terms that end here, with their concepts.
        self.adjectives: dict[str, list[tuple[str, str]]] = {}  # Likewise, by their first word.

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
        self._may_begin_in = functools.lru_cache(2**16)(self._has_first_unit)
        for concept, term in self.pairs:
            if isinstance(term, str):
                self._add(concept, term)
            else:
                self._patterns.append((concept, term))

    def _add(self, concept: str, term: str) -> None:
        self._node_of(term, concept).terms.append((term, concept))
        if (parts := _ADJECTIVE_AND_NOUN.fullmatch(term)) and not is_homograph(parts[2]):
            nouns = self._node_of(parts[2], concept)
            nouns.adjectives.setdefault(fold(parts[1]), []).append((term, concept))

    def _node_of(self, term: str, concept: str) -> _Node:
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
        return path[-1]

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
        breaks = functools.cache(lambda: frozenset(sentence_breaks(mended.text)))
        for first in self._first_units(mended.text):
            for last, node in self._walk(first):
                if _is_broken(last):
                    continue
                for match in _matches_at(mended.text, first, last, node):
                    if not _crosses_boundary(mended.text, match.start, match.end, breaks):
                        yield _in_original(match, mended)

    def _first_units(self, text: str) -> Iterator[_Unit]:
        """Yields the units at which a term may begin. Most of the text is passed over in C."""
        pieces = text.split(" ")
        lengths = list(itertools.accumulate(map(len, pieces), initial=0))
        for index in itertools.compress(itertools.count(), map(self._may_begin_in, pieces)):
            for unit in _UNIT.finditer(text, lengths[index] + index):
                if unit.start() >= lengths[index + 1] + index:
                    break
                may_begin = unit["join"] or self._first_nodes(_letters(unit))
                if may_begin and not _is_second_half(unit):
                    yield unit

    def _has_first_unit(self, piece: str) -> bool:
        """Whether a term may begin in a piece of text between two spaces, whatever follows it."""
        ends_in_hyphen = piece.rstrip().endswith(("-", "\u2010", "\u00ad"))
        units = _UNIT.finditer(piece)
        return ends_in_hyphen or any(x["join"] or self._first_nodes(_letters(x)) for x in units)

    def _walk(self, first: _Unit) -> Iterator[tuple[_Unit, _Node]]:
        """Yields the last unit and the node of each term that begins at a unit."""
        pending: list[tuple[_Unit | None, _Node]] = [(first, self._root)]
        seen = set()
        for unit, node in pending:
            word = ""
            for _ in range(_MAX_JOINED):
                if not unit or (word and not _may_join(word, _letters(unit))):
                    break
                word += _letters(unit)
                following = _UNIT.search(unit.string, unit.end())
                for child in self._first_nodes(word) if node is self._root else node.after(word):
                    if (state := (unit.end(), child)) not in seen:
                        seen.add(state)
                        pending += [(following, child)] * bool(child.children)
                        yield from [(unit, child)] * bool(child.terms or child.adjectives)
                unit = following if unit["join"] else None


def _letters(unit: _Unit) -> str:
    return unit["word"] or unit["mark"]


def _matches_at(text: str, first: _Unit, last: _Unit, node: _Node) -> Iterator[Match]:
    """Yields the terms that some units are, and those whose noun they are."""
    start, end = first.start(), max(map(last.end, ("word", "possessive", "mark")))
    for term, concept in node.terms:
        acronym = term.rstrip("0123456789-")  # HER2 is not in "her 2 sons".
        is_other_word = is_homograph(acronym) and not text.startswith(acronym, start)
        if not is_other_word or (acronym != term and first is last):
            yield Match(term, start, end, concept)
    for adjective in adjectives_of(text, start, end) if node.adjectives else ():
        left, right = adjective.span(1)
        head = (start, end) if is_negated_subject(text, start) else (left, right)
        for term, concept in node.adjectives.get(fold(adjective[1]), ()):
            yield Match(
                term, min(left, start), max(right, end), concept, head if left > start else None
            )


def _in_original(match: Match, mended: Mended) -> Match:
    def original(start: int, end: int) -> tuple[int, int]:
        return mended.original_start(start), mended.original_end(end)

    term, start, end, concept, head = match
    return Match(term, *original(start, end), concept, head and original(*head))


def _may_join(left: str, right: str) -> bool:
    """Whether two units may be closed up. The numbers of 1-2 may not."""
    return (left[-1] + right[0]).isalnum() and not (left[-1] + right[0]).isdigit()


def _is_broken(unit: _Unit) -> bool:
    """Whether a unit and the next are the halves of a word that was broken at the end of a line."""
    if not ((join := unit["join"]) and ("\n" in join or "\r" in join)):
        return False
    rest = _letters(next(_UNIT.finditer(unit.string, unit.end())))
    is_one_case = rest.islower() or (unit["word"] + rest).isupper()
    return is_one_case and rest.isalpha() and rest.lower() not in _SECOND_WORDS


def _is_second_half(unit: _Unit) -> bool:
    text, start = unit.string, unit.start()
    reach = max(start - _MAX_INDENT, 0)
    if not _ENDS_LINE_WITH_HYPHEN.search(text, reach, start):
        return False
    units = _UNIT.finditer(text, max(reach - _MAX_INDENT, 0), unit.end())
    return any(_is_broken(x) for x in units if x.end() == start)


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


def copy_of_terms(terms: Terms) -> list[Term] | dict[str, list[Term]]:
    """Returns the terms in lists, which can be compared and pickled, and read more than once."""
    if isinstance(terms, Mapping):
        return {name: _listed(own) for name, own in terms.items()}
    return _listed(terms)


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
    terms = copy_of_terms(terms)
    for earlier, matcher in tuple(_recent):
        if earlier == terms:
            return matcher
    matcher = TermMatcher(terms)
    _recent.appendleft((terms, matcher))
    return matcher
