"""The life of a run of any system: check the data, begin or resume, train, score and finish."""

import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from negjax import datasets, files, formats
from negjax.annotation.needs import check_needs
from negjax.config import HardwareSettings
from negjax.errors import FormatError, NegjaxError, SettingsError
from negjax.runs import adaptation, results
from negjax.runs.adaptation import REPLAY_FOLDER
from negjax.runs.calibration import write_calibration
from negjax.runs.folder import RunFolder
from negjax.runs.manifest import STATUS_FOLDER, load_system
from negjax.runs.settings import Settings
from negjax.scoring.confidence import fit_calibration
from negjax.scoring.report import score


class Training(ABC):
    """What a system contributes to a run. `run` calls these methods in the order given here.

    Only `train` has to be written. The defaults suit a system that trains in one process, has no
    seeds, and starts afresh if it is interrupted.
    """

    def __init__(
        self,
        settings: Settings,
        hardware: HardwareSettings,
        data: datasets.Dataset,
        folder: RunFolder,
    ) -> None:
        self.settings = settings
        self.hardware = hardware
        self.data = data
        self.folder = folder
        # In a grid, the run before this one, which differs from it only in `VMAPPED_SETTINGS`.
        self.peer: Training | None = None

    @classmethod
    def check_settings(cls, settings: Settings, hardware: HardwareSettings) -> None:
        """Raises a `SettingsError` for settings that cannot be trained, before data is loaded."""
        if hardware.num_hosts > 1:
            raise SettingsError(
                f"--system={settings.system} trains in one process. Leave out --num_hosts."
            )

    @classmethod
    def load_data(cls, settings: Settings) -> datasets.Dataset:
        """Loads the run's sentences, and refuses now any that would stop the run later."""
        return adaptation.with_replay(_load_sentences(settings), settings, formats.read)

    def follow_first_host(self) -> None:
        """Does the whole work of a host other than host 0, which alone uses the folder."""
        raise NotImplementedError

    @contextlib.contextmanager
    def context(self) -> Iterator[None]:
        """A context that encloses all that follows on host 0."""
        yield

    def can_rescore(self) -> bool:
        """Whether the finished run still has the files that it needs to add test scores."""
        return True

    def can_resume(self) -> bool:
        """Whether the unfinished run in the folder has saved anything to go on from."""
        return False

    def resume(self) -> None:
        """Reads the models of the unfinished run, in place of `prepare` and `begin`."""
        raise NotImplementedError

    def prepare(self) -> dict[str, Any]:
        """Loads what a new run starts from, and returns a description of it for `run.json`.

        Validate inputs here, because an earlier run in the folder has not been deleted yet.
        """
        return {"vectors": "none"}

    def input_paths(self) -> list[files.PathLike]:
        """The files and folders that the system's options name, which the run must not replace."""
        return []

    def begin(self) -> None:  # noqa: B027 - a system need not override this.
        """Writes what a new run stores before training. The folder has just been cleared."""

    @abstractmethod
    def train(self) -> None:
        """Trains on `self.data.splits`, and saves the model in `self.folder.model_path`.

        The system's own settings are `self.settings.options`. End with `write_manifest`, giving it
        at least `system`, the system's name, and `needs`, the inputs that it needs besides words.
        """

    @classmethod
    def train_together(cls, runs: Sequence[Self]) -> Iterator[tuple[Self, NegjaxError | None]]:
        """Trains the points of a grid, in place of `train`. It yields each with any error."""
        for training in runs:
            training.train()
            yield training, None

    def evaluate(self) -> dict[str, Any]:
        """Chooses a seed on the development set, completes the model, and returns its results."""
        gold = {split: data for split, data in self.data.splits.items() if split != "train"}
        predictions = self.predict(gold)
        chosen = results.best_on_dev(gold, predictions)
        self.folder.write_predictions(chosen.sentences)
        if calibration := fit_calibration(gold["dev"], chosen.sentences["dev"]):
            write_calibration(self.folder.model_path, **calibration._asdict())
        adaptation.inherit(self.settings, self.folder.model_path, REPLAY_FOLDER, STATUS_FOLDER)
        return {
            **self.finish(chosen.seed),
            **results.summarise(gold, predictions, chosen.seed),
            **adaptation.compare(self.settings, self.data, self.folder, _full_negation_f1),
        }

    def predict(self, gold: results.Splits) -> results.Predictions:
        """Predicts the development and test sentences with the model as it was saved."""
        system = load_system(self.folder.model_path)
        predicted = {split: system.resolve(sentences) for split, sentences in gold.items()}
        return results.Predictions([results.SeedPredictions(None, None, predicted)])

    def finish(self, chosen_seed: int | None) -> dict[str, Any]:
        """Completes the model, and returns any entries to add to `results.json` or to replace."""
        return {}


