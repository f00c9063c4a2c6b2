"""Scores as plain-text tables."""

from collections.abc import Mapping
from typing import Any

from negjax.scoring.official import COLUMNS
from negjax.scoring.report import LEVEL, MEASURES
from negjax.views.markup import printable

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


def sweep_line(name: str, results: Mapping[str, Any]) -> str:
    """Formats a run's full negation F1 (FN) on each split: mean and deviation over its seeds."""
    line = f"{name:46}"
    for split, summary in results["summary"].items():
        fn = summary["FN"]
        line += f"  {split} FN {fn['mean']:5.2f}" + (
            "" if fn["sd"] is None else f" sd {fn['sd']:4.2f}"
        )
    return line + "\n"


def ranking_table(runs: Mapping[str, Mapping[str, Any]]) -> str:
    """Ranks runs by their mean development FN. It leaves out test scores, which must not decide."""
    scores = {name: results["summary"]["dev"]["FN"] for name, results in runs.items()}
    lines = [f"{'rank':>4}{'dev FN':>9}{'sd':>7}  run"]
    for rank, name in enumerate(sorted(scores, key=lambda x: -scores[x]["mean"]), start=1):
        sd = "" if scores[name]["sd"] is None else f"{scores[name]['sd']:.2f}"
        lines.append(f"{rank:4}{scores[name]['mean']:9.2f}{sd:>7}  {name}")
    return "\n".join(lines) + "\n"


def run_tables(results: Mapping[str, Any]) -> str:
    """Formats a `results.json`: the chosen seed's official tables, then a line for each seed.

    After a warm start, the scores before and after it follow.
    """
    tables = _status_table(results) if results["system"] == "status" else _parser_tables(results)
    if folds := results.get("fold_scores"):
        scores = ", ".join(f"{fold['FN']['mean']:.2f}" for fold in folds)
        tables += f"The test scores pool the {len(folds)} held-out folds, whose FN is {scores}.\n"
    return tables + _adaptation_table(results)


def _status_table(results: Mapping[str, Any]) -> str:
    lines = [f"{'':30}{'accuracy':>10}{'absent F1':>12}{'uncertain F1':>14}"]
    for split in results["summary"]:
        for seed in results["seeds"]:
            accuracy, absent, uncertain = seed[split]["measures"].values()
            title = f"{split}: seed {seed['seed']}, epoch {seed['epoch']}"
            lines.append(f"{title:30}{accuracy:10.2f}{absent:12.2f}{uncertain:14.2f}")
    return "\n".join(lines) + "\n"


def _adaptation_table(results: Mapping[str, Any]) -> str:
    if not (scores := results.get("adaptation")):
        return ""
    measure = "Accuracy" if results["system"] == "status" else "Full negation F1"
    titles = {"dev": "Your development set", "general": "General text"}
    lines = ["", f"{measure:22}{'before':>8}{'after':>8}"]
    for split, before in scores["before"].items():
        lines.append(f"{titles[split]:22}{before:8.2f}{scores['after'][split]:8.2f}")
    return "\n".join(lines) + "\n"


def _parser_tables(results: Mapping[str, Any]) -> str:
    splits = list(results["summary"])
    chosen = next(seed for seed in results["seeds"] if seed["seed"] == results["chosen_seed"])

    def name(seed: Mapping[str, Any]) -> str:
        if seed["seed"] is None:
            return str(results["system"])
        return f"seed {seed['seed']}" + (f", epoch {seed['epoch']}" if seed["epoch"] else "")

    tables = [f"{split}: {name(chosen)}\n{official_table(chosen[split])}" for split in splits]

    def line(title: str, groups: list[list[float]]) -> str:
        return f"{title:22}" + "  ".join("".join(f"{x:7.2f}" for x in xs) for xs in groups) + "\n"

    def measures(scored: Mapping[str, Any]) -> list[list[float]]:
        return [list(scored[split]["measures"].values()) for split in splits]

    names = "".join(f"{measure:>7}" for measure in MEASURES)
    summary = " " * 22 + "  ".join(f"{split:>{len(names)}}" for split in splits) + "\n"
    summary += " " * 22 + "  ".join([names] * len(splits)) + "\n"
    for seed in results["seeds"]:
        mark = " *" if seed is chosen and results["ensemble"] else ""
        summary += line(name(seed) + mark, measures(seed))
    if results["ensemble"]:
        for statistic in ("mean", "sd"):
            groups = [[m[statistic] for m in results["summary"][s].values()] for s in splits]
            summary += line(statistic, groups)
        summary += line("ensemble", measures(results["ensemble"])) + "* chosen by dev FN\n"
    return "\n".join([*tables, summary])
