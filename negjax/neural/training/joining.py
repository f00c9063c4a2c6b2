"""Joins the same stage of several finished runs, as if their seeds had trained together."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from negjax import stored
from negjax.errors import NegjaxError
from negjax.models.manifest import MODEL_VERSION, update_manifest
from negjax.neural.storage import BestWeights
from negjax.neural.training.folder import StageFolder
from negjax.runs.events import EventFiles

_Arrays = Mapping[str, np.ndarray]


def join_stage(parts: Sequence[StageFolder], joined: StageFolder) -> None:
    """Gives `joined`, which has a copy of one part's model, all the seeds in ascending order.

    It gets their training state too, so that it can be extended, if all ended at the same epoch.
    """
    for part in parts:
        if _vocabulary(part) != _vocabulary(joined):
            raise NegjaxError(
                f"{part.model.path}: this model has another vocabulary than those of the other "
                "runs, so their seeds cannot be merged. Train them with one version of negjax."
            )
    best = [part.model.load_any_weights() for part in parts]
    choices = [choice for own in best for choice in own.choices]
    order = np.argsort([choice.seed for choice in choices]).tolist()
    choices = [choices[index] for index in order]
    joined.model.save_best(BestWeights(_join([x.params for x in best], order), tuple(choices)))
    joined.model.remove_earlier_weights()
    update_manifest(joined.model.path, seeds=[choice.seed for choice in choices])
    del best

    histories = [part.metrics() for part in parts]
    history = _join_histories(histories)
    joined.write_metrics(history)
    events = EventFiles(joined.events_path)
    events.write(history)
    events.close()
    if all(part.latest.exists() for part in parts):
        states, records = zip(*(part.latest.load_flat() for part in parts), strict=True)
        if len({record["history"][-1]["epoch"] for record in records}) == 1:
            history = _join_histories([record["history"] for record in records])
            record = {"history": history, "best_epochs": [choice.epoch for choice in choices]}
            joined.latest.save(_join(states, order), record)


def seconds_by_epoch(history: Sequence[Mapping[str, Any]]) -> dict[int, float]:
    """The time of each epoch. Every seed's line has that of the whole epoch."""
    return {line["epoch"]: line["seconds"] for line in history}


def _vocabulary(stage: StageFolder) -> dict[str, Any]:
    content = stored.read_json(stage.model.path / "vocabulary.json", MODEL_VERSION)
    return content | {"format_version": None}


def _join(parts: Sequence[_Arrays], order: Sequence[int]) -> _Arrays:
    """Joins arrays along the seed axis. What all seeds share, as frozen weights, is kept once."""
    joined = {}
    for name in parts[0]:
        rows = [row for part in parts for row in part[name]]
        if all(np.array_equal(row, rows[0]) for row in rows[1:]):
            joined[name] = np.broadcast_to(rows[0], (len(rows), *rows[0].shape))
        else:
            joined[name] = np.stack([rows[index] for index in order])
    return joined


def _join_histories(histories: Sequence[Sequence[dict[str, Any]]]) -> list[dict[str, Any]]:
    seconds: Counter[int] = Counter()
    for history in histories:
        seconds.update(seconds_by_epoch(history))
    lines = (x | {"seconds": round(seconds[x["epoch"]], 2)} for own in histories for x in own)
    return sorted(lines, key=lambda line: (line["epoch"], line["seed"]))
