"""`python -m distillation.status_teacher`: trains RoBERTa on statuses, and labels the public text.

`teacher_statuses.jsonl.xz` has the layout of `public_terms.jsonl.xz`, and no text. A text's labels
are two lists, its terms and its cues. Each span begins with the number of characters since the
span before it, and its length. A term goes on with the twentieths of probability of each status
and attribute, and a cue with the index of the status that it gives.
"""

import itertools
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import cast

import numpy as np
from spacy.lang.en.stop_words import STOP_WORDS

from distillation import HERE, public_texts, scores, status_texts
from negjax import files
from negjax.annotation.statuses import (
    ATTRIBUTES,
    STATUSES,
    LabelledSpan,
    LabelledText,
    Passage,
    cue_scores,
    status_scores,
)
from negjax.annotation.system import System
from negjax.cli import train
from negjax.cli.command import Command
from negjax.cli.status import exit_status
from negjax.flags import Flag
from negjax.formats.terms import render_labelled
from negjax.models.manifest import STATUS_FOLDER, find_model, load_system
from negjax.neural.process import tune_process
from negjax.text.passages import PassageWindow, split_passages
from negjax.text.sentences import Segmented

LABELS = HERE / "teacher_statuses.jsonl.xz"
_STEPS = 20  # Probabilities are rounded to multiples of one in so many.

Span = Sequence[int]  # Two offsets, and then the span's labels.


def texts() -> Iterator[LabelledText]:
    """Yields the public texts with the teacher's probabilities, from which the student learns."""
    for text, (terms, cues) in public_texts.stored_labels(LABELS):
        cue_spans = (LabelledSpan(a, b, STATUSES[kind]) for a, b, kind in _with_offsets(cues))
        yield LabelledText(text, tuple(map(_term, _with_offsets(terms))), tuple(cue_spans))


def _term(span: Span) -> LabelledSpan:
    start, end, *steps = span
    status = STATUSES[int(np.argmax(steps[: len(STATUSES)]))]
    probabilities = zip(STATUSES + ATTRIBUTES, (x / _STEPS for x in steps), strict=True)
    return LabelledSpan(start, end, status, soft_labels=tuple(probabilities))


def _with_offsets(spans: Iterable[Span]) -> Iterator[Span]:
    end = 0
    for gap, length, *labels in spans:
        yield end + gap, (end := end + gap + length), *labels


def _with_gaps(spans: Sequence[Span]) -> list[Span]:
    pairs = itertools.pairwise([(0, 0), *spans])
    return [(a - before[1], b - a, *labels) for before, (a, b, *labels) in pairs]


def label(teacher: System, own: Sequence[str], seen: set[tuple[str, ...]]) -> list[object]:
    """Returns the position and labels of each text. A passage is left out if it has been `seen`."""
    windows = []
    for position, text in enumerate(own):
        for window in () if status_texts.is_held_out(text) else split_passages(Segmented(text)):
            if window.passage.forms not in seen:
                seen.add(window.passage.forms)
                windows.append((position, window))
    passages = cast(list[Passage], teacher.resolve([window.passage for _, window in windows]))
    labels: dict[int, tuple[list[Span], list[Span]]] = {}
    for (position, window), passage in zip(windows, passages, strict=True):
        terms, cues = labels.setdefault(position, ([], []))
        kinds = cue_scores(passage.scores).argmax(axis=1).tolist()
        terms += _terms(own[position], window, _rounded(passage), kinds)
        spans = ((window.starts[i], window.ends[i], kinds[i]) for i in window.core if kinds[i])
        cues += (span for span in spans if span[0] < span[1])
    return [(position, list(map(_with_gaps, spans))) for position, spans in labels.items()]


def _rounded(passage: Passage) -> list[list[int]]:
    """Each word's probabilities in steps. Its likeliest status takes up the rounding error."""
    log_odds = np.stack([passage.attribute_scores[name] for name in ATTRIBUTES], axis=1)
    statuses = np.exp(status_scores(passage.scores))
    steps = np.rint(_STEPS * np.hstack([statuses, 1 / (1 + np.exp(-log_odds))])).astype(int)
    missing = _STEPS - steps[:, : len(STATUSES)].sum(axis=1)
    steps[np.arange(len(steps)), statuses.argmax(axis=1)] += missing
    return cast(list[list[int]], steps.tolist())


def _terms(
    text: str, window: PassageWindow, steps: list[list[int]], cue_kinds: list[int]
) -> Iterator[Span]:
    """Yields each run of content words that have the same probabilities."""

    def labels_of(word: int) -> list[int] | None:
        start, end = window.starts[word], window.ends[word]
        is_whole = not any(map(str.isalpha, text[start - 1 : start] + text[end : end + 1]))
        is_content = text[start:end].isalpha() and text[start:end].lower() not in STOP_WORDS
        return steps[word] if is_whole and is_content and not cue_kinds[word] else None

    for labels, run in itertools.groupby(window.core, labels_of):
        if labels:
            words = list(run)
            yield window.starts[words[0]], window.ends[words[-1]], *labels


def write_labels(run: Path) -> None:
    """Labels all the public text that is not held out, with the teacher of a training run."""
    teacher = load_system(find_model(run) / STATUS_FOLDER)
    seen: set[tuple[str, ...]] = set()
    lines = [
        json.dumps({"source": asdict(x), "texts": label(teacher, own, seen)}, separators=(",", ":"))
        for x, own in public_texts.texts_of(public_texts.sources()).items()
    ]
    files.write_text(LABELS, (line + "\n" for line in lines))


def _run(output_dir: str) -> None:
    tune_process()
    folder = Path(output_dir)
    inputs = [f"--flagfile={HERE}/status_teacher.flags", f"--output_dir={folder}/run"]
    for split, held_out in (("train", False), ("dev", True)):
        labelled = [*status_texts.texts(held_out), *public_texts.texts(held_out)]
        files.write_text(folder / f"{split}.jsonl", map(render_labelled, labelled))
        inputs.append(f"--{split}_file={folder}/{split}.jsonl")
    train.COMMAND(inputs)
    scores.write_teacher(folder / "run")
    write_labels(folder / "run")


COMMAND = Command(
    name="python -m distillation.status_teacher",
    summary="Train the status tagger's teacher, score it, and store its labels of public text.",
    example="python -m distillation.status_teacher --output_dir=runs/status_teacher",
    groups={"Run": [Flag("output_dir", "runs/status_teacher", "Where the data and run are kept.")]},
    run=_run,
)

if __name__ == "__main__":
    sys.exit(exit_status(lambda: COMMAND(sys.argv[1:])))
