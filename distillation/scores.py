"""The figures on the bundled model's card."""

import itertools
from pathlib import Path
from typing import Any

import negjax
from distillation import HERE, SENTENCES, notation
from negjax import datasets, files, stored
from negjax.annotation.sentence import Sentence
from negjax.config import DataSettings
from negjax.datasets.local import in_data_folder
from negjax.models.calibration import read_calibration
from negjax.models.manifest import BUNDLED, STATUS_FOLDER, find_model, load_system
from negjax.scoring.calibration import PlattScaling, calibration_error, reliability
from negjax.scoring.confidence import confidence_scores, judged_confidences
from negjax.tasks.status import StatusTask
from negjax.text.document import Document
from negjax.text.words import tokenise

SCORES = HERE / "scores.json"
TEACHER_SCORES = HERE / "teacher_scores.json"
VERSION = 1
FINDINGS = {"findings": "findings/dev.jsonl", "notes": "findings/notes_dev.jsonl"}
_RUN_KEYS = ("chosen_seed", "environment", "training_seconds")
_BINS = 5


def write(parser_run: Path | None, status_run: Path) -> None:
    """Scores the bundled model, which these runs trained. A parser that was kept has no run."""
    resolver = negjax.load()
    corpus = {}
    splits = datasets.load(DataSettings()).splits
    for split in ("dev", "test"):
        predicted = resolver.resolve(splits[split])
        report = negjax.score(splits[split], predicted)
        corpus[split] = report.with_counts() | {
            "confidence": confidence_scores(splits[split], predicted),
            "reliability": _reliability(splits[split], predicted),
        }
    results = _results(parser_run) if parser_run else stored.read_json(SCORES, VERSION)
    scores = {name: results[name] for name in _RUN_KEYS}
    scores |= {"modern_dev": modern_dev(resolver), "conan_doyle": corpus}
    stored.write_json(SCORES, VERSION, scores | {"statuses": _statuses(status_run, BUNDLED)})


def write_teacher(run: Path) -> None:
    """Scores the status tagger's teacher."""
    stored.write_json(TEACHER_SCORES, VERSION, _statuses(run, run))


def _results(run: Path) -> dict[str, Any]:
    return stored.read_json(run / stored.RESULTS, stored.RUN_VERSION)


def _statuses(run: Path, model: files.PathLike) -> dict[str, object]:
    results = _results(run)
    scores = {name: results[name] for name in (*_RUN_KEYS, "seeds")}
    for name, passages in scored_findings(find_model(model)).items():
        scores[name] = StatusTask().score(passages, passages)["measures"]
    return scores


def scored_findings(model: Path) -> dict[str, list[Sentence]]:
    """The development sets of real text that `NEGJAX_DATA` has, each scored by a model."""
    tagger = load_system(model / STATUS_FOLDER)
    paths = {name: in_data_folder(path) for name, path in FINDINGS.items()}
    return {k: tagger.resolve(StatusTask().read(x, DataSettings())) for k, x in paths.items() if x}


def _reliability(gold: list[Sentence], predicted: list[Sentence]) -> dict[str, object]:
    """How well the confidences, and the calibrated probabilities, match the share that is right."""
    scaling = PlattScaling(*read_calibration(find_model(BUNDLED), *PlattScaling._fields) or (1, 0))
    confidences, is_right = zip(*judged_confidences(gold, predicted), strict=True)
    scores = {
        "confidence": confidences,
        "probability": tuple(map(scaling.probability, confidences)),
    }
    bins = {name: reliability(values, is_right, _BINS) for name, values in scores.items()}
    return {name: {"error": round(calibration_error(x), 4), "bins": x} for name, x in bins.items()}


def modern_dev(resolver: negjax.Resolver) -> dict[str, dict[str, float]]:
    """For each section of `dev.txt`, the F1 of `is_negated` over its words, from raw text."""
    lines = list(files.read_lines(SENTENCES / "dev.txt"))
    scores = {}
    starts = [index for index, line in enumerate(lines) if line.startswith("# ")]
    for start, end in itertools.pairwise([*starts, len(lines)]):
        gold = list(map(notation.document, notation.grouped(lines[start:end])))
        gold_words, predicted_words = (
            _negated(gold),
            _negated(list(resolver.pipe(d.text for d in gold))),
        )
        f1 = 200 * len(gold_words & predicted_words) / (len(gold_words) + len(predicted_words))
        scores[lines[start][2:]] = {
            "texts": len(gold),
            "negated_words": len(gold_words),
            "f1": round(f1, 2),
        }
    return scores


def _negated(documents: list[Document]) -> set[tuple[int, int]]:
    return {
        (number, start)
        for number, document in enumerate(documents)
        for form, start in zip(*tokenise(document.text), strict=True)
        if document.is_negated(start, start + len(form))
    }
