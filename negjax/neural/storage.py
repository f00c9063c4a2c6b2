"""Reads and writes model folders, which are self-contained, can be moved, and hold no pickles."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import jax
import numpy as np

from negjax import files, stored
from negjax.config import PRECISIONS, NetworkSettings
from negjax.errors import NegjaxError
from negjax.models.manifest import (
    MANIFEST,
    MODEL_VERSION,
    VECTORS,
    WEIGHTS_FOLDER,
    check_seed,
    find_model,
    read_manifest,
    update_manifest,
    vectors_path,
    write_manifest,
)
from negjax.neural.base import Model
from negjax.neural.checkpoints import Checkpoints, Name
from negjax.neural.data.vectors import Vectors
from negjax.neural.data.vocabulary import Vocabulary
from negjax.neural.layers.graphs import check_graph_layer
from negjax.neural.parallel import Tree
from negjax.neural.pretrained import Encoder


@dataclass(frozen=True)
class BestEpoch:
    """A seed's best epoch, with its development scores.

    Attributes:
        seed: The random seed.
        epoch: The best epoch, counted from 1. It is 0 if the seed diverged in its first epoch,
            and so has no weights to use.
        score: The measure that selected this epoch, which `--select_by` names.
        main: The task's main measure, which selects among the seeds of an unfinished run. For a
            model that finds only cues, this is the cue F1.
        diverged: The epoch in which the seed's loss ceased to be finite, or 0.
    """

    seed: int
    epoch: int
    score: float
    main: float
    diverged: int = 0


@dataclass(frozen=True)
class BestWeights:
    """Each seed's best weights so far, stacked along their first axis."""

    params: Tree
    choices: tuple[BestEpoch, ...]

    @property
    def chosen(self) -> int:
        """The index of the seed with the best main measure. The first seed wins a tie."""
        return int(np.argmax([choice.main for choice in self.choices]))

    @classmethod
    def join(cls, parts: Sequence["BestWeights"]) -> "BestWeights":
        """Concatenates the seeds of several runs."""
        if len(parts) == 1:
            return parts[0]
        params = jax.tree.map(lambda *x: np.concatenate(x), *(part.params for part in parts))
        return cls(params, tuple(choice for part in parts for choice in part.choices))

    def select(self, seeds: slice | list[int]) -> "BestWeights":
        """Returns the weights and the best epochs of some of the seeds, by their indexes."""
        indexes = np.arange(len(self.choices))[seeds].tolist()
        if len(indexes) == len(self.choices):
            return self
        params = jax.tree.map(lambda leaf: leaf[seeds], self.params)
        return BestWeights(params, tuple(self.choices[index] for index in indexes))

    def for_seed(self, index: int) -> Tree:
        """Returns one seed's weights, with a seed axis of size 1."""
        return self.select(slice(index, index + 1)).params


def usable_seeds(passes: Sequence[BestWeights]) -> list[int]:
    """Returns the indexes of the seeds that have weights in every pass."""
    by_seed = zip(*(best.choices for best in passes), strict=True)
    return [index for index, choices in enumerate(by_seed) if all(x.epoch for x in choices)]


