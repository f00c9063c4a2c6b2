"""The figures on the bundled model's card."""

import itertools
from pathlib import Path

import negjax
from distillation import HERE, SENTENCES, notation
from negjax import datasets, files, stored
from negjax.config import DataSettings
from negjax.scoring.confidence import confidence_scores
from negjax.text.document import Document
from negjax.text.words import tokenise

SCORES = HERE / "scores.json"
VERSION = 1


def write(run: Path) -> None:
    """Scores the bundled model, which this run trained."""
    resolver = negjax.load()
    corpus = {}
    splits = datasets.load(DataSettings()).splits
    for split in ("dev", "test"):
        predicted = resolver.resolve(splits[split])
        report = negjax.score(splits[split], predicted)
        corpus[split] = report.with_counts() | {
            "confidence": confidence_scores(splits[split], predicted)
        }
    results = stored.read_json(run / stored.RESULTS, stored.RUN_VERSION)
    run_info = {name: results[name] for name in ("chosen_seed", "environment", "training_seconds")}
    stored.write_json(
        SCORES, VERSION, run_info | {"modern_dev": modern_dev(resolver), "conan_doyle": corpus}
    )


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
        for token, start in zip(*tokenise(document.text), strict=True)
        if document.is_negated(start, start + len(token.form))
    }
