"""Checks that input sentences have the annotation that a model needs, in a form that it can use."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from operator import eq, itemgetter
from typing import NamedTuple

from negjax.annotation.sentence import ROOT, Arc, Sentence, Token, given_tokens, sorted_arcs
from negjax.errors import NegjaxError
from negjax.limits import MAX_TOKENS, MAX_WORD_LENGTH

LEARNED_SYNTAX = "trees to learn from"
# Real treebanks have a few gaps in their tags and lemmas. A model takes those for unknown, as long
# as they are within a short sentence, or a small share of the input.
_SHORT_SENTENCE = 10  # In tokens.
_MAX_SHARE_OF_GAPS = 0.1
_MIN_TAGS_OF_A_SET = 3  # Fewer unknown tags than this may only be rare ones.
_UNIVERSAL_TAGS = frozenset(
    {"ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN"}
    | {"PUNCT", "SCONJ", "VERB"}
)
_EXAMPLE = 'negjax.Sentence("1", None, tuple(map(negjax.Token, ["It", "never", "came"])))'


class _Need(NamedTuple):
    """A kind of annotation that a model may need in its input."""

    location: str  # Where a file stores this annotation.
    flag: str  # The flag that trains a model without it.


_NEEDS = {
    "lemmas": _Need("the LEMMA column", "--nolemmas"),
    "tags": _Need("the XPOS column", "--notags"),
    "upos": _Need("the UPOS column", "--noupos"),
    "syntax": _Need("CoNLL-U's HEAD column, or EPE edges", "--nosyntax"),
    LEARNED_SYNTAX: _Need("CoNLL-U's HEAD column, or EPE edges", "--nolearn_syntax"),
    "semantics": _Need("CoNLL-U's DEPS column", "--nosemantics"),
    "cues": _Need("the negation columns", "--nogold_cues"),
}
_OF_TOKENS = ("lemmas", "tags", "upos")
_head, _dependent = itemgetter(0), itemgetter(1)


def tag_of(token: Token, upos: bool) -> str | None:
    """The tag that a model reads: the universal one, or by default the treebank's own."""
    return token.upos if upos else token.tag


def tags_of(sentence: Sentence, upos: bool) -> tuple[str | None, ...]:
    """The result of `tag_of` for each token."""
    return sentence.columns.upos if upos else sentence.columns.tags


def graph_of(sentence: Sentence, name: str) -> tuple[Arc, ...]:
    """The arcs of a sentence's `syntax` or `semantics`, as a model reads them.

    spaCy and some other parsers make the root word its own head. Here its head is the root node.
    """
    arcs: tuple[Arc, ...] = getattr(sentence, name) or ()
    if name != "syntax" or not _has_loop(arcs):
        return arcs
    loops = [arc for arc in arcs if arc.head == arc.dependent]
    is_only_candidate = len(loops) == 1 and all(arc.head != ROOT for arc in arcs)
    roots = {arc for arc in loops if is_only_candidate or arc.label.lower() == "root"}
    return sorted_arcs(arc._replace(head=ROOT) if arc in roots else arc for arc in arcs)


def _has_loop(arcs: Sequence[Arc]) -> bool:
    return any(map(eq, map(_head, arcs), map(_dependent, arcs)))


def as_sentences(values: Iterable[Sentence]) -> list[Sentence]:
    """Lists what a caller has given as sentences, and refuses anything else."""
    is_one = isinstance(values, str) or not isinstance(values, Iterable)
    sentences = [] if is_one else list(values)
    wrong: list[object] = [values] if is_one else []
    wrong += [x for x in sentences if not isinstance(x, Sentence)][:1]
    if not wrong:
        wrong += [x for s in sentences for x in given_tokens(s)[:1] if not isinstance(x, Token)][:1]
    if wrong:
        raise NegjaxError(
            f"A list of sentences is needed, each with its tokens, but {repr(wrong[0])[:40]} is a "
            f"{type(wrong[0]).__name__}. To pass words, write [{_EXAMPLE}]. To "
            "find the negations of a raw text, call the resolver itself."
        )
    return sentences


def check_needs(sentences: Sequence[Sentence], needs: Sequence[str]) -> None:
    """Checks each sentence, and that the input as a whole has few gaps in what `needs` lists.

    Raises:
        NegjaxError: For the first sentence that fails. The message names everything that it lacks.
    """
    lacking = [need for need in needs if _has_many_gaps(sentences, need)]
    for sentence in sentences:
        check_sentence(sentence, needs, without_gaps=lacking)


