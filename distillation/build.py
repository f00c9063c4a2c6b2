"""`python -m distillation.build`: trains the bundled model from the corpora and the labels."""

import logging
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import negjax
from distillation import HERE, books, modern, notation, scores, vectors
from negjax import datasets, files
from negjax.annotation.sentence import Sentence, Token
from negjax.cli import train
from negjax.cli.command import Command, Flag
from negjax.cli.status import exit_status
from negjax.config import DataSettings
from negjax.neural.process import tune_process
from negjax.runs.manifest import BUNDLED, find_model
from negjax.text.conversion import sentences_in

_GOLD_REPEATS = 2

_log = logging.getLogger("negjax.distillation")


def _write_data(folder: Path, corpus: dict[str, list[Sentence]]) -> None:
    parts = {
        "Conan Doyle": corpus["train"] * _GOLD_REPEATS,
        "the teacher's": list(books.labelled()),
        "modern": [s for text in modern.training_texts() for s in sentences_in(text)],
    }
    for name, part in parts.items():
        count = sum(len(sentence.negations or ()) for sentence in part)
        _log.info("Sentences, %s: %d, with %d negations.", name, len(part), count)
    dev = [s for lines in modern.written("dev") for s in sentences_in(notation.document(lines))]
    splits = {"train": [s for part in parts.values() for s in part], "dev": corpus["dev"] + dev}
    for split, sentences in splits.items():
        bare = (
            replace(s, text=None, syntax=None, extras=(), tokens=tuple(map(Token, s.forms)))
            for s in sentences
        )
        negjax.write(bare, folder / f"{split}.jsonl")


def _run(output_dir: str, teacher: str, install: bool) -> None:
    tune_process()
    folder = Path(output_dir)
    corpus = datasets.load(DataSettings(score_test=False)).splits
    if teacher:
        books.label(teacher, corpus["train"])
    if not (folder / "vectors.txt").exists():
        files.write_text(folder / "vectors.txt", vectors.lines(corpus["train"]))
    _write_data(folder, corpus)
    inputs = [f"--{split}_file={folder}/{split}.jsonl" for split in ("train", "dev")]
    inputs += [f"--vectors={folder}/vectors.txt", f"--flagfile={HERE}/student.flags"]
    train.COMMAND([*inputs, f"--output_dir={folder}/run"])
    if install:
        shutil.rmtree(find_model(BUNDLED), ignore_errors=True)
        shutil.copytree(find_model(folder / "run"), find_model(BUNDLED))
        scores.write(folder / "run")


COMMAND = Command(
    name="python -m distillation.build",
    summary="Train the bundled model, put it in the package, and score it.",
    example="python -m distillation.build --teacher=runs/roberta",
    groups={
        "Run": [
            Flag("output_dir", "runs/bundled", "Where the data and the run are kept."),
            Flag("teacher", "", "A two-pass run that labels the books afresh."),
            Flag("install", True, "Replace the bundled model, and score the evaluation set."),
        ]
    },
    run=_run,
)

if __name__ == "__main__":
    sys.exit(exit_status(lambda: COMMAND(sys.argv[1:])))
