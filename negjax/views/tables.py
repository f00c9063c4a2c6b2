"""Scores as plain-text tables."""

from collections.abc import Iterable, Mapping
from typing import Any

from negjax.annotation.statuses import ATTRIBUTES
from negjax.scoring.official import COLUMNS
from negjax.scoring.report import LEVEL
from negjax.views.markup import printable
from negjax.views.table_formats import aligned

# The official scorer's layout, uneven rules included, so that scripts written for it still work.
_RULE = "-" * 27 + "+------+--------+------+------+------+---------------+------------+---------"
_HEADING = " " * 28 + "| gold | system | tp   | fp   | fn   | precision (%) | recall (%) | F1  (%) "
_WIDTHS = (6, 6, 4, 4, 4)
_PLAIN_ROWS = {
    "cues": "Cues",
    "scopes_cue_match": "Scopes(cue match)",
    "scopes_no_cue_match": "Scopes(no cue match)",
    "scope_tokens": "Scope tokens(no cue match)",
    "negated": "Negated(no cue match)",
    "full_negation": "Full negation",
}
_B_ROWS = {
    "cues_b": "Cues B",
    "scopes_cue_match_b": "Scopes B (cue match)",
    "scopes_no_cue_match_b": "Scopes B (no cue match)",
    "negated_b": "Negated B (no cue match)",
    "full_negation_b": "Full negation B",
}


def official_table(scores: Mapping[str, Any]) -> str:
    """The table that the official scorer prints, from a report's `rows` and `sentences`."""

    def line(name: str, title: str) -> str:
        row = scores["rows"][name]
        cells = [f"{row[column]:{width}d}" for column, width in zip(COLUMNS, _WIDTHS, strict=True)]
        cells += [f"{row['precision']:13.2f}", f"{row['recall']:10.2f}", f"{row['f1']:7.2f}"]
        return f"{title + ':':28}{' | '.join(cells)}"

    sentences = scores["sentences"]
    lines = [_RULE, _HEADING, f"-{_RULE}"]
    for rows in (_PLAIN_ROWS, _B_ROWS):
        lines += [*(line(name, title) for name, title in rows.items()), _RULE]
    lines += [
        f" # sentences: {sentences['sentences']}",
        f" # negation sentences: {sentences['negation_sentences']}",
        f" # negation sentences with errors: {sentences['negation_sentences_with_errors']}",
        f" % correct sentences: {sentences['percent_correct_sentences']:.2f}",
        f" % correct negation sentences: {sentences['percent_correct_negation_sentences']:.2f}",
        "-" * (len(_RULE) + 1),
    ]
    return "\n".join(lines) + "\n"


def instance_table(nis: Mapping[str, Any] | None) -> str:
    """Formats the instance-based scores, from a report's `nis`."""
    if nis is None:
        return "No instance-based scores: one of the files has no negation.\n"
    lines = [f"{'Instance-based':16}{'precision':>10}{'recall':>10}{'F1':>10}"]
    for name, title in (("cue", "Cues"), ("nis_tok", "NIS_tok"), ("nis_ex", "NIS_ex")):
        lines.append(f"{title:16}" + "".join(f"{value:10.2f}" for value in nis[name].values()))
    return "\n".join(lines) + "\n"


def token_table(tokens: Mapping[str, Mapping[str, float]]) -> str:
    """Formats the token-level scores, from a report's `tokens`."""
    lines = [f"{'Token-level':24}{'precision':>10}{'recall':>10}{'F1':>10}"]
    for name, row in tokens.items():
        scores = "".join(f"{row[column]:10.2f}" for column in ("precision", "recall", "f1"))
        lines.append(f"{name.replace('_', ' ').capitalize():24}{scores}")
    return "\n".join(lines) + "\n"


def p_value(p: float, samples: int) -> str:
    """Formats a bootstrap p-value. Zero is shown as the upper bound `1 / samples`."""
    return f"{p:.2g}" if p else f"<{1 / samples:.1g}"


def comparison_table(
    systems: Mapping[str, Mapping[str, str]], rows: Mapping[str, Mapping[str, float]], samples: int
) -> str:
    """Formats the result of the paired bootstrap: a line for each system, and for each measure."""
    lines = [
        printable(f"{place + ':':8}{x['name']}, on {x['data']}, with {x['cues']} cues")
        for place, x in systems.items()
    ]
    lines += [f"{'':8}{'first':>8}{'second':>8}{'difference':>12}{'95% interval':>20}{'p':>10}"]
    for name, row in rows.items():
        interval = f"{row['low']:+.2f} to {row['high']:+.2f}"
        p = p_value(row["p"], samples)
        lines.append(
            f"{name:8}{row['first']:8.2f}{row['second']:8.2f}{row['first'] - row['second']:+12.2f}"
            f"{interval:>20}{p:>10}{' *' if row['p'] < LEVEL else ''}"
        )
    lines.append(f"* the first is better, at p < {LEVEL} (one-sided, {samples:,} resamples)")
    return "\n".join(lines) + "\n"


def answer_tables(scores: Mapping[str, Any]) -> str:
    """Renders the scores of a table of answers, and lists its disagreements with the labels."""

    def table(title: str, rows: Iterable[tuple[str, Mapping[str, Any]]]) -> list[str]:
        lines: list[list[object]] = [[title, "tp", "fp", "fn", "precision", "recall", "F1"]]
        for name, own in rows:
            values = (own[measure] for measure in ("precision", "recall", "f1"))
            cells = ("{:.1f} ({:.0f}-{:.0f})".format(*x) if x else "-" for x in values)
            lines.append([name, own["tp"], own["fp"], own["fn"], *cells])
        return ["", *aligned(lines)] if lines[1:] else []

    lines = [f"Labelled rows: {scores['rows']}. Scores are percentages, with 95% intervals."]
    lines += table("found", [*scores["concepts"].items(), ("all concepts", scores["overall"])])
    lines += table("label", scores["labels"].items())
    lines += ["", f"Disagreements: {len(scores['disagreements'])}."]
    for x in scores["disagreements"]:
        subject = x["concept"] + (f", {x['field']}" if x["field"] in ATTRIBUTES else "")
        gold, system = (x[side] or "no mention" for side in ("gold", "system"))
        line = f"{x['where']}: {subject}: labelled {gold}, answered {system} ({x['context']})"
        lines.append(printable(line))
    return "\n".join(lines) + "\n"
