"""The layers' formulas in plain NumPy, for one unpadded sentence, a node at a time."""

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x - x.max()) / np.exp(x - x.max()).sum()


def dense(params, x):
    return x @ params["kernel"] + params["bias"]


def lstm(params, direction, inputs):
    w_input, w_recurrent, bias = (params[k][direction] for k in ("input", "recurrent", "bias"))
    state = memory = np.zeros(len(w_recurrent))
    states = []
    for x in inputs:
        i, f, g, o = np.split(x @ w_input + state @ w_recurrent + bias, 4)
        memory = sigmoid(f) * memory + sigmoid(i) * np.tanh(g)
        state = sigmoid(o) * np.tanh(memory)
        states.append(state)
    return np.array(states)


def bilstm(params, states):
    for _, layer in sorted(params.items()):
        states = np.hstack([lstm(layer, 0, states), lstm(layer, 1, states[::-1])[::-1]])
    return states


def spelling(params, characters):
    inputs = params["table"][characters]
    if "convolution" in params:
        padded = np.pad(inputs, ((1, 1), (0, 0)))
        inputs = [
            dense(params["convolution"], padded[i : i + 3].ravel()) for i in range(len(inputs))
        ]
    return dense(params["output"], lstm(params["lstm"], 0, inputs)[-1])


def sum_of_heads(arcs, states):
    """`arcs` gives the weight of each (head, dependent) that has an arc."""
    sums = np.zeros_like(states)
    for (head, dependent), weight in arcs.items():
        sums[dependent] += weight * states[head]
    return sums


def scaled_attention(arcs, states, scale):
    nodes = range(len(states))
    return np.array(
        [softmax(np.array([scale * arcs.get((h, d), 0) for h in nodes])) @ states for d in nodes]
    )


def gcn(params, arcs, states):
    for level in range(len(params) - 1):
        w_head, w_dependent, w_self = np.split(params[f"level_{level}"]["kernel"], 3, axis=1)
        total = states @ w_self
        for (head, dependent), weight in arcs.items():
            total[dependent] += weight * states[head] @ w_head
            total[head] += weight * states[dependent] @ w_dependent
        states = np.maximum(total, 0)
    return dense(params["output"], states)


def pair_scores(params, states):
    """[head, dependent, label]."""
    heads, dependents = np.split(dense(params["heads_and_dependents"], states), 2, axis=1)
    p = params["biaffine"]

    def score(label, h, d):
        tensor = p["tensor"]
        matrix = np.diag(tensor[label]) if tensor.ndim == 2 else tensor[:, label] / np.sqrt(len(h))
        if "bias" not in p:
            return h @ matrix @ d
        return h @ matrix @ d + h @ p["head"][label] + d @ p["dependent"][label] + p["bias"][label]

    labels = range(p["tensor"].shape[-2])
    return np.array([[[score(x, h, d) for x in labels] for d in dependents] for h in heads])
