"""Sums per-sentence counts into the rows and percentages of the official table."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from negjax.annotation.needs import as_sentences
from negjax.annotation.sentence import Sentence
from negjax.errors import NegjaxError
from negjax.scoring.instances import Credits, credit, instance_scores
from negjax.scoring.official import CELLS, COLUMNS, ROWS, Counts, count
from negjax.scoring.tokens import TOKEN_COLUMNS, TOKEN_ROWS, count_tokens, with_percentages

LEVEL = 0.05  # The significance level: a difference is marked if its p-value is below this.
# The papers' names for the F1 of these rows.
MEASURES = {
    "CUE": "cues",
    "SM": "scopes_cue_match",
    "ST": "scope_tokens",
    "ET": "negated",
    "FN": "full_negation",
}
# The counts of `CELLS` and the `Credits` of each sentence that has a negation, by its index.
_Table = dict[int, Sequence[Any]]
_NO_CREDITS = Credits(0, 0, 0, 0)
_REMEDY = "Score files that have the same sentences and tokens."


@dataclass(frozen=True)
class Report:
    """A system's scores against the gold standard, as `negjax.score` returns them.

    Precision, recall and F1 are in percent. For the figures that papers report, see `measures`.

    Attributes:
        rows: The rows of the official table: `cues`, `scopes_cue_match`, `scopes_no_cue_match`,
            `scope_tokens`, `negated` and `full_negation`. Each has the counts `gold`, `system`,
            `tp`, `fp` and `fn`, and the scores `precision`, `recall` and `f1`. Every row but
            `scope_tokens` also has a stricter B variant, such as `cues_b`, whose precision
            divides by all of the system's predictions. As in the official table, the `tp` of
            `scopes_no_cue_match` repeats that of `scopes_cue_match`; the real one is `true_tp`.
        sentences: The sentence-level figures below the official table: `sentences`,
            `negation_sentences`, `negation_sentences_with_errors`, `percent_correct_sentences`
            and `percent_correct_negation_sentences`.
        nis: The instance-based scores of Sineva et al. (2021). `cue`, `nis_tok` and `nis_ex` each
            have `precision`, `recall` and `f1`, and `gold_instances`, `system_instances` and
            `matched_instances` are counts. It is `None` if either side has no negation.
        tokens: The token-level scores that papers have reported since NegBERT. `cues`, `scopes`,
            `cues_without_affixes` and `scopes_without_affixes` each have `tp`, `fp`, `fn`,
            `precision`, `recall` and `f1`.
    """

    rows: dict[str, dict[str, float]]
    sentences: dict[str, float]
    nis: dict[str, Any] | None
    _counts: _Table = field(repr=False)
    tokens: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def measures(self) -> dict[str, float]:
        """The five F1 scores that papers report, by their usual abbreviations.

        These are `CUE` (cues), `SM` (scope match), `ST` (scope tokens), `ET` (event tokens) and
        `FN` (full negation).
        """
        return {name: self.rows[row]["f1"] for name, row in MEASURES.items()}

    def to_json(self) -> dict[str, Any]:
        """Returns `rows`, `sentences`, `nis` and `tokens`, as `negjax evaluate --json` prints."""
        return {
            "rows": self.rows,
            "sentences": self.sentences,
            "nis": self.nis,
            "tokens": self.tokens,
        }

    def with_counts(self) -> dict[str, Any]:
        """Returns `to_json()` with the `measures` and the per-sentence `counts` added.

        This is what `results.json` stores for one seed on one split.
        """
        return {"measures": self.measures, **self.to_json(), "counts": self.sentence_counts()}

    def sentence_counts(self) -> dict[str, Any]:
        """Returns the per-sentence counts from whose sums every score is computed.

        Returns:
            A dict with two keys. `columns` lists the names of the counts, such as `cues.tp`.
            `sentences` maps the index of a sentence, as a string, to its counts in that order.
            A sentence is omitted if neither side has a negation in it.
        """
        names = [f"{row}.{column}" for row, column in CELLS]
        return {
            "columns": names + [f"nis.{name}" for name in Credits._fields],
            "sentences": {str(index): list(row) for index, row in self._counts.items()},
        }


def score(gold: Sequence[Sentence], system: Sequence[Sentence]) -> Report:
    """Scores a system's negations against the gold standard.

    The scores are those of the official `*SEM` 2012 scorer, version 2.2, including its quirks.

    Args:
        gold: The sentences with their gold negations.
        system: The same sentences, in the same order and with the same tokens, with the negations
            that the system predicted.

    Returns:
        A `Report` with the official, the instance-based and the token-level scores.

    Raises:
        NegjaxError: If a sentence is not annotated (its `negations` is `None`), or if the two
            sides differ in their words or in their number of sentences.

    Example:
        A system that finds every cue, but no scope or event:

        >>> import negjax
        >>> from negjax.datasets import SAMPLE
        >>> gold = negjax.read(SAMPLE / "dev.conllup")
        >>> system = [sentence.cues_only() for sentence in gold]
        >>> report = negjax.score(gold, system)
        >>> report.measures["CUE"], report.measures["ST"]
        (100.0, 0.0)
        >>> report.rows["cues"]["tp"]
        61
    """
    return score_streams(as_sentences(gold), as_sentences(system))


def score_streams(
    gold: Iterable[Sentence], system: Iterable[Sentence], official_only: bool = False
) -> Report:
    """Like `score`, but holds only one sentence of each side at a time.

    With `official_only`, the instance-based and token-level scores are left at zero, to save time.
    """
    table: _Table = {}
    token_counts = []
    num_sentences = 0
    for index, (expected, predicted) in enumerate(_comparable_pairs(iter(gold), iter(system))):
        num_sentences += 1
        if expected.negations or predicted.negations:
            credits = _NO_CREDITS if official_only else credit(expected, predicted)
            table[index] = (*count(expected, predicted).values(), *credits)
            if not official_only:
                token_counts.append(count_tokens(expected, predicted))
    totals = iter(_sums(token_counts, len(TOKEN_ROWS) * len(TOKEN_COLUMNS)))
    tokens = {row: {name: next(totals) for name in TOKEN_COLUMNS} for row in TOKEN_ROWS}
    return _report(table, num_sentences, tokens)


def pooled(parts: Sequence[Mapping[str, Any]]) -> Report:
    """Scores several sets of sentences as one, given each set's `Report.with_counts`."""
    table: _Table = {}
    num_sentences = 0
    for part in parts:
        rows = sorted((int(index), row) for index, row in part["counts"]["sentences"].items())
        table |= {num_sentences + index: tuple(row) for index, row in rows}
        num_sentences += part["sentences"]["sentences"]
    tokens = {
        row: {name: sum(part["tokens"][row][name] for part in parts) for name in TOKEN_COLUMNS}
        for row in TOKEN_ROWS
    }
    return _report(table, num_sentences, tokens)


