"""Sums per-sentence counts into the rows and percentages of the official table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from negjax.annotation.sentence import Sentence
from negjax.errors import NegjaxError
from negjax.scoring.instances import Credits, credit, instance_scores
from negjax.scoring.official import COLUMNS, ROWS, Counts, count

LEVEL = 0.05  # The p below which a difference is marked.
# The papers' names for the F1 of these rows.
MEASURES = {
    "CUE": "cues",
    "SM": "scopes_cue_match",
    "ST": "scope_tokens",
    "ET": "negated",
    "FN": "full_negation",
}


@dataclass(frozen=True)
class Report:
    """A system's scores: the official `rows` and `sentences`, and the instance-based `nis`."""

    rows: dict[str, dict[str, float]]
    sentences: dict[str, float]
    nis: dict[str, Any] | None
    _counts: tuple[Counts, ...] = field(repr=False)
    _credits: tuple[Credits, ...] = field(repr=False)

    @property
    def measures(self) -> dict[str, float]:
        """CUE, SM, ST, ET and FN, as the papers report them."""
        return {name: self.rows[row]["f1"] for name, row in MEASURES.items()}

    def to_json(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        return {"rows": self.rows, "sentences": self.sentences, "nis": self.nis}

    def with_counts(self) -> dict[str, Any]:
        """What `results.json` holds for one seed on one split."""
        return {"measures": self.measures, **self.to_json(), "counts": self.sentence_counts()}

    def sentence_counts(self) -> dict[str, Any]:
        """The counts that every score is a sum of, for each sentence that has any, by its index."""
        cells = [(row, column) for row in ROWS for column in COLUMNS]
        names = [f"{row}.{column}" for row, column in cells]
        return {
            "columns": names + [f"nis.{name}" for name in Credits._fields],
            "sentences": {
                str(index): [*(counts[cell] for cell in cells), *self._credits[index]]
                for index, counts in enumerate(self._counts)
                if counts.total()
            },
        }


def score(gold: Sequence[Sentence], system: Sequence[Sentence]) -> Report:
    """Scores a system's sentences against the gold standard, which must have the same words."""
    _check_comparable(gold, system)
    counts = tuple(map(count, gold, system))
    total: Counts = Counter()
    for sentence_counts in counts:
        total.update(sentence_counts)
    credits = tuple(map(credit, gold, system))
    nis = instance_scores(credits, total["cues", "gold"], total["cues", "system"])
    return Report(_rows(total), _sentences(counts), nis, counts, credits)


def measures_of(total: Counts) -> dict[str, float]:
    """What `Report.measures` gives, from the sum of the sentences' counts."""
    rows = _rows(total)
    return {name: rows[row]["f1"] for name, row in MEASURES.items()}


def _check_comparable(gold: Sequence[Sentence], system: Sequence[Sentence]) -> None:
    remedy = "Score files that have the same sentences and tokens."
    for wanted, found in zip(gold, system, strict=False):
        for sentence in (wanted, found):
            if sentence.negations is None:
                raise NegjaxError(
                    f"{sentence.where}: this sentence has no negation annotation to score. Give "
                    "an annotated file; *SEM marks a sentence without negation with ***."
                )
        if wanted.forms != found.forms:
            words = zip((*map(repr, wanted.forms), ""), (*map(repr, found.forms), ""), strict=False)
            index, (ours, theirs) = next((i, w) for i, w in enumerate(words) if w[0] != w[1])
            raise NegjaxError(
                f"{found.where}: word {index + 1} of this sentence is {theirs or 'missing'}, but "
                f"in gold ({wanted.where}) it is {ours or 'missing'}. {remedy}"
            )
    if len(gold) != len(system):
        unmatched = max(gold, system, key=len)[min(len(gold), len(system))]
        raise NegjaxError(
            f"{unmatched.where}: this sentence has no counterpart, as gold has {len(gold)} "
            f"sentences and the system {len(system)}. {remedy}"
        )


def _round(value: float) -> float:
    return float(f"{value:.2f}")


def _percentages(tp: int, answers: int, wanted: int) -> dict[str, float]:
    precision = _round(tp / answers * 100) if answers else 0.0
    recall = _round(tp / wanted * 100) if wanted else 0.0
    # Official quirk: F1 comes from the rounded figures.
    f1 = _round(2 * precision * recall / (precision + recall)) if precision + recall else 0.0
    return {"precision": precision, "recall": recall, "f1": f1}


def _rows(total: Counts) -> dict[str, dict[str, float]]:
    plain, strict = {}, {}
    for row in ROWS:
        _, system, tp, fp, fn = (total[row, column] for column in COLUMNS)
        printed: dict[str, float] = {column: total[row, column] for column in COLUMNS}
        if row == "scopes_no_cue_match":
            # Official quirk: this row prints the tp of the row above, but does not use it.
            printed |= {"tp": total["scopes_cue_match", "tp"], "true_tp": tp}
        plain[row] = printed | _percentages(tp, tp + fp, tp + fn)
        if row != "scope_tokens":
            strict[f"{row}_b"] = printed | _percentages(tp, system, tp + fn)
    return plain | strict


def _sentences(counts: Sequence[Counts]) -> dict[str, float]:
    def errors(group: Sequence[Counts]) -> int:
        return sum(bool(c["full_negation", "fp"] or c["full_negation", "fn"]) for c in group)

    def percent_correct(group: Sequence[Counts]) -> float:
        return _round(100 - _round(errors(group) * 100 / max(len(group), 1)))

    negated = [c for c in counts if c["full_negation", "gold"]]
    return {
        "sentences": len(counts),
        "negation_sentences": len(negated),
        "negation_sentences_with_errors": errors(negated),
        "percent_correct_sentences": percent_correct(counts),
        "percent_correct_negation_sentences": percent_correct(negated),
    }
