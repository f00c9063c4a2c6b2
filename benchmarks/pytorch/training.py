"""Trains the PyTorch network in one of two ways, which are the benchmarks' baselines.

*Paper PyTorch* trains as the paper's authors did. *Tuned PyTorch* is the fastest way that we could
find, and uses negjax's bucketed batches. It runs in float32, or under bfloat16 autocast.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from benchmarks.pytorch.network import TorchBatch, TorchParser, Weights
from negjax.annotation.sentence import Sentence
from negjax.config import TrainingSettings
from negjax.neural.base import Model
from negjax.neural.data.buckets import BatchPlan
from negjax.neural.data.corpus import NO_SENTENCE, Shape
from negjax.neural.data.spellings import spell
from negjax.neural.data.vocabulary import ROOT_ID

# On a CPU, tuned PyTorch splits the words into groups at these lengths, and pads each separately.
_WORD_GROUPS = (4, 7)


class TorchTrainer:
    """Trains one seed: as tuned PyTorch if given a `batch_plan`, or else as paper PyTorch."""

    def __init__(
        self,
        model: Model,
        settings: TrainingSettings,
        sentences: Sequence[Sentence],
        weights: Weights,
        batch_plan: BatchPlan | None = None,
        device: str = "cpu",
        autocast: bool = False,
    ) -> None:
        # DropConnect makes new weights at each step, so cuDNN has to copy them whatever we do.
        warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous")
        self._settings = settings
        self._batch_plan = batch_plan
        self._autocast = autocast
        self._device = torch.device(device)
        self._packed = batch_plan is None or device != "cpu"  # cuDNN's fused kernel takes either.
        torch.backends.cudnn.allow_tf32 = settings.precision != "float32"
        if batch_plan is not None:  # The authors' defaults allow TF32 only in cuDNN.
            torch.backends.cuda.matmul.allow_tf32 = settings.precision != "float32"
        self.network = TorchParser(model.settings, weights, self._packed).to(device)
        self._optimiser = torch.optim.Adam(
            self.network.parameters(),
            lr=settings.learning_rate,
            betas=(settings.adam_beta1, settings.adam_beta2),
            weight_decay=settings.l2,
            fused=None if batch_plan is None else True,
        )
        without_characters = replace(model.settings, characters=False)
        self._corpus = replace(model, settings=without_characters).encode(sentences)
        forms = sorted({form for sentence in sentences for form in sentence.forms}, key=len)
        spelt = [
            [ROOT_ID],
            *(spell(form, model.vocabulary.indexes["characters"]) for form in forms),
        ]
        self._word_lengths = np.array([len(word) for word in spelt])
        self._characters = _padded(spelt)
        ids = {form: id_ for id_, form in enumerate(forms, start=1)}
        self._words = _padded([[0, *(ids[form] for form in s.forms)] for s in sentences])

    def epoch(self, epoch: int) -> list[np.ndarray]:
        """The sentences of each step."""
        if self._batch_plan is not None:
            drawn = (step.ids[:, 0].ravel() for step in self._batch_plan.epoch(epoch))
            return [ids[ids != NO_SENTENCE] for ids in drawn]
        order = np.random.default_rng(epoch).permutation(len(self._words))
        size = self._settings.batch_size
        return [order[start : start + size] for start in range(0, len(order), size)]

    def batch(self, ids: np.ndarray) -> TorchBatch:
        """These sentences, padded to the longest, on the device."""
        lengths = self._corpus.lengths[ids]
        nodes = int(lengths.max())
        batch = self._corpus.batch(ids, Shape(len(ids), nodes, lanes=0))
        distinct, words = np.unique(self._words[ids, :nodes], return_inverse=True)
        ends = () if self._packed else _WORD_GROUPS
        groups = np.split(distinct, np.searchsorted(self._word_lengths[distinct], ends, "right"))
        spellings = [
            (self._to_device(self._characters[group, : sizes.max()]), torch.from_numpy(sizes))
            for group in groups
            if len(sizes := self._word_lengths[group])
        ]
        return TorchBatch(
            lengths=torch.from_numpy(lengths),
            columns={name: self._to_device(column) for name, column in batch.columns.items()},
            vectors=None if batch.vectors is None else self._to_device(batch.vectors),
            spellings=spellings,
            words=self._to_device(words.reshape(len(ids), nodes)),
            syntax=self._to_device(batch.graphs["syntax"]).float(),
            targets=self._to_device(batch.targets).long(),
        )

    def run_steps(self, steps: Sequence[np.ndarray]) -> list[float]:
        """Trains on these batches, waits for the device, and returns each one's loss."""
        losses = []
        for ids in steps:
            lengths = self._corpus.lengths[ids]
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._autocast):
                loss = self.network.loss(self.batch(ids)) / int(np.sum(lengths * (lengths - 1)))
            self._optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), self._settings.gradient_clip)
            self._optimiser.step()
            losses.append(loss.detach())
        return torch.stack(losses).tolist()

    def _to_device(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device, non_blocking=True)


def _padded(rows: Sequence[Sequence[int]]) -> np.ndarray:
    table = np.zeros((len(rows), max(map(len, rows))), np.int64)
    for padded, row in zip(table, rows, strict=True):
        padded[: len(row)] = row
    return table
