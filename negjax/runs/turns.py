"""Trains a run's seeds in turns, if they do not fit the device together or some are there already.

Each turn is an ordinary run in a subfolder, which resumes like any other. Once all have finished,
they are merged into the run that was asked for, and removed.
"""

import gc
import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from negjax.config import HardwareSettings
from negjax.errors import DeviceMemoryError, DivergenceError, NegjaxError, SettingsError
from negjax.runs import inputs
from negjax.runs.beginning import check_no_other_replacement
from negjax.runs.folder import TURNS, RunFolder
from negjax.runs.merging import is_merged_into, merge_turns
from negjax.runs.request import adds_seeds, as_recorded, has_settings, seeds_of
from negjax.runs.results import Results
from negjax.runs.run import how_to_resume, load_data, train_runs
from negjax.runs.settings import Settings

_log = logging.getLogger(__name__)


def train_seeds(
    runs: Mapping[Path, Settings], hardware: HardwareSettings, overwrite: bool, extend: bool
) -> dict[Path, Results | NegjaxError]:
    """Does what `train_runs` does, but in turns for each run that needs them."""
    outcomes: dict[Path, Results | NegjaxError] = {}
    for path, settings in runs.items():
        turns = _Turns(RunFolder(path), settings, hardware, overwrite, extend)
        try:
            if turns.are_needed():
                outcomes[path] = turns.train(hardware.seeds_per_turn or settings.training.num_seeds)
            elif len(runs) == 1:
                return turns.train_together_if_they_fit()
        except NegjaxError as error:
            if len(runs) == 1:
                raise
            outcomes[path] = error
    if rest := {path: settings for path, settings in runs.items() if path not in outcomes}:
        try:
            outcomes |= train_runs(rest, hardware, overwrite, extend)
        except NegjaxError as error:
            outcomes |= dict.fromkeys(rest, error)
    return outcomes


