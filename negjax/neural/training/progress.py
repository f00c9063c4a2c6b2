"""Shows how training is going: a bar in a terminal, and lines in a log."""

import functools
import logging
import statistics
import time
from collections.abc import Sequence
from typing import Any, NoReturn

from tqdm import tqdm

_COMPILING_LOG_SECONDS = 15  # The least time between two lines about compiling.
_TRAINING_LOG_SECONDS = 60  # An epoch that is longer than this gets lines about its steps.

_log = logging.getLogger(__name__)


class Progress:
    """Reports the progress of one stage. Of several hosts, only the first shows it."""

    def __init__(self, epochs: int, steps_per_epoch: int, is_shown: bool = True) -> None:
        self._epochs = epochs
        self._steps_per_epoch = steps_per_epoch
        self._is_shown = is_shown
        self._has_announced_stop = False
        self._first_step = self._steps = 0
        self._started_at = time.monotonic()
        self._logged_at: float | None = None

    @functools.cached_property
    def _bar(self) -> "tqdm[NoReturn]":
        return tqdm(
            desc="compiling",
            initial=self._steps,
            total=self._epochs * self._steps_per_epoch,
            bar_format="{desc} |{bar}| {elapsed}, {remaining} left",
            smoothing=min(1 / self._steps_per_epoch, 0.3),
            dynamic_ncols=True,
            disable=None if self._is_shown else True,  # With None, only a terminal gets the bar.
        )

    def skip(self, epochs: int) -> None:
        """Notes that so many epochs were trained earlier."""
        self._first_step = self._steps = epochs * self._steps_per_epoch

    def close(self) -> None:
        """Ends the bar, if there is one."""
        if "_bar" in vars(self):
            self._bar.close()

    def compiling(self, done: int, total: int) -> None:
        """Shows how many of the programs have been compiled."""
        if not self._bar.disable:
            self._bar.set_description_str(f"compiling {done}/{total}")
        elif self._logged_at is None:
            self._write(f"Compiling {total} programs, most of them for one batch shape each.")
        elif self._is_due(_COMPILING_LOG_SECONDS):
            self._write(f"Compiled {done} of {total}.")

    def start_training(self) -> None:
        """Shows that compiling is over."""
        status = f"epoch {self._steps // self._steps_per_epoch + 1}/{self._epochs}"
        if self._bar.disable:
            seconds = time.monotonic() - self._started_at
            self._write(f"Compiled in {seconds:.0f} s. Training {status}.")
        else:
            self._bar.set_description_str(status)
            self._bar.unpause()  # The time left is then estimated from steps alone.
        self._started_at = time.monotonic()

    def step(self, is_stopping: bool = False) -> None:
        """Counts one step, and logs it if no line has been logged for a minute."""
        if is_stopping and not self._has_announced_stop:
            self._write("Stopping at the next checkpoint. Press Ctrl-C to stop without it.")
            self._has_announced_stop = True
        epochs_done, steps_done = divmod(self._steps, self._steps_per_epoch)
        self._steps += 1
        self._bar.update()
        if self._bar.disable and self._is_due(_TRAINING_LOG_SECONDS):
            self._write(
                f"epoch {epochs_done + 1}/{self._epochs}, "
                f"step {steps_done + 1}/{self._steps_per_epoch}, {self._time_left()}"
            )

    def finish_epoch(
        self, lines: Sequence[dict[str, Any]], main_measure: str, selected_by: str, best: float
    ) -> None:
        """Shows the means over an epoch's lines of `metrics.jsonl`, one for each seed.

        `best` is the mean of the seeds' best scores so far, by the measure `selected_by`. It is
        shown beside that measure.
        """
        figures = []
        for name in ("arcs", main_measure):
            if name in (lines[0]["dev"] or ()):
                mean = statistics.fmean(line["dev"][name] for line in lines)
                so_far = f" (best {best:.1f})" if name == selected_by else ""
                figures.append(f"dev {name} {mean:.1f}{so_far}")
        if not figures:
            figures.append(f"best dev {selected_by} {best:.1f}")
        status = f"epoch {lines[0]['epoch']}/{self._epochs}, "
        status += f"means of {len(lines)} seeds: " if len(lines) > 1 else ""
        status += ", ".join(figures)
        if self._bar.disable:
            loss = statistics.fmean(line["loss"] for line in lines)
            self._write(f"{status}, loss {loss:.5f}, {self._time_left()}")
        else:
            self._bar.set_description_str(status)

    def _time_left(self) -> str:
        steps_taken = max(self._steps - self._first_step, 1)
        seconds_per_step = (time.monotonic() - self._started_at) / steps_taken
        steps_left = self._epochs * self._steps_per_epoch - self._steps
        return f"{tqdm.format_interval(seconds_per_step * steps_left)} left"

    def _is_due(self, seconds: float) -> bool:
        return self._logged_at is None or time.monotonic() - self._logged_at >= seconds

    def _write(self, line: str) -> None:
        if self._is_shown:
            _log.info("%s", line)
        self._logged_at = time.monotonic()
