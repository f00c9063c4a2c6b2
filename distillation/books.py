"""Reads the unlabelled text, and has the teacher model label it.

The labels are stored in `teacher_labels.jsonl` as offsets, without any of the text.
"""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import negjax
from distillation import HERE, modern, notation
from negjax import datasets, files
from negjax.annotation.forms import normalise
from negjax.annotation.sentence import Negation, Piece, Sentence
from negjax.datasets.catalogue import UNLABELLED
from negjax.errors import NegjaxError
from negjax.models.manifest import find_model
from negjax.text.conversion import sentences_in
from negjax.text.document import Document

LABELS = HERE / "teacher_labels.jsonl"
_WANTED_NEGATIONS = 5500
_LENGTHS = range(4, 46)
_WEB = "unlabelled/en_ewt-ud-dev.conllu"
_BOOK = re.compile(r"\*\*\* ?START OF[^\n]*\n(.*)\*\*\* ?END OF", re.DOTALL)
# The teacher and the modern sentences disagree on whether these are cues.
_CONTESTED = re.compile(
    r"\b(den(y|ie|ying)|lack|fail|absen|free (of|from)|no longer|negative|not (only|merely))"
)


def sentences() -> dict[str, Sentence]:
    """Returns the usable sentences, by an id made of their file and their position in it."""
    found = {}
    for source, path in datasets.fetch(UNLABELLED).items():
        if not source.matches(path):
            raise NegjaxError(f"{path}: this is not the pinned file. Get it afresh.")
        if source.path == _WEB:
            by_position = {sentence.id: sentence for sentence in negjax.read(path)}
        else:
            text = _BOOK.findall("\n".join(files.read_lines(path)))[0].replace("_", "")
            by_position = {
                f"{s.tokens[0].start}:{s.tokens[-1].end}": s for s in sentences_in(Document(text))
            }
        for position, sentence in by_position.items():
            if len(sentence.tokens) in _LENGTHS and not _CONTESTED.search(
                " ".join(sentence.forms).lower()
            ):
                name = f"{Path(source.path).stem} {position}"
                found[name] = Sentence(name, None, tuple(negjax.Token(f) for f in sentence.forms))
    return dict(sorted(found.items()))


def label(teacher: str, gold: list[Sentence]) -> None:
    """Labels all the web text with a two-pass run, then books until there are enough negations."""
    pool = list(sentences().values())
    random.Random(0).shuffle(pool)
    pool.sort(key=lambda sentence: not sentence.id.startswith(Path(_WEB).stem))
    folder = find_model(teacher)
    affixes = _affixed_words(gold)
    with_cues = []
    count = 0
    for sentence in negjax.load(folder / "cues", ensemble=True).resolve(pool):
        if count < _WANTED_NEGATIONS:
            with_cues.append(_corrected(sentence, affixes))
            count += len(with_cues[-1].negations or ())
    predicted = negjax.load(folder / "scopes").resolve(with_cues)
    files.write_text(LABELS, sorted(map(_line, predicted)))


def labelled() -> Iterator[Sentence]:
    """The sentences that the teacher labelled."""
    known = sentences()
    for name, length, *negations in map(json.loads, files.read_lines(LABELS)):
        # A sentence is skipped if it is no longer tokenised as it was when it was labelled.
        if name in known and len(forms := known[name].forms) == length:
            yield known[name].with_negations(_negation(parts, forms) for parts in negations)


def _line(sentence: Sentence) -> str:
    def stored(piece: Piece) -> object:
        return piece.token if piece.text == sentence.tokens[piece.token].form else piece[:3]

    negations = [
        [list(map(stored, x)) for x in n.parts().values()] for n in sentence.negations or ()
    ]
    return json.dumps([sentence.id, len(sentence.tokens), *negations], separators=(",", ":")) + "\n"


def _negation(parts: list[list[int | list[int]]], forms: tuple[str, ...]) -> Negation:
    def piece(stored: int | list[int]) -> Piece:
        token, *offsets = [stored] if isinstance(stored, int) else stored
        return Piece.of(token, forms[token], *offsets)

    cue, scope, event = (tuple(map(piece, part)) for part in parts)
    return Negation(cue, scope, event)


def _affixed_words(gold: list[Sentence]) -> dict[str, tuple[int, int]]:
    """Returns the affix's offsets in each negated word of the word lists or training corpus."""
    lists = modern.lists()
    found: dict[str, tuple[int, int]] = {}
    for word in lists["negated_adjective"] + lists["negated_noun"]:
        text = notation.bare(word)
        offsets = word.index("<"), word.index(">") - 1
        found |= dict.fromkeys(
            (text, f"{text}ly", re.sub("le$", "ly", re.sub("y$", "ily", text))), offsets
        )
    for sentence in gold:
        for piece in (negation.cue[0] for negation in sentence.negations or ()):
            if len(piece.text) < len(form := sentence.tokens[piece.token].form):
                found[normalise(form)] = piece.start, piece.end
    return found


def _corrected(sentence: Sentence, affixes: dict[str, tuple[int, int]]) -> Sentence:
    """Replaces the teacher's affixal cues with those in `affixes`, as it has seen few of them."""
    forms = sentence.forms
    cues = [n.cue for n in sentence.negations or () if n.cue[0].text == forms[n.cue[0].token]]
    taken = {piece.token for cue in cues for piece in cue}
    for token, form in enumerate(forms):
        if form.lower() in affixes and token not in taken:
            cues.append((Piece.of(token, form, *affixes[form.lower()]),))
    return replace(sentence, negations=tuple(map(Negation, sorted(cues))))
