"""Shows how training is going: a bar in a terminal, and lines in a log."""

import logging
import statistics
import time
from collections.abc import Sequence
from typing import Any, Self

from tqdm import tqdm

_COMPILING_LOG_SECONDS = 15  # The least time between two lines about compiling.

_log = logging.getLogger(__name__)


class Progress:
    """Reports the progress of one stage. The scores of an epoch are averaged over the seeds."""

    def __init__(self, done: int, epochs: int, steps_per_epoch: int) -> None:
        self._epochs_done = done
        self._epochs = epochs
        self._times = [time.monotonic()]
        self._logged_at: float | None = None
        self._bar = tqdm(
            desc="compiling",
            initial=done * steps_per_epoch,
            total=epochs * steps_per_epoch,
            bar_format="{desc} |{bar}| {elapsed}, {remaining} left",
            smoothing=min(1 / steps_per_epoch, 0.3),
            dynamic_ncols=True,
            disable=None,  # The bar is shown only if standard error is a terminal.
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def compiling(self, done: int, total: int) -> None:
        """Shows how many of the programs have been compiled."""
        now = time.monotonic()
        if not self._bar.disable:
            self._bar.set_description_str(f"compiling {done}/{total}")
        elif self._logged_at is None:
            _log.info("Compiling %d programs, most of them for one batch shape each.", total)
            self._logged_at = now
        elif now - self._logged_at >= _COMPILING_LOG_SECONDS:
            _log.info("Compiled %d of %d.", done, total)
            self._logged_at = now

    def start_training(self) -> None:
        """Shows that compiling is over."""
        status = f"epoch {self._epochs_done + 1}/{self._epochs}"
        if self._bar.disable:
            _log.info("Compiled in %.0f s. Training %s.", time.monotonic() - self._times[0], status)
        else:
            self._bar.set_description_str(status)
            self._bar.unpause()  # The time left is then estimated from steps alone.
        self._times = [time.monotonic()]

    def step(self) -> None:
        """Counts one step."""
        self._bar.update()

    def finish_epoch(
        self, lines: Sequence[dict[str, Any]], main_measure: str, best_score: float
    ) -> None:
        """Shows an epoch's lines of `metrics.jsonl`, and the score of the best weights so far."""
        epoch = lines[0]["epoch"]
        scores = ""
        for name in ("arcs", main_measure):
            if name in (lines[0]["dev"] or ()):
                scores += f"{name} {statistics.fmean(x['dev'][name] for x in lines):.1f} "
        status = f"epoch {epoch}/{self._epochs}, dev {scores}(best {best_score:.1f})"
        self._times.append(time.monotonic())
        if not self._bar.disable:
            self._bar.set_description_str(status)
            return
        status += f", loss {statistics.fmean(line['loss'] for line in lines):.5f}"
        if timed_epochs := len(self._times) - 2:  # The first epoch says little about the rest.
            seconds_left = (
                (self._times[-1] - self._times[1]) / timed_epochs * (self._epochs - epoch)
            )
            status += f", {tqdm.format_interval(seconds_left)} left"
        _log.info(status)
