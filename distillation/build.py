"""`python -m distillation.build`: trains the bundled model from the corpora and the labels."""

import logging
import random
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import negjax
from distillation import (
    HERE,
    modern,
    notation,
    parser_teacher,
    public_texts,
    scores,
    status_teacher,
    status_texts,
    vectors,
)
from negjax import datasets, files
from negjax.annotation.sentence import Sentence, Token
from negjax.cli import train
from negjax.cli.command import Command
from negjax.cli.status import exit_status
from negjax.config import DataSettings
from negjax.flags import Flag
from negjax.formats.terms import render_labelled
from negjax.models.calibration import write_calibration
from negjax.models.manifest import (
    BUNDLED,
    REPLAY_FOLDER,
    STATUS_FOLDER,
    copy_model,
    find_model,
    load_system,
    set_content,
    share_vectors,
    update_manifest,
)
from negjax.neural.process import tune_process
from negjax.runs.adaptation import REPLAY_FILES
from negjax.scoring.confidence import fit_calibration
from negjax.tasks.status import StatusTask
from negjax.text.conversion import sentences_in

_GOLD_REPEATS = 2
_PUBLIC_REPEATS = 2
_REPLAY_TEXTS = 2000

_log = logging.getLogger("negjax.distillation")


def words_only(sentence: Sentence) -> Sentence:
    """Returns a sentence with nothing but its words and negations."""
    tokens = tuple(map(Token, sentence.forms))
    return replace(sentence, text=None, syntax=None, extras=(), tokens=tokens)


def _write_data(folder: Path, corpus: dict[str, list[Sentence]]) -> None:
    parts = {
        "Conan Doyle": corpus["train"] * _GOLD_REPEATS,
        "the teacher's": list(parser_teacher.labelled(corpus["train"])),
        "modern": [s for text in modern.training_texts() for s in sentences_in(text)],
    }
    for name, part in parts.items():
        count = sum(len(sentence.negations or ()) for sentence in part)
        _log.info("Sentences, %s: %d, with %d negations.", name, len(part), count)
    dev = [s for lines in modern.written("dev") for s in sentences_in(notation.document(lines))]
    splits = {"train": [s for part in parts.values() for s in part], "dev": corpus["dev"] + dev}
    for split, sentences in splits.items():
        negjax.write(map(words_only, sentences), folder / f"{split}.jsonl")


def _train_parser(folder: Path, corpus: dict[str, list[Sentence]]) -> Path:
    _write_data(folder, corpus)
    inputs = [f"--{split}_file={folder}/{split}.jsonl" for split in ("train", "dev")]
    inputs += [f"--vectors={folder}/vectors.txt", f"--flagfile={HERE}/student.flags"]
    train.COMMAND([*inputs, f"--output_dir={folder}/run"])
    return folder / "run"


def _train_statuses(folder: Path, parser: files.PathLike, seed: int) -> Path:
    """Trains the status tagger into a copy of the parser. The held-out texts choose its epoch."""
    train_file, held_out_file = folder / "terms.jsonl", folder / "held_out_terms.jsonl"
    training = [*status_texts.training_texts(), *list(public_texts.texts()) * _PUBLIC_REPEATS]
    training += status_teacher.texts()
    held_out = [*status_texts.texts(held_out=True), *public_texts.texts(held_out=True)]
    files.write_text(train_file, map(render_labelled, training))
    files.write_text(held_out_file, map(render_labelled, held_out))
    inputs = [f"--train_file={train_file}", f"--dev_file={held_out_file}"]
    inputs += [f"--vectors={folder}/vectors.txt", f"--flagfile={HERE}/status.flags"]
    inputs += [f"--seed={seed}"]
    train.COMMAND([*inputs, f"--parser={parser}", f"--output_dir={folder}/status_run"])
    return folder / "status_run"


def _write_replay_data(model: Path) -> None:
    """Gives the model some of its own labelled text, which a warm start mixes in and scores."""
    rng = random.Random(0)
    written = [notation.document(x) for name in modern.WRITTEN for x in modern.written(name)]
    documents = {
        "train": rng.sample(written, min(len(written), _REPLAY_TEXTS)),
        "dev": map(notation.document, modern.written("dev")),
    }
    terms = {
        "train": rng.sample(status_texts.texts(), _REPLAY_TEXTS),
        "dev": status_texts.texts(held_out=True),
    }
    for split, name in REPLAY_FILES.items():
        files.write_text(model / name, (x.to_json() + "\n" for x in documents[split]))
        files.write_text(model / STATUS_FOLDER / name, map(render_labelled, terms[split]))
    for folder in (model, model / STATUS_FOLDER):
        set_content(folder, REPLAY_FOLDER)


def _calibrate(model: Path, corpus_dev: list[Sentence]) -> None:
    """Calibrates on real text, since model-written text is easier and would flatter the model."""
    if calibration := fit_calibration(corpus_dev, load_system(model).resolve(corpus_dev)):
        write_calibration(model, **calibration._asdict())
    if passages := [x for own in scores.scored_findings(model).values() for x in own]:
        write_calibration(model / STATUS_FOLDER, **StatusTask().calibrate(passages, passages))


def _run(output_dir: str, teacher: str, parser: bool, install: bool, seed: int) -> None:
    tune_process()
    folder = Path(output_dir)
    corpus = datasets.load(DataSettings(score_test=False)).splits
    if teacher:
        parser_teacher.label(teacher, corpus["train"])
    if not (folder / "vectors.txt").exists():
        kept = vectors.lines_of_model(find_model(BUNDLED) / "cues")
        files.write_text(folder / "vectors.txt", vectors.lines(corpus["train"]) if parser else kept)
    parser_run = _train_parser(folder, corpus) if parser else None
    status_run = _train_statuses(folder, parser_run or BUNDLED, seed)
    model = find_model(status_run)
    # The networks are too small to gain from bfloat16, and float32 answers alike on any machine.
    for network in ("cues", "scopes", STATUS_FOLDER):
        update_manifest(model / network, precision="float32")
    _write_replay_data(model)
    _calibrate(model, corpus["dev"])
    if install:
        shutil.rmtree(find_model(BUNDLED), ignore_errors=True)
        copy_model(model, find_model(BUNDLED))
        share_vectors(find_model(BUNDLED))
        scores.write(parser_run, status_run)


COMMAND = Command(
    name="python -m distillation.build",
    summary="Train the bundled model, put it in the package, and score it.",
    example="python -m distillation.build --teacher=runs/roberta",
    groups={
        "Run": [
            Flag("output_dir", "runs/bundled", "Where the data and the run are kept."),
            Flag("teacher", "", "A two-pass run that labels the public text afresh."),
            Flag("parser", True, "Train the parser. Otherwise only the status tagger is new."),
            Flag("seed", 1, "The seed of the status tagger."),
            Flag("install", True, "Replace the bundled model, and score the evaluation set."),
        ]
    },
    run=_run,
)

if __name__ == "__main__":
    sys.exit(exit_status(lambda: COMMAND(sys.argv[1:])))
