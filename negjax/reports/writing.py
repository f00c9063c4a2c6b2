"""Writes a report's files."""

import logging
from collections.abc import Sequence
from pathlib import Path

from negjax import datasets, files, formats
from negjax.config import Settings
from negjax.errors import NegjaxError, SettingsError
from negjax.reports.published import published_beside
from negjax.reports.significance import compare_all
from negjax.reports.systems import SPLITS, Run, find_runs, pool, read_run
from negjax.reports.tables import CUES, Tables
from negjax.views import documents
from negjax.views.boxplots import Box, box_plots
from negjax.views.error_page import error_page

_PAGE = "errors.html"
_FIGURES = ("png", "pdf")

_log = logging.getLogger(__name__)


def write_report(
    paths: Sequence[files.PathLike],
    output_dir: files.PathLike,
    errors_of: files.PathLike | None,
    errors_split: str,
    samples: int,
    seed: int,
) -> list[Path]:
    """Writes all or nothing, and returns the files."""
    if errors_split not in SPLITS:
        raise SettingsError(f"--errors_split is {errors_split!r}. Choose dev or test.")
    runs = find_runs(paths)
    page = _page(read_run(errors_of), errors_split) if errors_of else _best_page(runs, errors_split)
    systems = pool(runs)
    published = published_beside(system.place for system in systems)
    tables = Tables(systems, published, compare_all(systems, samples, seed))
    readable = tables.for_reading(samples, seed)
    contents: dict[str, str | bytes | None] = {
        "tables.md": documents.markdown("Results", readable),
        "tables.tex": documents.latex(readable),
        "scores.csv": documents.spreadsheet(tables.for_computing()),
        _PAGE: page,
    }
    for cues in CUES:
        boxes = _boxes(tables, cues)
        for kind in _FIGURES:
            title = f"Evaluation FN with {cues} cues"
            contents[f"{cues}_cues.{kind}"] = box_plots(title, boxes, kind) if boxes else None

    folder = files.expanded(output_dir)
    for name, content in contents.items():
        if content is not None:
            with files.replacing(folder / name) as stream:
                stream.write(content.encode() if isinstance(content, str) else content)
        elif (folder / name).exists():
            _log.warning("%s is from an earlier report, and not about these runs.", folder / name)
    return [folder / name for name, content in contents.items() if content is not None]


def _boxes(tables: Tables, cues: str) -> list[Box]:
    theirs = {row.place: row.scores.get(("test", "FN")) for row in tables.published}
    return [
        Box(s.place.data, f"{s.place.system}\n{tables.recipe_of(s)}", scores, theirs.get(s.place))
        for s in tables.systems
        if s.place.cues == cues and (scores := s.scores("test", "FN"))
    ]


def _best_page(runs: Sequence[Run], split: str) -> str | None:
    """The page of the run that is best on dev, of those that have their predictions."""
    candidates = [run for run in runs if (run.folder / f"{split}.starsem").exists()]
    if not candidates:
        _log.info("No run has its %s.starsem, so there is no error analysis.", split)
        return None
    try:
        return _page(max(candidates, key=lambda run: pool([run])[0].dev_fn), split)
    except NegjaxError as error:
        _log.warning("There is no error analysis. %s", error)
        return None


def _page(run: Run, split: str) -> str:
    predictions = formats.read(run.folder / f"{split}.starsem")
    data = datasets.load(Settings.of(**run.results["settings"]).data)
    if data.fingerprints().get(split) != run.results["fingerprints"].get(split):
        raise NegjaxError(
            f"{run.folder}: its {split} data ({data.source}) has changed since it trained. Restore "
            "that data."
        )
    return error_page(f"{run.folder.as_posix()}, {split}", data.splits[split], predictions)
