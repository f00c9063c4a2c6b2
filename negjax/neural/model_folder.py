"""A model on disk: self-contained, movable, and free of pickles."""

from dataclasses import asdict, dataclass
from pathlib import Path

import jax
import numpy as np

from negjax import files, stored
from negjax.config import NetworkSettings
from negjax.errors import NegjaxError
from negjax.neural.checkpoints import Checkpoints
from negjax.neural.inputs.vectors import Vectors
from negjax.neural.inputs.vocabulary import Vocabulary
from negjax.neural.model import Model
from negjax.neural.parallel import Tree
from negjax.runs.manifest import MODEL_VERSION, find_model, read_manifest, write_manifest

SYSTEM = "graph_parser"


@dataclass(frozen=True)
class Choice:
    """The epoch that a seed keeps, the development score that chose it, and its development FN."""

    seed: int
    epoch: int
    score: float
    fn: float


@dataclass(frozen=True)
class Best:
    """Each seed's best weights so far, stacked along their first axis."""

    params: Tree
    choices: tuple[Choice, ...]

    @property
    def chosen(self) -> int:
        """The index of the seed with the best development FN; of equals, the first."""
        return int(np.argmax([choice.fn for choice in self.choices]))

    def only(self, index: int) -> Tree:
        """One seed's weights, still with the seed axis."""
        return jax.tree.map(lambda leaf: leaf[index : index + 1], self.params)


class ModelFolder:
    """Reads and writes one model folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._best = Checkpoints(path / "best")

    @classmethod
    def find(cls, path: files.PathLike) -> "ModelFolder":
        """The model in a training folder, or in a model folder moved out of one."""
        return cls(find_model(path))

    def has_weights(self) -> bool:
        """Whether `save_best` has finished."""
        return self._best.exists()

    def save_model(self, model: Model, seeds: range) -> None:
        """Writes all but the weights, the manifest last."""
        strings = model.vocabulary.to_json() | {"vectors": model.vectors.words}
        stored.write_json(self.path / "vocabulary.json", MODEL_VERSION, strings)
        with files.replacing(self.path / "vectors.npy") as stream:
            np.save(stream, model.vectors.table, allow_pickle=False)
        manifest = {
            "system": SYSTEM,
            "needs": model.settings.needs,
            "seeds": list(seeds),
            "settings": asdict(model.settings),
        }
        write_manifest(self.path, manifest)

    def load_model(self) -> Model:
        """Reads all but the weights."""
        if (system := read_manifest(self.path)["system"]) != SYSTEM:
            raise NegjaxError(f"{self.path}: the system {system!r} is unknown. Upgrade negjax.")
        manifest = read_manifest(self.path, "seeds", "settings")
        strings = stored.read_json(self.path / "vocabulary.json", MODEL_VERSION, "vectors")
        try:
            vectors = Vectors(strings["vectors"], np.load(self.path / "vectors.npy"))
            settings = NetworkSettings(**manifest["settings"])
            return Model(settings, Vocabulary.from_json(strings), vectors)
        except (OSError, EOFError, ValueError, KeyError, TypeError) as error:
            raise NegjaxError(
                f"{self.path}: this model is damaged ({error}). Restore it from a copy."
            ) from error

    def save_best(self, best: Best) -> None:
        """Replaces the weights."""
        self._best.save(best.params, {"choices": [asdict(choice) for choice in best.choices]})

    def load_best(self, model: Model) -> Best:
        """Reads the weights."""
        if not self.has_weights():
            raise NegjaxError(
                f"{self.path}: this model has no weights yet. Run its training command again."
            )
        seeds = read_manifest(self.path, "seeds")["seeds"]
        params, record = self._best.load(like=model.weight_shapes(len(seeds)))
        return Best(params, tuple(Choice(**choice) for choice in record["choices"]))
