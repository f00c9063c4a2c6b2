"""Groups sentences into batches, and chooses the few shapes that the batches are padded to.

Each distinct shape has to be compiled, so sentences of similar width are put in one bucket, whose
batches all have one shape. A sentence's *width* is its number of nodes, or of subwords if that is
larger. Training buckets hold sampling *slots* (see `sampling.py`), which are filled with sentences
in each epoch. *Lanes* are the rows of the character LSTM's input (see `spellings.py`).
"""

import bisect
import math
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from negjax.config import TrainingSettings
from negjax.neural.data.corpus import NO_SENTENCE, Corpus, Shape
from negjax.neural.data.sampling import SentenceSampler

# A sentence or two are predicted in a batch of this size, as a full one would be mostly padding.
_SMALL_BATCH_NODES = 32
_MIN_WIDTH = 16
# The first of these holds nearly any sentence, and leaves an LSTM enough rows to be quick.
PACKED_WIDTHS: Sequence[int] = (64, 128, 256, 1024)
_NODES_PER_LANE = 7  # Hardly any batch of English needs more lanes than this gives.
_MIN_LANE_MULTIPLE = 16  # A prediction batch's lanes are rounded up to a multiple of this or more.
_SAMPLED_BATCHES = 48  # The lanes of a training shape are estimated from this many batches.
# A wider sentence is trained on alone. Every row of its batch would be padded to its width, and the
# cost of a row grows with the square of the width.
_MAX_BATCHED_WIDTH = 256


class Step(NamedTuple):
    """The sentences that one call of a compiled program takes: `ids` is [devices, ..., B]."""

    ids: np.ndarray
    shape: Shape


def fit_buckets(widths: Sequence[int], max_buckets: int) -> list[range]:
    """Splits batches into at most `max_buckets` buckets, so that the total padding is least.

    `widths` holds each batch's width, in ascending order. Each bucket is a range of indexes into
    it, and is padded to its last width.
    """
    edges = np.append(np.flatnonzero(np.diff(widths)) + 1, len(widths)).tolist()
    # Dynamic programming: `best[end]` is the cost and the buckets of the cheapest split of the
    # batches before `end`. Each iteration allows one more bucket.
    best: dict[int, tuple[int, list[range]]] = {0: (0, [])}
    for _ in range(max_buckets):
        best = {0: (0, [])} | {
            end: min(
                (
                    (cost + (end - start) * widths[end - 1], [*buckets, range(start, end)])
                    for start, (cost, buckets) in best.items()
                    if start < end
                ),
                key=lambda option: option[0],
            )
            for end in edges
        }
    return best[len(widths)][1]


def _buckets(
    slots: np.ndarray, widths: np.ndarray, batch_size: int, max_buckets: int
) -> list[np.ndarray]:
    """Splits slots, sorted by ascending width, into buckets of batches, each [steps, B]."""
    if not len(slots):
        return []
    batch_size = min(batch_size, len(slots))
    # The one batch that is not full takes the shortest sentences, where padding costs least.
    padding = np.full(-len(slots) % batch_size, NO_SENTENCE)
    batches = np.append(padding, slots).reshape(-1, batch_size)
    return [batches[run] for run in fit_buckets(widths[batches[:, -1]].tolist(), max_buckets)]