def check_sentence(
    sentence: Sentence, needs: Sequence[str], without_gaps: Collection[str] = ()
) -> None:
    """Checks all that one sentence can show: its size, and that it has what `needs` lists.

    It may have gaps that real annotation has too, except in the needs of `without_gaps`.
    """
    if not 0 < len(sentence.forms) <= MAX_TOKENS:
        raise NegjaxError(
            f"{sentence.where}: this sentence has {len(sentence.forms)} tokens, and "
            f"negjax takes 1 to {MAX_TOKENS}. Check how the text was split into sentences."
        )
    if (longest := max(map(len, sentence.forms))) > MAX_WORD_LENGTH:
        raise NegjaxError(
            f"{sentence.where}: this sentence has a word of {longest:,} characters, and negjax "
            f"takes up to {MAX_WORD_LENGTH:,}. Check how the text was split into words."
        )
    if missing := [need for need in needs if _lacks(sentence, need, need in without_gaps)]:
        names = " and ".join(f"{need} ({_NEEDS[need].location})" for need in missing)
        flags = [_NEEDS[need].flag for need in missing]
        if "syntax" in missing and sentence.semantics:
            flags.append("--semantics, to use its DEPS graph")
        remedy = f"Supply what is missing, or train with {' '.join(flags)}."
        if "tags" in missing and sentence.columns.upos[0]:
            remedy += " To train on the UPOS column instead, give --upos."
        if "cues" in missing:
            remedy += " If the model can find cues itself, run it without --gold_cues."
        raise NegjaxError(
            f"{sentence.where}: the model needs {names}, which this sentence lacks. {remedy}"
        )
    for need in {"syntax", LEARNED_SYNTAX}.intersection(needs):
        if fault := _fault_in_syntax(sentence, may_be_graph=need not in without_gaps):
            raise NegjaxError(
                f"{sentence.where}: the model needs a dependency tree, but in this sentence "
                f"{fault}. Give each word its head, counting from 1, and the root word the head 0."
            )


def _lacks(sentence: Sentence, need: str, is_strict: bool) -> bool:
    if need in _OF_TOKENS:
        gaps = _count_gaps(sentence, need)
        return gaps > 0 if is_strict else gaps == len(sentence.forms) > _SHORT_SENTENCE
    if need == "semantics":  # A graph may be empty, and in a file that looks like having none.
        return is_strict and sentence.semantics is None
    if need == "cues":
        return sentence.negations is None
    return sentence.syntax is None and len(sentence.forms) > 1


def _count_gaps(sentence: Sentence, need: str) -> int:
    """Counts the tokens without a lemma or a tag. The lemma of `_` looks missing in a file."""
    values = getattr(sentence.columns, need)
    if all(values):
        return 0
    pairs = zip(values, sentence.forms, strict=True)
    return sum(not value and (need != "lemmas" or form != "_") for value, form in pairs)


def _has_many_gaps(sentences: Sequence[Sentence], need: str) -> bool:
    if need in _OF_TOKENS:
        total = sum(len(sentence.forms) for sentence in sentences)
        gaps = sum(_count_gaps(sentence, need) for sentence in sentences)
        return gaps > min(max(_SHORT_SENTENCE, _MAX_SHARE_OF_GAPS * total), total / 2)
    if need == "semantics":
        return 2 * sum(sentence.semantics is None for sentence in sentences) > len(sentences)
    if need == "cues":
        return False
    rootless = sum(
        ROOT not in map(_head, x.syntax or ()) and ROOT not in map(_head, graph_of(x, "syntax"))
        for x in sentences
    )
    return 2 * rootless > len(sentences)


def _fault_in_syntax(sentence: Sentence, may_be_graph: bool) -> str | None:
    """Says why a sentence's syntax is of no use as a tree, if so.

    Cycles are no fault, since the Stanford-Paris data has them. A graph is held to no rule unless
    most of the input lacks a root. Its marks are a word with several heads, or the offsets of EPE.
    """
    arcs = graph_of(sentence, "syntax")
    dependents = set(map(_dependent, arcs))
    is_graph = len(dependents) < len(arcs) or sentence.columns.starts[0] is not None
    if len(sentence.forms) == 1 or (may_be_graph and is_graph):
        return None
    heads = set(map(_head, arcs))
    if ROOT not in heads:
        return "no word is the root"
    if _has_loop(arcs):
        return "a word other than the root is its own head"
    if len(dependents) == len(sentence.forms) and len(heads) > 1:
        return None
    words = sum(any(map(str.isalnum, form)) for form in sentence.forms)  # Punctuation needs none.
    if 2 * len(dependents) < words:
        return f"only {len(dependents)} of {len(sentence.forms)} words have a head"
    return "every word is a root" if heads == {ROOT} and words > 2 else None


def check_tag_set(sentences: Sequence[Sentence], known: Collection[str], upos: bool) -> None:
    """Raises an error if most of the words have tags that are not among a model's `known` ones."""
    tags = Counter(itertools.chain.from_iterable(tags_of(x, upos) for x in sentences))
    # Tag sets that differ in all else may agree on punctuation.
    counts = {tag: n for tag, n in tags.most_common() if tag and any(map(str.isalnum, tag))}
    unknown = [tag for tag in counts if tag not in known]
    is_universal = _UNIVERSAL_TAGS.issuperset(unknown) and _UNIVERSAL_TAGS.isdisjoint(known)
    is_most = 2 * sum(counts[tag] for tag in unknown) > sum(counts.values())
    if known and is_most and (is_universal or len(unknown) >= _MIN_TAGS_OF_A_SET):
        first = next(x for x in sentences if any(tag in unknown for tag in tags_of(x, upos)))
        own = sorted(tag for tag in known if tag[:1].isalnum())
        raise NegjaxError(
            f"{first.where}: from here on, most tags in the {'UPOS' if upos else 'XPOS'} column "
            f"are unknown to the model, such as {' '.join(x[:20] for x in unknown[:6])}. It "
            f"learned tags such as {' '.join(own[:: max(len(own) // 8, 1)][:8])}. Give it those, "
            "or train a model on this tag set, with --upos for the UPOS column, or with --notags."
        )
