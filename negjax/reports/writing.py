"""Writes a report's files."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from negjax import files, stored, upgrade
from negjax.errors import NegjaxError, SettingsError
from negjax.models import own_files
from negjax.progress import progress_bar
from negjax.reports.curves import axis_panels, learning_curves
from negjax.reports.errors import page_of, page_of_best
from negjax.reports.matrix import find_evaluations, matrix_tables
from negjax.reports.names import names_of
from negjax.reports.published import published_beside
from negjax.reports.significance import compare_all
from negjax.reports.systems import SPLITS, find_runs, pool, read_run
from negjax.reports.tables import CUES, Tables
from negjax.views import figures, table_formats
from negjax.views.boxplots import Box, box_plots
from negjax.views.latex import latex
from negjax.views.line_plots import line_plots

_LISTING = ".negjax-report.json"
_LISTING_VERSION = 2


def write_report(
    paths: Sequence[files.PathLike],
    output_dir: files.PathLike,
    names: Mapping[files.PathLike, str],
    errors_of: Sequence[files.PathLike],
    errors_split: str,
    samples: int,
    seed: int,
) -> list[Path]:
    """Writes a report on the runs under `paths`, and returns the files that it wrote.

    All the contents are built before the first file is written, so bad input writes nothing.
    """
    if errors_split not in SPLITS:
        raise SettingsError(f"--errors_split is {errors_split!r}. Choose dev or test.")
    evaluations = find_evaluations(paths)
    runs = find_runs(paths, may_lack=lambda path: bool(find_evaluations([path])))
    chosen = list(map(read_run, errors_of))
    page = page_of(chosen, errors_split) if chosen else page_of_best(runs, errors_split)
    systems = pool(runs)
    published = published_beside(system.place for system in systems)
    row_names = names_of(systems, names)
    tables = Tables(systems, row_names, published, *compare_all(systems, samples, seed))
    summary_tables = tables.summary_tables(samples, seed) + matrix_tables(evaluations)
    contents: dict[str, str | bytes | None] = {
        "tables.md": table_formats.markdown("Results", summary_tables),
        "tables.tex": latex(summary_tables),
        "scores.csv": table_formats.spreadsheet(tables.scores_table()),
        "errors.html": page,
    }
    plots: dict[str, tuple[Callable[..., dict[str, bytes]], Sequence[object]]] = {}
    for cues in CUES:
        title = f"Evaluation FN with {cues} cues"
        plots[f"{cues}_cues"] = partial(box_plots, title), _boxes(tables, cues)
    plots["learning_curves"] = line_plots, learning_curves(tables)
    plots["grid"] = line_plots, axis_panels(runs)
    for name, (draw, data) in progress_bar("figures", plots.items()):
        drawn = draw(data) if data else {}
        contents |= {f"{name}.{suffix}": drawn.get(suffix) for suffix in figures.FORMATS}
    return _replace_report(files.expanded(output_dir), contents)


def _replace_report(folder: Path, contents: Mapping[str, str | bytes | None]) -> list[Path]:
    """Writes the files that have contents, and removes the rest if an earlier report wrote them.

    A hidden file lists the hashes of a report's files, so that no other file is ever replaced.
    """
    new = {name: x.encode() if isinstance(x, str) else x for name, x in contents.items() if x}
    existing = {
        name: files.sha256(folder / name) for name in contents if stored.exists(folder / name)
    }
    listed: list[str] = []
    if stored.exists(folder / _LISTING):
        listed = stored.read_json(folder / _LISTING, _LISTING_VERSION, "sha256")["sha256"]
    elif upgrade.is_report(folder):
        listed = [digest for name, digest in existing.items() if name in new]
    own = {name: digest for name, digest in existing.items() if digest in listed}
    if foreign := new.keys() & existing.keys() - own.keys():
        raise NegjaxError(
            f"{folder / min(foreign)}: the report would replace this, and it is not from one, or "
            "has been changed since. Move it, or choose another --output_dir."
        )
    # The earlier files stay listed, in case writing is cut short.
    hashes = {*own.values(), *(hashlib.sha256(content).hexdigest() for content in new.values())}
    stored.write_json(folder / _LISTING, _LISTING_VERSION, {"sha256": sorted(hashes)})
    for name, content in new.items():
        with files.atomic_write(folder / name) as stream:
            stream.write(content)
    own_files.remove((folder / name for name in own.keys() - new.keys()), folder)
    return [folder / name for name in new]


def _boxes(tables: Tables, cues: str) -> list[Box]:
    published_fn = {row.place: row.scores.get(("test", "FN")) for row in tables.published}
    boxes = []
    for system in tables.systems:
        place = system.place
        if place.cues == cues and (scores := system.scores("test", "FN")):
            boxes.append(Box(place.data, tables.names[system], scores, published_fn.get(place)))
    return boxes