class BatchPlan:
    """Plans the batches of a training run, one epoch at a time.

    All seeds visit the buckets in the same order, so that they can share a compiled step, but each
    seed draws its own sentences from a bucket. That draw depends only on the seed and the epoch,
    and not on the other seeds, the devices, or whether the run was interrupted.
    """

    def __init__(
        self,
        corpus: Corpus,
        sampler: SentenceSampler,
        settings: TrainingSettings,
        shard: Callable[[np.ndarray], np.ndarray],
        nodes_per_compilation: float = 0,
        seeds: Sequence[int] = (),
    ) -> None:
        """Assigns the sampler's slots to buckets, and chooses a shape for each bucket.

        `shard` distributes sentence ids over the devices: [steps, S, B] ->
        [steps, devices, seeds, rows].

        Compiling one shape takes as long as training on `nodes_per_compilation` nodes. Neighbouring
        buckets are padded to the same shape wherever that makes the whole run quicker. This never
        changes which sentences are in a batch.

        `seeds` has each member's seed, if those are not the seeds of the settings.
        """
        self._corpus = corpus
        self._sampler = sampler
        self._shard = shard
        self._members = seeds or settings.seeds
        self._seeds = set(self._members)
        self._epochs = settings.epochs
        widths = corpus.widths[sampler.longest]
        is_wide = widths > _MAX_BATCHED_WIDTH
        narrow, wide = np.flatnonzero(~is_wide), np.flatnonzero(is_wide)
        batched = _buckets(narrow, widths, settings.batch_size, settings.num_buckets)
        self._buckets = batched + _buckets(wide, widths, batch_size=1, max_buckets=2)
        self.steps_per_epoch = sum(map(len, self._buckets))
        self.shapes = [
            self._estimate_shape(bucket, int(widths[members[-1, -1]]))
            for bucket, members in enumerate(self._buckets)
        ]
        if batched and nodes_per_compilation:
            steps = [len(members) for members in batched]
            # A grid is padded as each of its runs would be alone.
            runs = len(self._members) / len(self._seeds)
            seeds_per_device = max(self._draw(0, 1).shape[2] / runs, 1)
            shape_cost = nodes_per_compilation / (settings.epochs * seeds_per_device)
            self.shapes[: len(batched)] = _cheapest_shapes(
                self.shapes[: len(batched)], steps, shape_cost
            )

    def epoch(self, epoch: int) -> list[Step]:
        """Returns an epoch's steps, whose ids are [devices, seeds, rows]. Epochs count from 1."""
        steps = []
        for bucket, shape in enumerate(self.shapes):
            draws = self._draw(bucket, epoch)
            needed = self._corpus.count_lanes(draws, shape.width).max(axis=(1, 2))
            for ids, lanes in zip(draws, needed.tolist(), strict=True):
                # The rare batch that exceeds the estimate compiles a larger shape.
                multiple = math.ceil(lanes / shape.lanes) if lanes else 1
                steps.append(Step(ids, shape._replace(lanes=multiple * shape.lanes)))
        return [steps[i] for i in np.random.default_rng(epoch).permutation(len(steps))]

    def _estimate_shape(self, bucket: int, width: int) -> Shape:
        """Returns a shape that fits a bucket's first batches, with spare lanes for later ones."""
        batches_per_epoch = len(self._buckets[bucket]) * len(self._seeds)
        epochs = min(math.ceil(_SAMPLED_BATCHES / batches_per_epoch), self._epochs)
        draws = np.concatenate([self._draw(bucket, 1 + epoch) for epoch in range(epochs)])
        lanes = self._corpus.count_lanes(draws, width)
        margin = math.ceil(2.5 * lanes.std()) if epochs < self._epochs else 0
        return Shape(draws.shape[-1], width, int(lanes.max()) + margin)

    def _draw(self, bucket: int, epoch: int) -> np.ndarray:
        """Draws and shuffles a bucket's sentences for each seed: [steps, devices, seeds, rows]."""
        members = self._buckets[bucket]
        by_seed = {}
        for seed in self._seeds:
            rng = np.random.default_rng([seed, epoch, bucket])
            slots = rng.permutation(members.ravel()).reshape(members.shape)
            by_seed[seed] = np.where(slots == NO_SENTENCE, slots, self._sampler.fill(slots, rng))
        return self._shard(np.stack([by_seed[x] for x in self._members], axis=1)).astype(np.int32)