class ModelFolder:
    """Reads and writes one model folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._best = Checkpoints(path / WEIGHTS_FOLDER, named=self._named_weights)

    def has_weights(self) -> bool:
        """Whether `save_best` has finished."""
        return self._best.exists()

    def _named_weights(self) -> list[Name]:
        is_model = stored.exists(self.path / MANIFEST)
        return read_manifest(self.path).get("weights", []) if is_model else []

    def save_model(self, model: Model, seeds: Sequence[int]) -> None:
        """Writes everything except the weights. The manifest is written last."""
        strings = model.vocabulary.to_json() | {"vectors": model.vectors.words}
        stored.write_json(self.path / "vocabulary.json", MODEL_VERSION, strings)
        model.vectors.save(self.path / VECTORS)
        if model.encoder:
            model.encoder.save(self.path / "encoder")
        manifest = {
            "system": model.system,
            "needs": model.settings.needs,
            "seeds": list(seeds),
            "settings": asdict(model.settings),
            "labels": model.labels,
            "precision": model.precision,
            "contents": [VECTORS, "vocabulary.json", *["encoder"] * bool(model.encoder)],
            "sha256": self._digests(self.path / VECTORS, bool(model.encoder)),
            "weights": [],
        }
        write_manifest(self.path, manifest)

    def load_model(self, *model_classes: type[Model]) -> Model:
        """Reads the model without its weights, as whichever of these classes the manifest names."""
        by_system = {model_class.system: model_class for model_class in model_classes}
        if (system := read_manifest(self.path)["system"]) not in by_system:
            raise NegjaxError(f"{self.path}: the system {system!r} is unknown. Upgrade negjax.")
        manifest = read_manifest(self.path, "seeds", "settings", "precision")
        strings = stored.read_json(self.path / "vocabulary.json", MODEL_VERSION, "vectors")
        try:
            # The checksums come first, because NumPy has many ways to fail on a damaged header.
            table = vectors_path(self.path)
            if manifest["sha256"] != self._digests(table, "encoder" in manifest["contents"]):
                raise ValueError("its .npy files have changed or are missing")
            vectors = Vectors.load(strings["vectors"], table)
            if unknown := set(manifest["settings"]) - {f.name for f in fields(NetworkSettings)}:
                raise NegjaxError(
                    f"{self.path}: the setting {min(unknown)!r} is unknown. If a later release "
                    "trained this model, upgrade negjax."
                )
            settings = NetworkSettings(**manifest["settings"])
            check_graph_layer(settings.graph_layer)
            encoder = Encoder.load(self.path / "encoder") if settings.encoder else None
            if (precision := manifest["precision"]) not in PRECISIONS:
                raise ValueError(f"its precision is {precision!r}")
            vocabulary = Vocabulary.from_json(strings)
            labels = tuple(manifest["labels"])
            return by_system[system](settings, vocabulary, vectors, encoder, precision, labels)
        except (OSError, EOFError, ValueError, KeyError, TypeError) as error:
            raise stored.load_error(self.path, error) from error

    def _digests(self, vectors: Path, has_encoder: bool) -> dict[str, str]:
        tables = {VECTORS: vectors}
        tables |= {name: self.path / name for name in ["encoder/subwords.npy"] * has_encoder}
        return {name: files.sha256(path) for name, path in tables.items() if stored.exists(path)}

    def save_best(self, best: BestWeights) -> None:
        """Writes new weights, and keeps the previous ones to fall back on."""
        new = self._best.add(best.params, {"choices": [asdict(x) for x in best.choices]})
        self._keep_weights([new, *self._named_weights()], count=2)

    def replace_seeds(self, best: BestWeights) -> None:
        """Makes these the model's only weights, and their seeds the model's seeds."""
        self.save_best(best)
        self.remove_earlier_weights()
        update_manifest(self.path, seeds=[choice.seed for choice in best.choices])

    def remove_earlier_weights(self) -> None:
        """Removes the weights that `save_best` kept to fall back on."""
        self._keep_weights(self._named_weights(), count=1)

    def _keep_weights(self, names: Sequence[Name], count: int) -> None:
        usable = [name for name in names if not self._best.is_skipped(name)]
        update_manifest(self.path, weights=usable[:count])
        self._best.remove_earlier(keep=count)

    def load_best(self, model: Model, *, fall_back: bool = True) -> BestWeights:
        """Reads the newest weights, or with `fall_back` the newest that can be loaded."""
        if not self.has_weights():
            raise NegjaxError(
                f"{self.path}: this model has no weights yet. Run its training command again."
            )
        seeds = read_manifest(self.path, "seeds")["seeds"]
        params, record = self._best.load(model.weight_shapes(len(seeds)), fall_back=fall_back)
        return BestWeights(params, tuple(BestEpoch(**choice) for choice in record["choices"]))

    def load_any_weights(self) -> BestWeights:
        """Reads the newest weights as a flat dictionary, without building their network."""
        arrays, record = self._best.load()
        return BestWeights(arrays, tuple(BestEpoch(**choice) for choice in record["choices"]))


class ParserFolder:
    """A whole parser: one model folder, or a manifest beside a model folder for each pass."""

    def __init__(self, path: Path) -> None:
        self.path = path
        manifest = read_manifest(path)
        self.needs: tuple[str, ...] = tuple(manifest["needs"])
        self._chosen_seed = manifest.get("chosen_seed")
        self.passes = [ModelFolder(path)]
        if "settings" not in manifest:
            names = manifest.get("passes")
            if not (names and isinstance(names, list) and all(map(_is_pass_name, names))):
                raise NegjaxError(f"{path}: this model is damaged. Restore it from a copy.")
            self.passes = [ModelFolder(path / name) for name in names]

    @classmethod
    def find(cls, path: files.PathLike) -> "ParserFolder":
        """Returns the parser in a training folder, or in a model folder moved out of one."""
        return cls(find_model(path))

    def graph_layers(self) -> set[str]:
        """Returns the values of `--graph_layer` that the passes were trained with."""
        settings = [read_manifest(folder.path, "settings")["settings"] for folder in self.passes]
        return {str(s.get("graph_layer")) for s in settings if isinstance(s, dict)}

    def chosen(self, last_pass: BestWeights) -> int:
        """Returns the index of the seed that was chosen on the development set.

        An unfinished run has not recorded one yet, so the scores of its last pass decide.
        """
        seeds = [choice.seed for choice in last_pass.choices]
        return seeds.index(self._chosen_seed) if self._chosen_seed in seeds else last_pass.chosen

    def keep_only(self, seed: int | None) -> int:
        """Removes the weights of all seeds but one, by default the chosen one, and returns it."""
        best = [folder.load_any_weights() for folder in self.passes]
        seeds = [choice.seed for choice in best[-1].choices]
        if seed is not None:
            check_seed(seed, [seeds[index] for index in usable_seeds(best)])
        index = self.chosen(best[-1]) if seed is None else seeds.index(seed)
        for folder, weights in zip(self.passes, best, strict=True):
            folder.replace_seeds(weights.select(slice(index, index + 1)))
        if "chosen_seed" in read_manifest(self.path):
            update_manifest(self.path, chosen_seed=seeds[index])
        return seeds[index]


def _is_pass_name(name: object) -> bool:
    return isinstance(name, str) and name.isidentifier()
