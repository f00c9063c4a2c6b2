"""Finds the files of a corpus that has a file, or a pair of files, for each document."""

import functools
import logging
from pathlib import Path

from negjax import files
from negjax.annotation.sentence import Sentence
from negjax.config import ReadingSettings
from negjax.errors import FormatError
from negjax.formats import brat

_BRAT_SETTINGS = ("annotation.conf", "visual.conf", "kb_shortcuts.conf", brat.TOOLS_FILE)

_log = logging.getLogger(__name__)


def documents_in(folder: Path, extension: str) -> dict[str, Path]:
    """The visible files with an extension, at any depth, by their sorted paths without it."""
    paths = (x for x in files.visible_files(folder) if x.suffix.lower() == f".{extension}")
    by_name = {path.with_suffix("").as_posix(): folder / path for path in paths}
    return dict(sorted(by_name.items()))


def is_brat(path: files.PathLike) -> bool:
    """Whether a path is an `.ann` file, or a folder that holds one."""
    location = files.expanded(path)
    if location.is_dir():
        return bool(documents_in(location, brat.EXTENSION))
    return location.suffix.lower() == f".{brat.EXTENSION}"


def is_brat_document(path: files.PathLike) -> bool:
    """Whether a path is an `.ann` file, or the text beside one."""
    location = files.expanded(path)
    has_annotations = location.suffix == ".txt" and location.with_suffix(".ann").exists()
    return has_annotations or is_brat(location)


def is_brat_annotation(name: str) -> bool:
    """Whether a file holds BRAT's annotation or settings, which are never text to be resolved."""
    return Path(name).suffix.lower() == f".{brat.EXTENSION}" or Path(name).name in _BRAT_SETTINGS


def files_of(path: files.PathLike) -> list[Path]:
    """The files that an input consists of. Those of a BRAT document belong together."""
    location = files.expanded(path)
    if location.is_dir():
        return [location / relative for relative in files.visible_files(location)]
    annotations = location.parent / f"{location.stem}.{brat.EXTENSION}"
    if not is_brat_document(location):
        return [location]
    others = annotations, location.with_suffix(".txt"), location.parent / brat.TOOLS_FILE
    return [location, *others]


def read_brat(
    path: files.PathLike, settings: ReadingSettings, encoding: str, warn: bool = True
) -> list[Sentence]:
    """Reads a folder of BRAT standoff, or the one document whose `.ann` or `.txt` file is given.

    A text without an `.ann` file is left out. With `warn`, that is logged.
    """
    location = files.expanded(path)
    if location.is_dir():
        folder, annotations = location, documents_in(location, brat.EXTENSION)
        if warn and (unannotated := documents_in(location, "txt").keys() - annotations.keys()):
            _log.warning(
                "%s: %d text(s), such as %s.txt, have no .ann file, and are left out. If a text "
                "has no negation, give it an empty .ann file.",
                path,
                len(unannotated),
                min(unannotated),
            )
    else:
        file = location.with_suffix(f".{brat.EXTENSION}") if location.suffix == ".txt" else location
        folder, annotations = location.parent, {location.stem: file}

    @functools.cache
    def is_tokenised(subfolder: Path) -> bool:
        """As in BRAT, the nearest `tools.conf` applies, up to that of the corpus's own folder."""
        if subfolder == folder or (subfolder / brat.TOOLS_FILE).is_file():
            return settings.brat_tokenised or brat.declares_tokenised(subfolder)
        return is_tokenised(subfolder.parent)

    documents = [
        brat.DocumentFiles(name, file, file.with_suffix(".txt"), is_tokenised(file.parent))
        for name, file in annotations.items()
    ]
    if not (sentences := brat.read(documents, str(path), settings, encoding)):
        raise FormatError(
            f"{path}: holds no sentences in BRAT standoff, which has an .ann file beside each .txt "
            "file. Check the path."
        )
    return sentences
