"""Shards an input across hosts.

Each host writes one part of the output. Concatenating the parts in order gives the whole output.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from negjax import files, stored
from negjax.bulk.sources import Item, Source, count_characters
from negjax.errors import NegjaxError, SettingsError
from negjax.version import VERSION

_VERSION = 1


class Part:
    """One host's output file, and a hidden marker file that records which job wrote it."""

    def __init__(self, output: str, host: int, num_hosts: int) -> None:
        if output in ("", files.STANDARD_STREAM):
            raise SettingsError("With several hosts, each one writes to a file. Give --output.")
        self.has_good_input = False  # Whether any host has a good record, once `shard` has begun.
        self._host = host
        self._num_hosts = num_hosts
        output_path = files.expanded(output)
        stem, dot, extension = output_path.name.partition(".")
        self.path = output_path.with_name(f"{stem}-{host:05}-of-{num_hosts:05}{dot}{extension}")
        self._marker_path = self.path.with_name(f".{self.path.name}.json")

    def check_input(self, source: Source) -> None:
        """Raises an error if the input cannot be read twice, or if the output lies inside it."""
        path = files.expanded(source.path)
        is_stream = path.exists() and not (path.is_file() or path.is_dir())
        if source.path in ("", files.STANDARD_STREAM) or is_stream:
            raise SettingsError("Several hosts can only share a file or a folder. Give --input.")
        if self.path.resolve().is_relative_to(path.resolve()):
            raise SettingsError(f"{self.path}: this is within the input. Choose another --output.")

    def shard(self, source: Source) -> Iterator[Item | NegjaxError]:
        """Yields this host's consecutive records. Every host gets about the same amount of text."""
        total_size = 0
        for record in source.items():
            total_size += _size(record)
            self.has_good_input |= not isinstance(record, NegjaxError)
        size_so_far = 0
        for record in source.items():
            if (host := size_so_far * self._num_hosts // total_size) > self._host:
                return
            if host == self._host:
                yield record
            size_so_far += _size(record)

    def is_finished(self, job: str) -> bool:
        """Whether the job with this digest wrote the part, and the file is unchanged since."""
        try:
            marker = stored.read_json(self._marker_path, _VERSION, "job", "part")
            return (marker["job"], marker["part"]) == (job, files.sha256(self.path))
        except NegjaxError:
            return False

    def mark_finished(self, job: str) -> None:
        """Records that the job with this digest has written the part."""
        marker = {"job": job, "part": files.sha256(self.path)}
        stored.write_json(self._marker_path, _VERSION, marker)


def job_digest(source: Source, model: Path, options: Iterable[object]) -> str:
    """Hashes all that determines the output: the input, model, options and negjax's version."""
    inputs = {path: files.sha256(path) for path in source.paths()}
    weights = sorted(files.sha256(path) for path in model.rglob("*") if path.is_file())
    reading = source.format, source.column, source.encoding, source.header, vars(source.reading)
    job = [inputs, weights, *reading, *options, VERSION]
    return hashlib.sha256(json.dumps(job).encode()).hexdigest()


def _size(record: Item | NegjaxError) -> int:
    return 1 + (0 if isinstance(record, NegjaxError) else count_characters(record))