def _sums(rows: Iterable[Sequence[Any]], width: int) -> list[Any]:
    return list(map(sum, zip([0] * width, *rows, strict=True)))


def _report(table: _Table, num_sentences: int, tokens: dict[str, dict[str, int]]) -> Report:
    sums = _sums(table.values(), len(CELLS) + len(Credits._fields))
    total = dict(zip(CELLS, sums, strict=False))
    credits = Credits(*sums[len(CELLS) :])
    nis = instance_scores(credits, total["cues", "gold"], total["cues", "system"])
    token_rows = {row: with_percentages(counts) for row, counts in tokens.items()}
    return Report(_rows(total), _sentences(table, num_sentences), nis, table, token_rows)


def measures_of(total: Counts) -> dict[str, float]:
    """Computes the same scores as `Report.measures`, from counts summed over sentences."""
    rows = _rows(total)
    return {name: rows[row]["f1"] for name, row in MEASURES.items()}


def _comparable_pairs(
    gold: Iterator[Sentence], system: Iterator[Sentence]
) -> Iterator[tuple[Sentence, Sentence]]:
    """Yields each pair of sentences, and raises an error where the two sides do not match.

    A fault in the gold file is reported before one in the system's, and both before a mismatch,
    wherever they are. So both sides are read to their ends before an error is raised.
    """
    count = 0
    try:
        for expected, predicted in itertools.zip_longest(gold, system):
            if expected is None or predicted is None:
                num_gold = count + (expected is not None) + sum(1 for _ in gold)
                num_system = count + (predicted is not None) + sum(1 for _ in system)
                raise NegjaxError(
                    f"{(expected or predicted).where}: this sentence has no counterpart, as gold "
                    f"has {num_gold} sentences and the system {num_system}. {_REMEDY}"
                )
            _check_comparable(expected, predicted)
            yield expected, predicted
            count += 1
    except NegjaxError:
        deque(itertools.chain(gold, system), maxlen=0)
        raise


def _check_comparable(gold: Sentence, system: Sentence) -> None:
    for sentence in (gold, system):
        if sentence.negations is None:
            raise NegjaxError(
                f"{sentence.where}: this sentence has no negation annotation to score. Give an "
                "annotated file; *SEM marks a sentence without negation with ***."
            )
    if gold.forms != system.forms:
        # The empty string stands for the end of the sentence, in case one side is shorter.
        gold_words = [*map(repr, gold.forms), ""]
        system_words = [*map(repr, system.forms), ""]
        index = next(i for i, word in enumerate(gold_words) if word != system_words[i])
        raise NegjaxError(
            f"{system.where}: word {index + 1} of this sentence is "
            f"{system_words[index] or 'missing'}, but in gold ({gold.where}) it is "
            f"{gold_words[index] or 'missing'}. {_REMEDY}"
        )


def _round(value: float) -> float:
    return float(f"{value:.2f}")


def _percentages(tp: int, num_predicted: int, num_gold: int) -> dict[str, float]:
    precision = _round(tp / num_predicted * 100) if num_predicted else 0.0
    recall = _round(tp / num_gold * 100) if num_gold else 0.0
    # Official quirk: F1 comes from the rounded figures.
    f1 = _round(2 * precision * recall / (precision + recall)) if precision + recall else 0.0
    return {"precision": precision, "recall": recall, "f1": f1}


def _rows(total: Counts) -> dict[str, dict[str, float]]:
    plain = {}
    strict = {}  # The B rows, whose precision divides by all of the system's predictions.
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


def _sentences(table: _Table, num_sentences: int) -> dict[str, float]:
    gold, fp, fn = (CELLS.index(("full_negation", column)) for column in ("gold", "fp", "fn"))
    wrong = [row for row in table.values() if row[fp] or row[fn]]
    num_negated = sum(bool(row[gold]) for row in table.values())
    num_negated_wrong = sum(bool(row[gold]) for row in wrong)

    def percent_correct(errors: int, count: int) -> float:
        return _round(100 - _round(errors * 100 / max(count, 1)))

    return {
        "sentences": num_sentences,
        "negation_sentences": num_negated,
        "negation_sentences_with_errors": num_negated_wrong,
        "percent_correct_sentences": percent_correct(len(wrong), num_sentences),
        "percent_correct_negation_sentences": percent_correct(num_negated_wrong, num_negated),
    }
