"""The training folder of a neural run, which has checkpoints."""

from negjax import files
from negjax.config import Settings
from negjax.neural.checkpoints import Checkpoints
from negjax.neural.model_folder import ModelFolder
from negjax.runs.folder import RunFolder
from negjax.stored import RESULTS


class NeuralFolder(RunFolder):
    """`model` has the best weights so far, and `latest` the state to resume from."""

    def __init__(self, path: files.PathLike) -> None:
        super().__init__(path)
        self.model, self.latest = ModelFolder(self.model_path), Checkpoints(self.latest_path)

    def holds(self, settings: Settings, fingerprints: dict[str, str]) -> bool:
        """Whether this very run has saved anything here. Refuses a folder with another run."""
        saved = (self.path / RESULTS).exists() or self.latest.exists() or self.model.has_weights()
        return super().holds(settings, fingerprints) and saved