def run(
    settings: Settings,
    hardware: HardwareSettings,
    output_dir: files.PathLike,
    overwrite: bool,
    extend: bool = False,
) -> dict[str, Any]:
    """Trains or resumes the run in a folder, and returns the contents of its `results.json`.

    A finished run is not trained again. On any host but host 0, the result is empty.
    """
    training_class: type[Training] = settings.spec.import_module().Training
    training_class.check_settings(settings, hardware)
    folder = RunFolder(output_dir)
    data = training_class.load_data(settings)
    if hardware.host == 0:
        settings = _with_stored_precision(settings, None if overwrite else folder)
    training = training_class(settings, hardware, data, folder)
    if hardware.host > 0:
        training.follow_first_host()
        return {}

    if extend:
        _check_extendable(settings, folder, overwrite)
    with training.context(), folder.locked():
        if finished := _begin_or_resume(training, data.fingerprints(), overwrite, extend):
            return finished
        try:
            start = time.perf_counter()
            training.train()
            return _score(training, time.perf_counter() - start)
        except KeyboardInterrupt:
            if not training.can_resume():
                raise KeyboardInterrupt(
                    "The run has no checkpoint, so the same command starts it from the beginning."
                ) from None
            caveat = ", without --overwrite," if overwrite else ""
            raise KeyboardInterrupt(f"Run the same command{caveat} to go on from here.") from None


def run_together(
    runs: Mapping[Path, Settings], hardware: HardwareSettings, extend: bool = False
) -> dict[Path, dict[str, Any] | NegjaxError]:
    """Like `run`, for points of a grid that differ only in `VMAPPED_SETTINGS`.

    Each point's folder holds an ordinary run, which can also be resumed alone. The result has, for
    each folder, the contents of its `results.json` or the error that ended that point.
    """
    first = next(iter(runs.values()))
    training_class: type[Training] = first.spec.import_module().Training
    training_class.check_settings(first, hardware)
    data = training_class.load_data(first)
    fingerprints = data.fingerprints()
    outcomes: dict[Path, dict[str, Any] | NegjaxError] = {}
    unfinished: dict[Training, Path] = {}
    with contextlib.ExitStack() as stack:
        for path, settings in runs.items():
            try:
                folder = RunFolder(path)
                settings = _with_stored_precision(settings, folder)
                training = training_class(settings, hardware, data, folder)
                training.peer = next(reversed(unfinished), None)
                stack.enter_context(training.context())
                stack.enter_context(training.folder.locked())
                if finished := _begin_or_resume(training, fingerprints, False, extend):
                    outcomes[path] = finished
                else:
                    unfinished[training] = path
            except NegjaxError as error:
                outcomes[path] = error
        start = time.perf_counter()
        for training, failure in training_class.train_together(list(unfinished)):
            seconds = (time.perf_counter() - start) / len(unfinished)
            outcomes[unfinished[training]] = failure or _score(training, seconds)
    return outcomes


def _with_stored_precision(settings: Settings, resumed: RunFolder | None) -> Settings:
    """Gives `--precision=auto` the precision of the run that is resumed, or else reused."""
    reused = settings.flat().get("reuse")
    for folder in (resumed, RunFolder(reused) if reused else None):
        if folder and folder.has_run() and "precision" in settings.flat():
            settings = settings.with_precision(
                folder.description()["settings"].get("precision", "auto")
            )
    return settings


def _check_extendable(settings: Settings, folder: RunFolder, overwrite: bool) -> None:
    if overwrite:
        raise SettingsError("--extend keeps the run that --overwrite discards. Give one of them.")
    if "epochs" not in settings.flat():
        raise SettingsError(f"--system={settings.system} has no epochs. Leave out --extend.")
    if not folder.has_run():
        raise NegjaxError(f"{folder.path}: there is no run here to --extend. Check the path.")


def _begin_or_resume(
    training: Training, fingerprints: dict[str, str], overwrite: bool, extend: bool
) -> dict[str, Any] | None:
    """Gets a run ready to train, or returns its results if it has finished."""
    settings, folder = training.settings, training.folder
    has_begun = False
    if not overwrite:
        if extend:
            folder.reopen_for_more_epochs(settings, fingerprints, training.can_rescore)
        folder.reopen_for_test_scoring(settings, fingerprints, training.can_rescore)
        has_begun = folder.has_begun(settings, fingerprints)
    if has_begun and (finished := folder.load_results()):
        return finished

    if has_begun and training.can_resume():
        training.resume()
    else:
        sources = {"sentences": training.data.source} | training.prepare()
        folder.begin(settings, fingerprints, sources, training.input_paths())
        training.begin()
    return None


def _score(training: Training, seconds: float) -> dict[str, Any]:
    """Evaluates a trained run, and writes the results."""
    summary = {"system": training.settings.system} | training.folder.description()
    summary |= {"environment": results.environment(), "training_seconds": round(seconds)}
    return training.folder.finish(summary | training.evaluate())


def _full_negation_f1(model: Path, splits: dict[str, Any]) -> dict[str, float]:
    system = load_system(model)
    gold = {name: formats.read(x) if isinstance(x, Path) else x for name, x in splits.items()}
    return {name: score(x, system.resolve(x)).measures["FN"] for name, x in gold.items()}


def _load_sentences(settings: Settings) -> datasets.Dataset:
    data = datasets.load(settings.data)
    for sentences in data.splits.values():
        check_needs(sentences, settings.network.needs)
    if settings.network.learn_syntax:
        check_needs(data.splits["train"], ["trees to learn from"])
    try:
        formats.render([*data.splits["dev"], *data.splits.get("test", ())], "starsem")
    except FormatError as error:
        raise FormatError(f"{error} A run writes its dev and test sentences as *SEM.") from None
    return data
