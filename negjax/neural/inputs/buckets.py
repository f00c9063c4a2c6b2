"""Decides which sentences share a batch, and the few shapes that batches come in."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from negjax.config import TrainingSettings
from negjax.neural.inputs.corpus import NO_SENTENCE, Corpus, Shape
from negjax.neural.inputs.sampling import Slots

_PREDICTION_NODES = 1024  # Nodes in a prediction batch, on each device.
_FEW_NODES = 32  # In a batch for a sentence or two, which would otherwise wait for padding.
_NARROWEST = 16
_LANE_STEP = 16
_WIDEST_SHARED = 256  # A wider sentence would cost every row of its training batch its square.


class Step(NamedTuple):
    """The sentences that one call of a compiled program takes: `ids` is [devices, ..., B]."""

    ids: np.ndarray
    shape: Shape


def fit_buckets(widths: Sequence[int], most: int) -> list[range]:
    """Groups batches, given by rising width, into at most so many runs with the least padding."""
    edges = np.append(np.flatnonzero(np.diff(widths)) + 1, len(widths)).tolist()
    # The cheapest way to cover the batches before each edge: its cost, and its runs.
    best: dict[int, tuple[int, list[range]]] = {0: (0, [])}
    for _ in range(most):
        best = {0: (0, [])} | {
            end: min(
                (
                    (cost + (end - start) * widths[end - 1], [*runs, range(start, end)])
                    for start, (cost, runs) in best.items()
                    if start < end
                ),
                key=lambda option: option[0],
            )
            for end in edges
        }
    return best[len(widths)][1]


def _buckets(slots: np.ndarray, widths: np.ndarray, batch_size: int, most: int) -> list[np.ndarray]:
    """Some slots, given by rising width, as buckets of batches: [steps, B] each."""
    if not len(slots):
        return []
    batch_size = min(batch_size, len(slots))
    # The one batch that is not full takes the shortest sentences, where its gap costs least.
    gap = np.full(-len(slots) % batch_size, NO_SENTENCE)
    batches = np.append(gap, slots).reshape(-1, batch_size)
    return [batches[run] for run in fit_buckets(widths[batches[:, -1]].tolist(), most)]


class Schedule:
    """The batches of every epoch of a training run.

    All seeds meet the buckets in one order, so that they can share a compiled step, and each draws
    its own sentences from them. A seed's draw depends only on itself and the epoch: not on the
    other seeds, the devices, or whether the run was interrupted.
    """

    def __init__(
        self,
        corpus: Corpus,
        slots: Slots,
        settings: TrainingSettings,
        share: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        """`share` deals out ids, [steps, S, B], to devices: [steps, devices, seeds, rows]."""
        self._slots, self._seeds, self._share = slots, settings.seeds, share
        widths = corpus.widths[slots.longest]
        is_wide = widths > _WIDEST_SHARED
        self._buckets = [
            *_buckets(np.flatnonzero(~is_wide), widths, settings.batch_size, settings.num_buckets),
            *_buckets(np.flatnonzero(is_wide), widths, batch_size=1, most=2),
        ]
        self.steps_per_epoch = sum(map(len, self._buckets))
        self.shapes = []
        for bucket, members in enumerate(self._buckets):
            # Looking at every draw ahead gives a shape that fits them all, with no slack.
            width = int(widths[members[-1, -1]])
            draws = (self._draw(bucket, epoch) for epoch in range(1, settings.epochs + 1))
            lane_length = max(corpus.lane_length(ids, width) for ids in draws)
            self.shapes.append(Shape(self._draw(bucket, 1).shape[-1], width, lane_length))

    def epoch(self, epoch: int) -> list[Step]:
        """The steps of an epoch, counted from 1, with ids of shape [devices, seeds, rows]."""
        steps = [
            Step(ids, shape)
            for bucket, shape in enumerate(self.shapes)
            for ids in self._draw(bucket, epoch)
        ]
        return [steps[i] for i in np.random.default_rng(epoch).permutation(len(steps))]

    def _draw(self, bucket: int, epoch: int) -> np.ndarray:
        """A bucket's sentences, drawn and shuffled by each seed."""
        members, by_seed = self._buckets[bucket], []
        for seed in self._seeds:
            rng = np.random.default_rng([seed, epoch, bucket])
            slots = rng.permutation(members.ravel()).reshape(members.shape)
            by_seed.append(np.where(slots == NO_SENTENCE, slots, self._slots.fill(slots, rng)))
        return self._share(np.stack(by_seed, axis=1))


def prediction_steps(corpus: Corpus, devices: int, is_costly: bool = False) -> Iterator[Step]:
    """Covers a corpus once, with ids of shape [devices, B].

    Widths are powers of two whatever the corpus, so that a resolver soon stops compiling. For a
    network whose padding `is_costly`, there is one more between each two.
    """
    widths = np.maximum(2 ** np.ceil(np.log2(corpus.widths)).astype(int), _NARROWEST)
    if is_costly:
        between = widths * 3 // 4
        widths = np.where((corpus.widths <= between) & (between > _NARROWEST), between, widths)
    waiting = np.argsort(-corpus.widths, kind="stable")
    while len(waiting):
        width = int(widths[waiting[0]])
        count, rows = np.count_nonzero(widths[waiting] == width), max(_PREDICTION_NODES // width, 1)
        if count <= devices * (few := max(_FEW_NODES // width, 1)):
            rows = few
        count += -count % (devices * rows)  # Shorter sentences fill up the last step.
        members, waiting = waiting[:count], waiting[count:]
        steps = np.append(members, np.full(count - len(members), NO_SENTENCE))
        steps = steps.reshape(-1, devices, rows)
        lane_length = corpus.lane_length(steps, width)
        shape = Shape(rows, width, lane_length + -lane_length % _LANE_STEP)
        yield from (Step(ids, shape) for ids in steps)
