"""The graph parser with a GCN over syntax, in PyTorch, taking its weights from negjax."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from negjax.config import NetworkSettings
from negjax.neural.data.vocabulary import COLUMNS, UNKNOWN_ID

Weights = dict[str, Any]  # One seed's, as Flax names them.


class TorchBatch(NamedTuple):
    """B sentences padded to N nodes. Lengths stay on the host, where PyTorch wants them."""

    lengths: Tensor  # [B]
    columns: dict[str, Tensor]  # [B, N] each
    vectors: Tensor | None  # [B, N, D]
    spellings: list[tuple[Tensor, Tensor]]  # Groups of distinct words: [W, T], and lengths [W]
    words: Tensor  # [B, N], indexes into those groups laid end to end
    syntax: Tensor  # [B, N, N]
    targets: Tensor  # [B, N, N]


def implements(settings: NetworkSettings) -> bool:
    """Whether `TorchParser` is this network: that of `gcn.flags`, at any sizes and dropout."""
    s = settings
    inputs = s.forms and s.characters and s.needs == ("lemmas", "tags", "syntax")
    return inputs and (s.graph_layer, s.scorer, s.diagonal) == ("gcn", "joint", False)


def _parameter(array: np.ndarray) -> nn.Parameter:
    return nn.Parameter(torch.tensor(np.ascontiguousarray(array)))


def _linear(weights: Weights) -> nn.Linear:
    layer = nn.Linear(*weights["kernel"].shape, bias="bias" in weights)
    layer.weight = _parameter(weights["kernel"].T)
    if "bias" in weights:
        layer.bias = _parameter(weights["bias"])
    return layer


def _variational(inputs: Tensor, rate: float, training: bool) -> Tensor:
    """Dropout on [B, T, D] with one mask for each sequence."""
    ones = inputs.new_ones(inputs.shape[0], 1, inputs.shape[2])
    return inputs * functional.dropout(ones, rate) if training else inputs


class Lstm(nn.Module):
    """One `nn.LSTM` layer of one or two directions, with DropConnect.

    A CPU runs PyTorch's fused kernel only on padded input. There the backward direction would read
    the padding first, so unless `packed` it is a second LSTM over each sentence reversed.
    """

    def __init__(self, weights: Weights, recurrent_dropout: float, packed: bool) -> None:
        super().__init__()
        self.rate = recurrent_dropout
        self.packed = packed
        directions, inputs, gates = weights["input"].shape
        bidirectional = packed and directions == 2
        lstms = [
            nn.LSTM(inputs, gates // 4, batch_first=True, bidirectional=bidirectional)
            for _ in range(1 if bidirectional else directions)
        ]
        for index in range(directions):
            lstm, suffix = (lstms[0], "_reverse" * index) if bidirectional else (lstms[index], "")
            for name, value in (
                ("weight_ih", weights["input"][index].T),
                ("weight_hh", weights["recurrent"][index].T),
                ("bias_ih", weights["bias"][index]),
                ("bias_hh", np.zeros(gates, np.float32)),
            ):
                setattr(lstm, f"{name}_l0{suffix}", _parameter(value))
        self.lstms = nn.ModuleList(lstms)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """[B, T, D], [B] -> [B, T, directions * H]. The values at padding are arbitrary."""
        if self.packed:
            packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
            return pad_packed_sequence(self._run(0, packed), True, total_length=inputs.shape[1])[0]
        forward = self._run(0, inputs)
        if len(self.lstms) == 1:
            return forward
        rows, steps, _ = inputs.shape
        order = (lengths[:, None] - 1 - torch.arange(steps)) % steps
        order = (order + steps * torch.arange(rows)[:, None]).ravel().to(inputs.device)

        def reverse(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, order).unflatten(0, (rows, steps))

        return torch.cat([forward, reverse(self._run(1, reverse(inputs)))], dim=-1)

    def _run(self, index: int, inputs: Any) -> Any:
        lstm = self.lstms[index]
        dropped = {
            name: self._drop_connect(weight) if self.training else weight
            for name, weight in lstm.named_parameters()
            if name.startswith("weight_hh")
        }
        return torch.func.functional_call(lstm, dropped, (inputs,))[0]

    def _drop_connect(self, weight: Tensor) -> Tensor:
        if self.packed:
            return functional.dropout(weight, self.rate)
        # A CPU draws random numbers one by one, so each 64-bit draw decides four weights.
        draws = torch.empty(weight.numel() // 4, dtype=torch.int64).random_(-(2**63), None)
        is_kept = draws.view(torch.int16).view(weight.shape) >= int(self.rate * 2**16) - 2**15
        return weight * (is_kept / (1 - self.rate))


class TorchParser(nn.Module):
    """Computes what `GraphNetwork` does under `gcn.flags`, at any sizes."""

    def __init__(self, settings: NetworkSettings, weights: Weights, packed: bool) -> None:
        super().__init__()
        s = self.settings = settings
        characters, graphs, labels = weights["characters"], weights["graphs"], weights["labels"]
        self.tables = nn.ParameterDict(
            {name: _parameter(weights[name]["table"]) for name in (*COLUMNS, "characters")}
        )
        self.spell = Lstm(characters["lstm"], s.char_recurrent_dropout, packed)
        self.spelt = _linear(characters["output"])
        self.layers = nn.ModuleList(
            Lstm(weights["lstm"][f"layer_{i}"], s.lstm_recurrent_dropout, packed)
            for i in range(s.lstm_layers)
        )
        self.levels = nn.ModuleList(_linear(graphs[f"level_{i}"]) for i in range(s.gcn_levels))
        self.convolved = _linear(graphs["output"])
        self.heads_and_dependents = _linear(labels["heads_and_dependents"])
        self.biaffine = nn.ParameterDict({k: _parameter(v) for k, v in labels["biaffine"].items()})

    def forward(self, batch: TorchBatch) -> Tensor:
        """Scores for all pairs, padding included: [B, L, N, N]."""
        s = self.settings
        states = self._embed(batch)
        for layer in self.layers:
            states = layer(_variational(states, s.lstm_input_dropout, self.training), batch.lengths)
        hidden = states
        for level in self.levels:
            as_head, as_dependent, as_self = level(hidden).chunk(3, dim=-1)
            hidden = torch.relu(batch.syntax.mT @ as_head + batch.syntax @ as_dependent + as_self)
        return self._score(torch.cat([states, self.convolved(hidden)], dim=-1))

    def loss(self, batch: TorchBatch) -> Tensor:
        """The cross-entropy summed over the real pairs."""
        nodes = torch.arange(batch.targets.shape[1])
        real = (nodes < batch.lengths[:, None]).to(batch.targets.device)
        counted = real[:, :, None] & real[:, None, :]
        counted[:, :, 0] = False
        targets = batch.targets.masked_fill(~counted, -1)
        return functional.cross_entropy(self(batch), targets, ignore_index=-1, reduction="sum")

    def _embed(self, batch: TorchBatch) -> Tensor:
        s = self.settings
        parts = []
        for name, ids in sorted(batch.columns.items()):
            if self.training:
                is_dropped = (
                    torch.rand(len(self.tables[name]), device=ids.device) < s.embedding_dropout
                )
                ids = ids.masked_fill(is_dropped[ids], UNKNOWN_ID)
            parts.append(functional.embedding(ids, self.tables[name]))
        last = []
        for characters, lengths in batch.spellings:
            inputs = functional.embedding(characters, self.tables["characters"])
            states = self.spell(_variational(inputs, s.char_input_dropout, self.training), lengths)
            last.append(states[torch.arange(len(lengths)), lengths - 1])
        spelt = functional.dropout(torch.cat(last), s.char_output_dropout, self.training)
        parts.append(functional.embedding(batch.words, self.spelt(spelt)))
        return torch.cat(parts if batch.vectors is None else [*parts, batch.vectors], dim=-1)

    def _score(self, features: Tensor) -> Tensor:
        s = self.settings
        weights = self.biaffine
        projected = self.heads_and_dependents(
            _variational(features, s.label_layer_dropout, self.training)
        )
        heads, dependents = _variational(projected, s.label_scorer_dropout, self.training).chunk(
            2, -1
        )
        tensor = weights["tensor"] * s.scorer_size**-0.5
        queries = torch.einsum("bhf,flg->bhlg", heads, tensor) + weights["dependent"]
        by_head = functional.linear(heads, weights["head"], weights["bias"]).mT
        return torch.einsum("bhlg,bdg->blhd", queries, dependents) + by_head[..., None]
