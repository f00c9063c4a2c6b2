"""`python -m benchmarks.statuses`: scores statuses on labelled terms, beside rule-based tools."""

import importlib.util
import io
import itertools
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import spacy
from matplotlib.figure import Figure

import negjax
from negjax import files
from negjax.annotation.statuses import ABSENT, ATTRIBUTES, PRESENT, UNCERTAIN, LabelledSpan
from negjax.cli.command import Command
from negjax.cli.status import exit_status
from negjax.flags import Flag
from negjax.formats.terms import read_labelled
from negjax.scoring.calibration import Bin, calibration_error, reliability
from negjax.scoring.statuses import measures_of, outcomes
from negjax.views.table_formats import Table, markdown

_BINS = 8
_Term = tuple[str, LabelledSpan]
_Answer = tuple[str, dict[str, bool]]  # A status, and any attributes.


def _entities(nlp: Any, component: str, terms: Sequence[_Term]) -> Iterator[Any]:
    """Runs a rule-based component with its default rules, on each term as the only entity."""
    pipe = nlp.create_pipe(component)
    for text, term in terms:
        doc = nlp(text)
        span: Any = doc.char_span(term.start, term.end, "TERM", alignment_mode="expand")
        doc.set_ents([span])
        yield pipe(doc).ents[0]


def _negspacy(nlp: Any, terms: Sequence[_Term]) -> Iterator[_Answer]:
    importlib.import_module("negspacy.negation")
    return ((ABSENT if x._.negex else PRESENT, {}) for x in _entities(nlp, "negex", terms))


def _medspacy(nlp: Any, terms: Sequence[_Term]) -> Iterator[_Answer]:
    """ConText's possible and hypothetical both count as uncertain, and negation overrules them."""
    importlib.import_module("medspacy")
    for x in (entity._ for entity in _entities(nlp, "medspacy_context", terms)):
        status = UNCERTAIN if x.is_uncertain or x.is_hypothetical else PRESENT
        values = x.is_historical, x.is_hypothetical, x.is_family
        yield ABSENT if x.is_negated else status, dict(zip(ATTRIBUTES, values, strict=True))


_RIVALS = {"negspacy": _negspacy, "medspacy": _medspacy}


def _plot(bins: Sequence[Bin], path: Path) -> None:
    figure = Figure(figsize=(4, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.plot([0.5, 1], [0.5, 1], color="grey", linestyle="--", label="Perfect calibration")
    probabilities, accuracies, _ = zip(*bins, strict=True)
    axes.plot(probabilities, accuracies, marker="o", label=f"{len(bins)} bins of equal size")
    axes.set(xlabel="Mean probability of the predicted status", ylabel="Share that is right")
    axes.legend(loc="lower right")
    figure.savefig(image := io.BytesIO(), format="png")
    with files.atomic_write(path) as stream:
        stream.write(image.getvalue())


def _run(labelled: str, checkpoint: str, output_dir: str) -> None:
    terms = [(x.text, term) for _, x in read_labelled(labelled) for term in x.terms]
    gold = [term.status for _, term in terms]
    documents = negjax.load(checkpoint).pipe(text for text, _ in terms)
    pairs = [(document, term[:2]) for document, (_, term) in zip(documents, terms, strict=True)]
    mentions = [document.mention(*span) for document, span in pairs]
    predictions: dict[str, Iterable[_Answer]] = {
        "negjax, status": [
            (x.status or PRESENT, {name: getattr(x, name) for name in ATTRIBUTES}) for x in mentions
        ],
        "negjax, is_negated": [(ABSENT if doc.is_negated(*x) else PRESENT, {}) for doc, x in pairs],
    }
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    for name, predict in _RIVALS.items():
        if importlib.util.find_spec(name):
            predictions[f"{name} {version(name)}"] = predict(nlp, terms)
    rows = []
    for name, answers in predictions.items():
        judged = (outcomes(term, *x) for (_, term), x in zip(terms, answers, strict=True))
        measures = measures_of(Counter(itertools.chain.from_iterable(judged)))
        rows.append([name, *(f"{value:.1f}" for value in measures.values())])
    is_right = [mention.status == status for mention, status in zip(mentions, gold, strict=True)]
    bins = reliability([mention.probability or 0 for mention in mentions], is_right, _BINS)
    tables = [
        Table(
            "Scores",
            f"The model {checkpoint}, on {len(terms):,} terms of {Path(labelled).name}.",
            [
                "System",
                "Accuracy",
                *(f"F1 for {name.removesuffix('_f1')}" for name in [*measures][1:]),
            ],
            rows,
        ),
        Table(
            "Reliability",
            f"The expected calibration error is {calibration_error(bins):.3f}.",
            ["Terms", "Mean probability", "Share that is right"],
            [[x.size, f"{x.probability:.3f}", f"{x.accuracy:.3f}"] for x in bins],
            labels=0,
        ),
    ]
    files.write_text(Path(output_dir) / "report.md", report := markdown("Statuses", tables))
    _plot(bins, Path(output_dir) / "reliability.png")
    print(report, end="")


COMMAND = Command(
    name="python -m benchmarks.statuses",
    summary="Score a model's statuses, and those of negspacy and medspaCy if they are installed.",
    example="python -m benchmarks.statuses --labelled=terms.jsonl",
    groups={
        "Run": [
            Flag("labelled", "", "A file of labelled terms.", required=True),
            Flag("checkpoint", "bundled", "The model to score."),
            Flag("output_dir", "runs/benchmarks/statuses", "Where the report and its plot go."),
        ]
    },
    run=_run,
)

if __name__ == "__main__":
    sys.exit(exit_status(lambda: COMMAND(sys.argv[1:])))