def _cheapest_shapes(
    shapes: Sequence[Shape], steps: Sequence[int], shape_cost: float
) -> list[Shape]:
    """Returns a shape for each bucket, merging shapes where that lowers the cost of an epoch.

    `steps` is the number of batches in each bucket. The cost is the number of nodes, padding
    included, plus `shape_cost` for each distinct shape.
    """

    def cost(option: list[Shape]) -> float:
        nodes = [shape.rows * shape.width for shape in option]
        return float(np.dot(nodes, steps)) + shape_cost * len(set(option))

    options = (_merge_shapes(shapes, steps, count) for count in range(1, len(shapes) + 1))
    return min(options, key=cost)


def _merge_shapes(shapes: Sequence[Shape], steps: Sequence[int], max_shapes: int) -> list[Shape]:
    """Enlarges the buckets' shapes until at most `max_shapes` of them are distinct."""
    by_step = np.repeat(np.arange(len(shapes)), steps).tolist()
    merged = list(shapes)
    for run in fit_buckets([shapes[bucket].width for bucket in by_step], max_shapes):
        buckets = range(by_step[run[0]], by_step[run[-1]] + 1)
        largest = Shape(*map(max, zip(*(shapes[bucket] for bucket in buckets), strict=True)))
        merged[buckets.start : buckets.stop] = [largest] * len(buckets)
    return merged


def pack_sentences(lengths: Sequence[int]) -> list[list[int]]:
    """Groups sentences, by their indexes, so that each group fills a row with hardly any padding.

    Nearly all rows then have one width, and a corpus needs one or two shapes. Each row takes the
    longest sentences that still fit.
    """
    remaining = sorted(range(len(lengths)), key=lengths.__getitem__)
    packs = []
    while remaining:
        room = PACKED_WIDTHS[bisect.bisect_left(PACKED_WIDTHS, lengths[remaining[-1]])]
        members = []
        while count := bisect.bisect_right(remaining, room, key=lengths.__getitem__):
            members.append(remaining.pop(count - 1))
            room -= lengths[members[-1]]
        packs.append(members)
    return packs


def prediction_widths(is_costly: bool) -> Sequence[int]:
    """The widths for rows of one sentence. A costly network gets more, to pad less."""
    powers = [_MIN_WIDTH * 2**n for n in range(24)]
    return sorted(powers + [width * 3 // 2 for width in powers if is_costly])


def prediction_steps(
    corpus: Corpus, devices: int, nodes: int, widths: Sequence[int], known: Collection[Shape] = ()
) -> list[Step]:
    """Returns steps that cover a corpus once, with the narrowest first. Their ids are [devices, B].

    Each device's batch has about `nodes` nodes, or fewer in a small corpus. Shapes hardly depend on
    the corpus, and `known` ones are preferred, so that a resolver soon has all that it needs.
    """
    padded = np.take(widths, np.searchsorted(widths, corpus.widths))
    is_small = padded.sum() < 2 * devices * nodes
    remaining = np.argsort(-corpus.widths, kind="stable")
    steps = []
    while len(remaining):
        width = int(padded[remaining[0]])
        count = np.count_nonzero(padded[remaining] == width)
        rows = max(nodes // width, 1)
        is_known = any(shape[:2] == (rows, width) for shape in known)
        if is_small and not (is_known and len(padded) > devices):
            fewest_rows = max(_SMALL_BATCH_NODES // width, 1)
            rows = fewest_rows if count <= devices * fewest_rows else max(rows // 4, 1)
        count += -count % (devices * rows)  # Shorter sentences fill up the last step.
        members, remaining = remaining[:count], remaining[count:]
        ids = np.append(members, np.full(count - len(members), NO_SENTENCE))
        ids = ids.reshape(-1, devices, rows)
        lanes = int(corpus.count_lanes(ids, width).max())
        multiple = max(rows * width // _NODES_PER_LANE, _MIN_LANE_MULTIPLE)
        new = Shape(rows, width, lanes + -lanes % multiple)
        shape = min((x for x in known if x[:2] == new[:2] and x.lanes >= lanes), default=new)
        steps += [Step(step_ids, shape) for step_ids in ids]
    return steps[::-1]
