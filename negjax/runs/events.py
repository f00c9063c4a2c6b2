"""Writes a run's metrics as TensorBoard event files, without TensorFlow."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from negjax import stored

FOLDER = "tensorboard"
PATTERN = "events.out.tfevents.*.negjax"  # Other programs' event files are left alone.


class EventFiles:
    """One stage's event files. Each seed has a subfolder, which TensorBoard shows as a run."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._writers: dict[int, Any] = {}
        self._num_written = 0

    def write(self, history: Sequence[Mapping[str, Any]]) -> None:
        """Appends those of the stage's lines of `metrics.jsonl` that are new.

        The first call replaces any earlier files, which may have epochs that were never saved.
        """
        from tensorboardX.proto.event_pb2 import Event

        with stored.writing(self._folder):
            for line in history[self._num_written :]:
                event = Event(wall_time=time.time(), step=line["epoch"])
                event.summary.value.add(tag="train/loss", simple_value=line["loss"])
                for name, score in (line["dev"] or {}).items():
                    event.summary.value.add(tag=f"dev/{name}", simple_value=score)
                self._writer(line["seed"]).write(event.SerializeToString())
            self._num_written = len(history)
            for writer in self._writers.values():
                writer.flush()

    def close(self) -> None:
        """Closes the files."""
        for writer in self._writers.values():
            writer.close()

    def _writer(self, seed: int) -> Any:
        from tensorboardX import RecordWriter
        from tensorboardX.proto.event_pb2 import Event

        if seed not in self._writers:
            folder = self._folder / f"seed-{seed}"
            folder.mkdir(parents=True, exist_ok=True)
            for earlier in folder.glob(PATTERN):
                earlier.unlink()
            writer = RecordWriter(str(folder / PATTERN.replace("*", str(time.time_ns()))))
            header = Event(wall_time=time.time(), file_version="brain.Event:2")
            writer.write(header.SerializeToString())
            self._writers[seed] = writer
        return self._writers[seed]
