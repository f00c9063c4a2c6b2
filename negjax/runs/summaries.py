"""The scores that `train` and `sweep` print."""

from collections.abc import Iterable, Mapping

from negjax.runs.results import NEGATION, Results, Seed, chosen_seed, cue_setting, split_name
from negjax.views.markup import printable
from negjax.views.tables import official_table

_ADAPTATION_TITLES = {"dev": "Your development set", "general": "General text"}


def sweep_line(name: str, results: Results) -> str:
    """Formats a run's main measure on each split: its mean and deviation over the seeds."""
    line, measure = f"{name:46}", results["main_measure"]
    for split, summary in results["summary"].items():
        mean, sd = summary[measure].values()
        line += f"  {split} {measure} {mean:5.2f}" + ("" if sd is None else f" sd {sd:4.2f}")
    return line + "\n"


def ranking_table(runs: Mapping[str, Results]) -> str:
    """Ranks runs by their mean development score. Test scores must not decide, and are left out."""
    scores = {name: x["summary"]["dev"][x["main_measure"]] for name, x in runs.items()}
    heading = f"  dev {next(iter(runs.values()))['main_measure']}".rjust(9)
    lines = [f"rank{heading}{'sd':>7}  run"]
    for rank, name in enumerate(sorted(scores, key=lambda x: -scores[x]["mean"]), start=1):
        sd = "" if scores[name]["sd"] is None else f"{scores[name]['sd']:.2f}"
        lines.append(f"{rank:4}{scores[name]['mean']:{len(heading)}.2f}{sd:>7}  {name}")
    return "\n".join(lines) + "\n"


def run_tables(results: Results) -> str:
    """Formats a run's results: the chosen seed's official tables, and then a line for each seed."""
    measure, chosen = results["main_measure"], chosen_seed(results)
    data = " and ".join(split_name(results, split) for split in results["summary"])
    cues = f", with {cue_setting(results)} cues" if cue_setting(results) else ""
    lines = [printable(f"Scores on {data}{cues}")]
    for split in results["summary"] if results["task"] == NEGATION else ():
        lines += [f"{split}: {_name(chosen, results)}", official_table(chosen[split])]
    lines += _seed_table(results)
    for seed in results.get("diverged", ()):
        lines += [f"Seed {seed['seed']} diverged in epoch {seed['epoch']}."]
    if folds := results.get("fold_scores"):
        scores = ", ".join(f"{fold[measure]['mean']:.2f}" for fold in folds)
        lines += [
            f"The test scores pool the {len(folds)} held-out folds, whose {measure} is {scores}."
        ]
    if adaptation := results.get("adaptation"):
        lines += ["", f"{measure:22}{'before':>8}{'after':>8}"]
        for split, before in adaptation["before"].items():
            after = adaptation["after"][split]
            lines += [f"{_ADAPTATION_TITLES[split]:22}{before:8.2f}{after:8.2f}"]
    return "\n".join(lines) + "\n"


def _name(seed: Seed, results: Results) -> str:
    if seed["seed"] is None:
        return results["system"]
    return f"seed {seed['seed']}" + (f", epoch {seed['epoch']}" if seed["epoch"] else "")


def _seed_table(results: Results) -> list[str]:
    summary = results["summary"]
    widths = {name: max(len(name) + 2, 7) for name in summary["dev"]}

    def figures(measures: Mapping[str, float]) -> str:
        return "".join(f"{measures[name]:{width}.2f}" for name, width in widths.items())

    def line(title: str, by_split: Iterable[Mapping[str, float]]) -> str:
        return f"{title:22}" + "  ".join(map(figures, by_split))

    names = "".join(name.rjust(width) for name, width in widths.items())
    lines = [" " * 22 + "  ".join(split.rjust(len(names)) for split in summary)]
    lines += [" " * 22 + "  ".join([names] * len(summary))]
    ensemble = results["ensemble"]
    for seed in results["seeds"]:
        mark = " *" if ensemble and seed is chosen_seed(results) else ""
        lines += [line(_name(seed, results) + mark, (seed[x]["measures"] for x in summary))]
    if ensemble:
        for statistic in ("mean", "sd"):
            by_split = ({name: x[name][statistic] for name in widths} for x in summary.values())
            lines += [line(statistic, by_split)]
        lines += [line("ensemble", (ensemble[split]["measures"] for split in summary))]
        lines += [f"* chosen by dev {results['main_measure']}"]
    return lines