@dataclass
class _Turns:
    """The turns of one run, with the arguments of the command that asks for it."""

    folder: RunFolder
    settings: Settings
    hardware: HardwareSettings
    overwrite: bool
    extend: bool

    def are_needed(self) -> bool:
        """Whether seeds are to be added, turns have begun, or the flags ask for turns."""
        folder, settings = self.folder, self.settings
        is_too_many = 0 < self.hardware.seeds_per_turn < settings.training.num_seeds
        if self.hardware.num_hosts > 1:
            if is_too_many:
                raise SettingsError(
                    "Several hosts cannot train in turns. Train runs apart, and merge them."
                )
            return False
        if self.overwrite:
            return is_too_many
        if self._adds_seeds() or any(map(self._is_ours, folder.turns())):
            return True
        if folder.turns() and not folder.has_run():
            raise NegjaxError(
                f"{folder.path}: holds a run with other settings, which is training in turns. Give "
                "what that began with, choose another --output_dir, or replace it with --overwrite."
            )
        # Training together is what finds a finished run, and what refuses another.
        return is_too_many and (not folder.has_run() or self._is_unfinished_here())

    def train_together_if_they_fit(self) -> dict[Path, Results | NegjaxError]:
        """Trains all seeds at once, or in turns if that fails for memory with nothing to resume."""
        folder, seeds = self.folder, self.settings.training.num_seeds
        resumes = not self.overwrite and folder.latest_path.exists()
        runs = {folder.path: self.settings}
        try:
            return train_runs(runs, self.hardware, self.overwrite, self.extend)
        except DeviceMemoryError:
            if seeds == 1 or resumes or self.hardware.num_hosts > 1:
                raise
        return {folder.path: self.train(_fewer(seeds))}

    def train(self, size: int) -> Results:
        """Trains the seeds that are missing, at most `size` at a time, and merges all."""
        folder = self.folder
        parts = []
        if self._adds_seeds():  # The earlier seeds may need more epochs, or their test scores.
            self._train_turn(folder, seeds_of(folder.description()))
            parts.append(folder)
        with folder.locked():
            folder.take_files_of(folder.replacement)
            folder.check_free(("dev", "test"), inputs.paths_of(self.settings))
            if parts:
                check_no_other_replacement(folder)
            for turn in folder.turns():
                if self.overwrite or is_merged_into(turn, folder):
                    folder.discard(turn)
            try:
                parts += self._train_missing(parts, size)
            except KeyboardInterrupt:
                raise KeyboardInterrupt(how_to_resume(self.overwrite)) from None
            results = merge_turns(parts, folder, self.settings)
            for turn in folder.turns():
                if is_merged_into(turn, folder) or not turn.latest_path.exists():
                    folder.discard(turn)
            return results

    def _train_missing(self, earlier: Sequence[RunFolder], size: int) -> list[RunFolder]:
        """Resumes the turns that have begun, and then trains those of the remaining seeds."""
        done = {seed for part in earlier for seed in seeds_of(part.description())}
        saved = [x for x in self.folder.turns() if self._is_ours(x) and x.latest_path.exists()]
        begun = [turn for turn in saved if done.isdisjoint(seeds_of(turn.description()))]
        finished = []
        failures = []
        while missing := [seed for seed in self.settings.training.seeds if seed not in done]:
            resumes = bool(begun)
            seeds = seeds_of(begun.pop(0).description()) if resumes else missing[:size]
            turn = RunFolder(self.folder.path / TURNS / f"seeds-{seeds[0]}-to-{seeds[-1]}")
            _log.info("Training a turn with the seeds %s.", ", ".join(map(str, seeds)))
            try:
                self._train_turn(turn, seeds)
                finished.append(turn)
            except DivergenceError as error:
                _log.warning("%s The other turns go on.", error)
                failures.append(error)
            except DeviceMemoryError:
                if resumes or len(seeds) == 1:
                    raise
                self.folder.discard(turn)
                size = _fewer(len(seeds))
                continue
            done.update(seeds)
        if failures:
            sound = [x for turn in (*earlier, *finished) for x in seeds_of(turn.description())]
            listed = ",".join(map(str, sorted(sound)))
            rest = f" To finish the run with the other seeds, add --seed_list={listed}."
            raise DivergenceError(f"{failures[0]}{rest if sound else ''}")
        return finished

    def _train_turn(self, turn: RunFolder, seeds: Sequence[int]) -> None:
        """Trains some seeds. Later turns get their precision and their commits from the hub."""
        gc.collect()  # The arrays of a turn that ran out of memory may still be on the device.
        train_runs({turn.path: self.settings.with_seeds(seeds)}, self.hardware, False, self.extend)
        run = turn.description()
        own = as_recorded(self.settings.with_seeds(self.settings.training.seeds), run)
        self.settings = inputs.pinned(own, run["settings"])

    def _adds_seeds(self) -> bool:
        has_run = self.extend and self.folder.has_run()
        return has_run and adds_seeds(self.folder.description(), self.settings)

    def _is_ours(self, turn: RunFolder) -> bool:
        """Whether a turn has these settings, and some of their seeds."""
        run = turn.description()
        is_same = has_settings(run, self.settings.with_seeds(seeds_of(run)))
        is_wanted = set(seeds_of(run)) <= set(self.settings.training.seeds)
        return is_same and is_wanted and not is_merged_into(turn, self.folder)

    def _is_unfinished_here(self) -> bool:
        """Whether the folder's run is this one, begun with all seeds together."""
        run = self.folder.description()
        if self.folder.is_finished() or not has_settings(run, self.settings):
            return False
        task = self.settings.spec.training_class().task
        return load_data(self.settings, task).fingerprints() == run["fingerprints"]


def _fewer(seeds: int) -> int:
    _log.warning("%d seeds do not fit the device together, so they train in turns.", seeds)
    return math.ceil(seeds / 2)
