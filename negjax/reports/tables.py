"""Tables 2 and 3 of Kurtz et al. (2020) for any runs, and the tables that explain them."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from negjax.reports.published import REPLICATED_PAPER, Published
from negjax.reports.significance import Comparison, Omission
from negjax.reports.systems import SPLITS, TWO_PASS, Place, System, grouped, score_of
from negjax.runs.results import NEGATION
from negjax.scoring.bootstrap import Difference
from negjax.scoring.report import LEVEL, MEASURES
from negjax.views.table_formats import Table
from negjax.views.tables import p_value

CUES = ("gold", "predicted")
_SPLIT_NAMES = {"dev": "Dev", "test": "Eval"}
_LEGEND = (
    "F1 by the official scorer, of the seed with the best development FN. FN B is the strict FN. "
    "The last column is our evaluation FN less the published one. A score marked * is better than "
    f"the one marked ° in its column, at p < {LEVEL}. What was not run is empty."
)


def _measures(cues: str) -> list[str]:
    return [name for name in MEASURES if name != "CUE" or cues != "gold"]


@dataclass
class Tables:
    """Builds a report's tables from our systems, the published rows and the significance tests."""

    systems: Sequence[System]
    names: Mapping[System, str]
    published: Sequence[Published]
    comparisons: Sequence[Comparison]
    omissions: Sequence[Omission]

    def __post_init__(self) -> None:
        self.systems = sorted(self.systems, key=lambda s: (s.place.paper_order(), s.recipe))

    def summary_tables(self, samples: int, seed: int) -> list[Table]:
        """Returns the tables for Markdown and LaTeX, omitting those that have no rows."""
        tables = []
        for cues in CUES:
            if systems := [system for system in self.systems if system.place.cues == cues]:
                several = [system for system in systems if len(system.seeds) > 1]
                title = f"{cues.title()} cues, over seeds"
                tables.append(self._chosen_seed_table(cues, systems))
                tables.append(self._mean_table(title, several, _measures(cues)))
        by_task = grouped(self.systems, lambda system: system.runs[0].results["task"])
        for task, systems in by_task.items():
            if task != NEGATION:
                tables.append(self._mean_table(f"The {task} task", systems, systems[0].measures))
        tables += [
            *(self._ensemble_table(task, systems) for task, systems in by_task.items()),
            self._two_pass_table(),
            self._significance_table(samples, seed),
            self._omission_table(),
            self._recipe_table(),
            self._run_table(),
        ]
        return [table for table in tables if table.rows]

    def scores_table(self) -> Table:
        """Returns the table for `scores.csv`, in long format: one row for each score."""
        rows: list[Sequence[str | float]] = []
        for system in self.systems:
            for split, measure in ((s, m) for s in SPLITS for m in system.measures):
                if scores := system.scores(split, measure):
                    sd = round(statistics.stdev(scores), 4) if len(scores) > 1 else ""
                    chosen = score_of(system.chosen[split], measure)
                    figures = chosen, round(statistics.fmean(scores), 4), sd
                    names = *system.place, "negjax", system.recipe, len(scores), split, measure
                    data = (system.fingerprint(split) or "")[:6]
                    mark = self._mark(system, split, measure)
                    rows.append([*names, *figures, mark, data, self.names[system]])
        for row in self.published:
            for key, score in row.scores.items():
                chosen_and_mean = ("", score) if row.seeds == "mean" else (score, "")
                labels = *row.place, row.source, "", row.seeds, *key
                rows.append([*labels, *chosen_and_mean, "", "", "", ""])
        heading = "cues data system source recipe seeds split measure chosen mean sd mark"
        return Table("Scores", "", [*heading.split(), "fingerprint", "name"], rows)

    def _mark(self, system: System, split: str, measure: str) -> str:
        return "".join(test.mark(system, split, measure) for test in self.comparisons)

    def _chosen_seed_table(self, cues: str, systems: Sequence[System]) -> Table:
        """The scores of each system's chosen seed, above the published ones for that system."""
        columns = [(split, m) for split in SPLITS for m in _measures(cues)] + [("test", "FN B")]
        published = {row.place: row for row in self.published if row.place.cues == cues}
        rows = []
        for place in sorted({s.place for s in systems} | set(published), key=Place.paper_order):
            paper = published.get(place)
            ours = [s for s in systems if s.place == place]
            rows += [[place.data, *self._chosen_cells(s, columns, paper)] for s in ours]
            if paper:
                if not ours and paper.source == REPLICATED_PAPER:
                    rows.append([*place[1:], "negjax", *[""] * (len(columns) + 2)])
                cells = [f"{paper.scores[c]:.2f}" if c in paper.scores else "" for c in columns]
                rows.append([*place[1:], paper.source, paper.seeds, *cells, ""])
        heading = ["Data", "System", "Source", "Seeds", *_headings(columns), "FN gain"]
        return Table(f"{cues.title()} cues", _LEGEND, heading, rows, labels=3, grouped_by=2)

    def _chosen_cells(
        self, system: System, columns: Sequence[tuple[str, str]], paper: Published | None
    ) -> Iterator[str]:
        chosen = system.chosen
        yield from (self.names[system], "negjax")
        yield str(len(system.seeds)) if chosen["seed"] is not None else ""
        for split, measure in columns:
            mark = self._mark(system, split, measure)
            yield f"{score_of(chosen[split], measure):.2f}{mark}" if split in chosen else ""
        published_fn = paper.scores.get(("test", "FN")) if paper and "test" in chosen else None
        if paper and published_fn:
            mean = statistics.fmean(system.scores("test", "FN"))
            our_fn = mean if paper.seeds == "mean" else score_of(chosen["test"], "FN")
        yield f"{our_fn - published_fn:+.2f}" if published_fn else ""

    def _mean_table(self, title: str, systems: Sequence[System], measures: list[str]) -> Table:
        columns = [(split, measure) for split in SPLITS for measure in measures]
        rows = [
            [system.place.data, self.names[system], str(len(system.seeds))]
            + [_mean_and_sd(system.scores(*column)) for column in columns]
            for system in systems
        ]
        heading = ["Data", "System", "Seeds", *_headings(columns)]
        note = "The mean and sample standard deviation, for systems with several seeds."
        return Table(title, note, heading, rows, labels=2, grouped_by=2)

    def _ensemble_table(self, task: str, systems: Sequence[System]) -> Table:
        """Has a row for each run of a task that has several seeds."""
        columns = [(split, measure) for split in SPLITS for measure in systems[0].measures]
        rows = []
        for system in systems:
            cues, data, _ = system.place
            name = f"{self.names[system]}, {cues} cues" if cues else self.names[system]
            for run in system.runs:
                if own := run.results["ensemble"]:
                    cells = [f"{score_of(own[x], y):.2f}" if x in own else "" for x, y in columns]
                    rows.append([data, name, str(len(run.results["seeds"])), *cells])
        note = (
            "An ensemble averages the seeds of one run. For that of seeds that were trained apart, "
            "make one run of them with negjax merge."
        )
        heading = ["Data", "System", "Seeds", *_headings(columns)]
        title = "Ensembles" if task == NEGATION else f"Ensembles for the {task} task"
        return Table(title, note, heading, rows, labels=2, grouped_by=2)

    def _two_pass_table(self) -> Table:
        columns = [("dev", "FN"), *(("test", measure) for measure in (*MEASURES, "FN B"))]

        def cells(*results: dict[str, Any]) -> Iterator[str]:
            """Yields each column's mean over the results of some seeds, or of an ensemble."""
            for split, measure in columns:
                scores = [score_of(result[split], measure) for result in results if split in result]
                yield f"{statistics.fmean(scores):.2f}" if scores else ""
            dev_scores = [result["dev"] for result in results]
            aucs = [dev["confidence"]["auc"] for dev in dev_scores if "confidence" in dev]
            yield f"{statistics.fmean(aucs):.1f}" if aucs else ""

        rows = []
        for system in (s for s in self.systems if s.is_a(TWO_PASS)):
            groups = [(f"seed {seed['seed']}", [seed]) for seed in system.seeds]
            groups += [("mean", list(system.seeds))] * (len(groups) > 1)
            ensembles = filter(None, (run.results["ensemble"] for run in system.runs))
            groups += [("ensemble", [ensemble]) for ensemble in ensembles]
            cues, data, _ = system.place
            title = f"{self.names[system].removeprefix(f'{TWO_PASS}, ')}, {cues} cues"
            rows += [[data, title, label, *cells(*results)] for label, results in groups]
        note = (
            "An ensemble is of the seeds of one run. AUC is how often a right answer has a higher "
            "confidence than a wrong one, where 50 is chance."
        )
        heading = ["Data", "System", "Of", *_headings(columns), "Dev AUC"]
        return Table("Two-pass parsers", note, heading, rows, labels=3, grouped_by=2)

    def _significance_table(self, samples: int, seed: int) -> Table:
        def cell(d: Difference) -> str:
            p = p_value(min(d.p, d.p_second), samples)
            return f"{d.first - d.second:+.2f} ({d.low:+.1f} to {d.high:+.1f}), p {p}"

        rows = []
        for test in self.comparisons:
            cues, data, _ = test.first.place
            pair = f"{self.names[test.first]} less {self.names[test.second]}"
            cells = [cell(test.differences[m]) if m in _measures(cues) else "" for m in MEASURES]
            rows.append([data, cues, pair, _SPLIT_NAMES[test.split], *cells])
        note = (
            f"The paired bootstrap over sentences, {samples:,} resamples from seed {seed}: the "
            "difference, its 95% interval, and the one-sided p of whichever system is ahead. It "
            "says nothing of other seeds, and on dev it flatters a system that was chosen there."
        )
        heading = ["Data", "Cues", "Systems", "Split", *MEASURES]
        return Table("Significance", note, heading, rows, labels=4, grouped_by=3)

    def _omission_table(self) -> Table:
        rows = [[x.place.data, x.place.cues, x.test, x.reason] for x in self.omissions]
        note = "These significance tests could not be made. To test any two runs, use compare."
        return Table("Tests left out", note, ["Data", "Cues", "Test", "Reason"], rows, labels=4)

    def _recipe_table(self) -> Table:
        systems = [system for system in self.systems if system.recipe]
        rows = [[x.place.data, x.place.cues, self.names[x], x.recipe] for x in systems]
        note = (
            "All the flags that differ from a system's defaults, of which its name may have only "
            "some. The graph parser's defaults are the paper's."
        )
        heading = ["Data", "Cues", "System", "Flags"]
        return Table("Recipes", note, heading, rows, labels=4, grouped_by=1)

    def _run_table(self) -> Table:
        rows = []
        for run in sorted((r for s in self.systems for r in s.runs), key=lambda r: r.folder):
            machine = run.results["environment"]
            hardware = f"{machine['processor']}, cores: {machine['cores']}"
            hardware = ", ".join(filter(None, [hardware, machine.get("devices")]))
            seeds = ", ".join(str(x["seed"]) for x in run.results["seeds"] if x["seed"] is not None)
            rows.append([run.folder.as_posix(), seeds, hardware, run.vectors, f"{run.seconds:,}"])
        note = "Seconds that each run took to train all its seeds, on a machine that may be shared."
        heading = ["Folder", "Seeds", "Hardware", "Vectors", "Seconds"]
        return Table("Runs", note, heading, rows, labels=4)


def _headings(columns: Sequence[tuple[str, str]]) -> list[str]:
    return [f"{_SPLIT_NAMES[split]} {measure}" for split, measure in columns]


def _mean_and_sd(scores: Sequence[float]) -> str:
    sd = f" ± {statistics.stdev(scores):.2f}" if len(scores) > 1 else ""
    return f"{statistics.fmean(scores):.2f}{sd}" if scores else ""
