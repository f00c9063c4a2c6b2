"""Reads the unlabelled text, and has a two-pass parser, the teacher, label its negations.

`teacher_negations.jsonl.xz` has the labels as offsets, without any of the text. Each line has a
sentence's id, a checksum of its words, and its negations.
"""

import json
import random
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import negjax
from distillation import HERE, modern, negating, notation, public_texts
from negjax import datasets, files
from negjax.annotation.forms import normalise
from negjax.annotation.sentence import Negation, Piece, Sentence, from_forms
from negjax.datasets.catalogue import UNLABELLED
from negjax.errors import NegjaxError
from negjax.models.manifest import find_model
from negjax.text.conversion import sentences_in
from negjax.text.document import Document

LABELS = HERE / "teacher_negations.jsonl.xz"
_EDITED = "+"  # This ends the id of a sentence that a cue was put into.
_PUBLIC_SENTENCES = 3000  # So many are labelled that have a cue, and so many that have none.
_EDITED_SENTENCES = 7000
_LENGTHS = range(4, 46)
_WEB = "unlabelled/en_ewt-ud-dev.conllu"
_BOOK = re.compile(r"\*\*\* ?START OF[^\n]*\n(.*)\*\*\* ?END OF", re.DOTALL)
_SPEAKER = re.compile(r"^\[\w+\] *", re.MULTILINE)
# The teacher and the modern sentences disagree on whether these are cues.
_CONTESTED = re.compile(
    r"\b(den(y|ie|ying)|lack|fail|absen|free (of|from)|no longer|negative|not (only|merely))"
)


def _books() -> Iterator[Sentence]:
    """Yields the sentences of the books and the web text."""
    for source, path in datasets.fetch(UNLABELLED).items():
        if not source.matches(path):
            raise NegjaxError(f"{path}: this is not the pinned file. Get it afresh.")
        if source.path == _WEB:
            yield from _usable((f"{path.stem} {x.id}", x) for x in negjax.read(path))
        else:
            text = _BOOK.findall("\n".join(files.read_lines(path)))[0].replace("_", "")
            yield from _sentences_of(Path(source.path).stem, text)


def _public() -> Iterator[Sentence]:
    """Yields the sentences of the notes, dialogues, case vignettes and queries."""
    sources = [source for source in public_texts.sources() if source.path != _WEB]
    for number, texts in enumerate(public_texts.texts_of(sources).values()):
        for position, text in enumerate(texts):
            yield from _sentences_of(f"{number}-{position}", _SPEAKER.sub("\n", text))


def _sentences_of(name: str, text: str) -> Iterator[Sentence]:
    return _usable((f"{name} {x.columns.starts[0]}", x) for x in sentences_in(Document(text)))


def _usable(named: Iterable[tuple[str, Sentence]]) -> Iterator[Sentence]:
    for name, sentence in named:
        forms = sentence.forms
        if len(forms) in _LENGTHS and not _CONTESTED.search(" ".join(forms).lower()):
            yield replace(from_forms(Sentence, forms), id=name)


def _edited(sentences: Iterable[Sentence], gold: Sequence[Sentence]) -> Iterator[Sentence]:
    """Yields each sentence that a cue can be put into, with that cue."""
    affixed = sorted(_affixed_words(gold).items())
    opposites = {word[end:]: word for word, (start, end) in affixed if start == 0}
    for sentence in sentences:
        if forms := negating.negated(sentence.forms, opposites, random.Random(sentence.id)):
            yield replace(from_forms(Sentence, forms), id=sentence.id + _EDITED)


def label(teacher: str, gold: Sequence[Sentence]) -> None:
    """Labels the books, a sample of the other public text, and a sample of edited sentences."""
    folder, affixes, rng = find_model(teacher), _affixed_words(gold), random.Random(0)
    cue_pass = negjax.load(folder / "cues", ensemble=True)

    def with_cues(sentences: Iterable[Sentence]) -> list[Sentence]:
        distinct = list({sentence.forms: sentence for sentence in sentences}.values())
        rng.shuffle(distinct)
        return [_corrected(sentence, affixes) for sentence in cue_pass.resolve(distinct)]

    books, public = with_cues(_books()), with_cues(_public())
    edited = with_cues(_edited((sentence for sentence in books if not sentence.negations), gold))
    chosen = books + [x for x in edited if x.negations][:_EDITED_SENTENCES]
    for has_cues in (True, False):
        chosen += [x for x in public if bool(x.negations) == has_cues][:_PUBLIC_SENTENCES]
    files.write_text(LABELS, sorted(map(_line, negjax.load(folder / "scopes").resolve(chosen))))


def labelled(gold: Sequence[Sentence]) -> Iterator[Sentence]:
    """Yields the sentences that the teacher labelled. `gold` is the Conan Doyle training set."""
    books = list(_books())
    known = {sentence.id: sentence for sentence in (*books, *_public(), *_edited(books, gold))}
    for name, checksum, *negations in map(json.loads, files.read_lines(LABELS)):
        # A sentence is skipped if it no longer has the words that it had when it was labelled.
        if name in known and _checksum(sentence := known[name]) == checksum:
            yield sentence.with_negations(_negation(x, sentence.forms) for x in negations)


def _checksum(sentence: Sentence) -> int:
    return zlib.crc32(" ".join(sentence.forms).encode()) % 2**16


def _line(sentence: Sentence) -> str:
    def stored(piece: Piece) -> object:
        return piece.token if piece.text == sentence.tokens[piece.token].form else piece[:3]

    negations = [
        [list(map(stored, x)) for x in n.parts().values()] for n in sentence.negations or ()
    ]
    return json.dumps([sentence.id, _checksum(sentence), *negations], separators=(",", ":")) + "\n"


def _negation(parts: list[list[int | list[int]]], forms: tuple[str, ...]) -> Negation:
    def piece(stored: int | list[int]) -> Piece:
        token, *offsets = [stored] if isinstance(stored, int) else stored
        return Piece.of(token, forms[token], *offsets)

    cue, scope, event = (tuple(map(piece, part)) for part in parts)
    return Negation(cue, scope, event)


def _affixed_words(gold: Sequence[Sentence]) -> dict[str, tuple[int, int]]:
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
