"""Unlabelled text, and the teacher's labels for it, which are kept as offsets without any text."""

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
from negjax.runs.manifest import find_model
from negjax.text.conversion import sentences_in
from negjax.text.document import Document

LABELS = HERE / "teacher_labels.jsonl"
_NEGATIONS = 5500
_LENGTHS = range(4, 46)
_WEB = "unlabelled/en_ewt-ud-dev.conllu"
_BOOK = re.compile(r"\*\*\* ?START OF[^\n]*\n(.*)\*\*\* ?END OF", re.DOTALL)
# The teacher and the modern sentences disagree on whether these are cues.
_CONTESTED = re.compile(
    r"\b(den(y|ie|ying)|lack|fail|absen|free (of|from)|no longer|negative|not (only|merely))"
)


def sentences() -> dict[str, Sentence]:
    """Every sentence of a useful length, by its file and its place there."""
    found = {}
    for source, path in datasets.fetch(UNLABELLED).items():
        if not source.matches(path):
            raise NegjaxError(f"{path}: this is not the pinned file. Get it afresh.")
        if source.path == _WEB:
            own = {sentence.id: sentence for sentence in negjax.read(path)}
        else:
            text = _BOOK.findall("\n".join(files.read_lines(path)))[0].replace("_", "")
            own = {
                f"{s.tokens[0].start}:{s.tokens[-1].end}": s for s in sentences_in(Document(text))
            }
        for place, sentence in own.items():
            if len(sentence.tokens) in _LENGTHS and not _CONTESTED.search(
                " ".join(sentence.forms).lower()
            ):
                name = f"{Path(source.path).stem} {place}"
                found[name] = Sentence(name, None, tuple(negjax.Token(f) for f in sentence.forms))
    return dict(sorted(found.items()))


def label(teacher: str, gold: list[Sentence]) -> None:
    """Has a two-pass run label all the web text, and as much of the books as is needed."""
    pool = list(sentences().values())
    random.Random(0).shuffle(pool)
    pool.sort(key=lambda sentence: not sentence.id.startswith(Path(_WEB).stem))
    folder, affixes = find_model(teacher), _affixed_words(gold)
    with_cues, count = [], 0
    for sentence in negjax.load(folder / "cues", ensemble=True).resolve(pool):
        if count < _NEGATIONS:
            with_cues.append(_corrected(sentence, affixes))
            count += len(with_cues[-1].negations or ())
    answers = negjax.load(folder / "scopes").resolve(with_cues)
    files.write_text(LABELS, sorted(map(_line, answers)))


def labelled() -> Iterator[Sentence]:
    """The sentences that the teacher labelled."""
    known = sentences()
    for name, length, *negations in map(json.loads, files.read_lines(LABELS)):
        if name in known and len(forms := known[name].forms) == length:  # It is cut as it was then.
            yield known[name].with_negations(_negation(own, forms) for own in negations)


def _line(sentence: Sentence) -> str:
    def stored(piece: Piece) -> object:
        return piece.token if piece.text == sentence.tokens[piece.token].form else piece[:3]

    negations = [
        [list(map(stored, x)) for x in n.parts().values()] for n in sentence.negations or ()
    ]
    return json.dumps([sentence.id, len(sentence.tokens), *negations], separators=(",", ":")) + "\n"


def _negation(parts: list[list[int | list[int]]], forms: tuple[str, ...]) -> Negation:
    def piece(stored: int | list[int]) -> Piece:
        token, *edges = [stored] if isinstance(stored, int) else stored
        return Piece.of(token, forms[token], *edges)

    cue, scope, event = (tuple(map(piece, part)) for part in parts)
    return Negation(cue, scope, event)


def _affixed_words(gold: list[Sentence]) -> dict[str, tuple[int, int]]:
    """Where the affix is, in each word that the lists or the training corpus take as negated."""
    lists = modern.lists()
    found: dict[str, tuple[int, int]] = {}
    for word in lists["negated_adjective"] + lists["negated_noun"]:
        text, edges = notation.bare(word), (word.index("<"), word.index(">") - 1)
        found |= dict.fromkeys(
            (text, f"{text}ly", re.sub("le$", "ly", re.sub("y$", "ily", text))), edges
        )
    for sentence in gold:
        for piece in (negation.cue[0] for negation in sentence.negations or ()):
            if len(piece.text) < len(form := sentence.tokens[piece.token].form):
                found[normalise(form)] = piece.start, piece.end
    return found


def _corrected(sentence: Sentence, affixes: dict[str, tuple[int, int]]) -> Sentence:
    """The teacher has met few affixed words, so the lists decide which are cues."""
    forms = sentence.forms
    cues = [n.cue for n in sentence.negations or () if n.cue[0].text == forms[n.cue[0].token]]
    taken = {piece.token for cue in cues for piece in cue}
    for token, form in enumerate(forms):
        if form.lower() in affixes and token not in taken:
            cues.append((Piece.of(token, form, *affixes[form.lower()]),))
    return replace(sentence, negations=tuple(map(Negation, sorted(cues))))
