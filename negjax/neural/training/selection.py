"""Chooses each seed's best epoch on the development set, and decides when a run has ended."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from negjax.config import TrainingSettings
from negjax.neural.base import NegationModel
from negjax.neural.parallel import Tree
from negjax.neural.storage import BestEpoch, BestWeights
from negjax.neural.training.dev_scores import DevScorer
from negjax.neural.training.step import State
from negjax.neural.training.trainer import Trainer


class Start(NamedTuple):
    """The point from which training starts, as arrays on the host."""

    groups: Sequence[int]  # The groups of members that have epochs left.
    epoch: int = 0  # The number of epochs that are done.
    state: State | None = None
    best: BestWeights | None = None


class Epoch(NamedTuple):
    """An epoch that has been scored. Its weights and its state are still on the devices."""

    number: int
    losses: np.ndarray  # [S, steps]
    scores: list[dict[str, float]] | None  # By member, if this epoch was scored.
    finished_at: float  # By `time.perf_counter`.
    weights: Tree  # Present if it was scored, and without any frozen weights.
    state: State | None  # Present if it is to be saved.


def is_scored(settings: TrainingSettings, epoch: int) -> bool:
    """Whether the development set is scored after this epoch."""
    return epoch in (1, settings.epochs) or epoch % settings.score_every == 0


def is_last_epoch(settings: TrainingSettings, epoch: int, best: Sequence[BestEpoch]) -> bool:
    """Whether a run ends with this epoch, if its seeds have these best epochs."""
    waited = epoch - max(choice.epoch for choice in best)
    is_out_of_patience = 0 < settings.patience <= waited and is_scored(settings, epoch)
    return epoch == settings.epochs or is_out_of_patience


class Selection:
    """Keeps each member's best weights on the devices.

    Attributes:
        running: The groups that have neither diverged nor had their last epoch.
        best: The best weights so far, ready for `Trainer.fetch_weights`.
        selected_by: The development measure that chooses the best epoch.
    """

    def __init__(self, trainer: Trainer, start: Start, dev: DevScorer) -> None:
        self.running = set(start.groups)
        self.best: BestWeights | None = None
        self.main_measure = dev.main_measure
        has_arcs = isinstance(dev.model, NegationModel) and "arcs" in dev.model.dev_measures
        by_arcs = has_arcs and trainer.settings.select_by == "arcs"
        self.selected_by = "arcs" if by_arcs else dev.main_measure
        self._trainer = trainer
        self._weights: Tree = None
        if start.best:
            self._keep(trainer.place_weights(start.best.params), start.best.choices)

    def may_end_a_group(self, number: int) -> bool:
        """Whether this epoch is the last of some group, unless one of its seeds improves."""
        is_last = number == self._trainer.settings.epochs
        return is_last or any(self._ends(group, number) for group in self.running)

    def update(self, epoch: Epoch) -> tuple[list[int], list[int]]:
        """Takes in an epoch, and returns the groups that completed it and those that diverged.

        A member that diverges keeps its best epoch so far. Its group goes on while it has others.
        """
        is_sound = np.isfinite(epoch.losses).all(axis=1)
        if self.best:
            is_sound &= [not choice.diverged for choice in self.best.choices]
        members = self._trainer.groups
        completed = [group for group in sorted(self.running) if is_sound[members[group]].any()]
        diverged = sorted(self.running.difference(completed))
        is_running = np.zeros_like(is_sound)
        for group in completed:
            is_running[members[group]] = True
        if epoch.scores:
            self._select(epoch, epoch.scores, is_running & is_sound)
        if self.best and (is_running & ~is_sound).any():
            choices = (
                replace(x, diverged=x.diverged or epoch.number) if has_failed else x
                for x, has_failed in zip(self.best.choices, is_running & ~is_sound, strict=True)
            )
            self.best = replace(self.best, choices=tuple(choices))
        self.running = {group for group in completed if not self._ends(group, epoch.number)}
        return completed, diverged

    def _ends(self, group: int, number: int) -> bool:
        choices = self.best.choices[self._trainer.groups[group]] if self.best else ()
        return bool(choices) and is_last_epoch(self._trainer.settings, number, choices)

    def _select(
        self, epoch: Epoch, scores: list[dict[str, float]], may_improve: np.ndarray
    ) -> None:
        """Makes this the best epoch of each member that `may_improve`, if its score has.

        The earlier epoch wins a tie, except in a warm start without `--patience`. That often has so
        few development sentences that all are right long before the model has learned its lesson.
        """
        trainer = self._trainer
        candidates = [
            BestEpoch(seed, epoch.number, own[self.selected_by], own[self.main_measure])
            if is_sound
            else BestEpoch(seed, 0, -1.0, -1.0)
            for seed, own, is_sound in zip(trainer.seeds, scores, may_improve, strict=True)
        ]
        if self.best is None:
            self._keep(epoch.weights, candidates)
            return
        pairs = list(zip(candidates, self.best.choices, strict=True))
        takes_ties = trainer.settings.init_from and not trainer.settings.patience
        beats = operator.ge if takes_ties else operator.gt
        improved = may_improve & [beats(new.score, old.score) for new, old in pairs]
        if improved.any():
            is_new = trainer.devices.place(improved)
            weights = trainer.choose_weights(is_new, epoch.weights, self._weights)
            self._keep(weights, [new if improved[i] else old for i, (new, old) in enumerate(pairs)])

    def _keep(self, weights: Tree, choices: Sequence[BestEpoch]) -> None:
        self._weights = weights
        self.best = BestWeights(self._trainer.devices.all_gather(weights), tuple(choices))
