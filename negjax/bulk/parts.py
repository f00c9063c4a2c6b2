"""Shares an input among hosts. Each writes its own part, and the parts in order make the whole."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

from negjax import files, stored
from negjax.bulk.sources import Item, Source, characters
from negjax.errors import NegjaxError, SettingsError

_VERSION = 1


class Part:
    """One host's output, and a hidden note beside it of the job that it finished."""

    def __init__(self, output: str, host: int, num_hosts: int) -> None:
        if output in ("", files.STANDARD_STREAM):
            raise SettingsError("Each of several hosts writes a file. Give --output.")
        whole, self._host, self._count = files.expanded(output), host, num_hosts
        stem, dot, extension = whole.name.partition(".")
        self.path = whole.with_name(f"{stem}-{host:05}-of-{num_hosts:05}{dot}{extension}")
        self._note = self.path.with_name(f".{self.path.name}.json")

    def check_input(self, source: Source) -> None:
        """Refuses an input that cannot be read twice, or that the parts would become part of."""
        path = files.expanded(source.path)
        is_stream = path.exists() and not (path.is_file() or path.is_dir())
        if source.path in ("", files.STANDARD_STREAM) or is_stream:
            raise SettingsError("Several hosts can only share a file or a folder. Give --input.")
        if self.path.resolve().is_relative_to(path.resolve()):
            raise SettingsError(f"{self.path}: this is within the input. Choose another --output.")

    def share(self, source: Source) -> Iterator[Item | NegjaxError]:
        """This host's run of records, which is about as long as any other's."""
        total, before = sum(map(_size, source.items())), 0
        for record in source.items():
            if (host := before * self._count // total) > self._host:
                return
            if host == self._host:
                yield record
            before += _size(record)

    def is_finished(self, job: str) -> bool:
        """Whether this very job wrote the part, which is still as it was then."""
        try:
            note = stored.read_json(self._note, _VERSION, "job", "part")
            return (note["job"], note["part"]) == (job, files.sha256(self.path))
        except NegjaxError:
            return False

    def finish(self, job: str) -> None:
        """Notes that the part is written."""
        stored.write_json(self._note, _VERSION, {"job": job, "part": files.sha256(self.path)})


def job_digest(source: Source, model: Path, options: Iterable[object]) -> str:
    """Changes with all that decides the output: the input, the model, options and negjax."""
    inputs = {path: files.sha256(path) for path in source.paths()}
    weights = sorted(files.sha256(path) for path in model.rglob("*") if path.is_file())
    job = [inputs, weights, source.format, source.column, *options, version("negjax")]
    return hashlib.sha256(json.dumps(job).encode()).hexdigest()


def _size(record: Item | NegjaxError) -> int:
    return 1 + (0 if isinstance(record, NegjaxError) else characters(record))
