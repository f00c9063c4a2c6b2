"""A whole training run: begin or resume, train and save each epoch, then score."""

import logging
import time
from collections.abc import Sequence
from typing import Any

from negjax import datasets, files, formats
from negjax.annotation.sentence import Sentence
from negjax.config import Settings
from negjax.datasets.glove import find_vectors
from negjax.errors import FormatError
from negjax.neural import parallel
from negjax.neural.inputs.needs import check_needs
from negjax.neural.inputs.vectors import Vectors, read_vectors
from negjax.neural.inputs.vocabulary import Vocabulary
from negjax.neural.model import Model, has_work_in
from negjax.neural.model_folder import SYSTEM, Best, Choice
from negjax.neural.prediction import Predictor
from negjax.neural.training import results
from negjax.neural.training.loop import Trainer
from negjax.neural.training.progress import Progress
from negjax.neural.training.run_folder import RunFolder
from negjax.neural.training.selection import dev_scores, keep_best
from negjax.neural.training.step import State

_log = logging.getLogger(__name__)


def train(
    settings: Settings,
    output_dir: files.PathLike,
    *,
    overwrite: bool = False,
    num_devices: int | None = None,
) -> dict[str, Any]:
    """Trains, resumes or recalls the run in a folder, and returns what its `results.json` holds."""
    data = datasets.load(settings.data)
    for sentences in data.splits.values():
        check_needs(sentences, settings.network.needs)
    _check_writable(data.splits)
    devices = parallel.Devices(num_devices)
    fingerprints = data.fingerprints()
    folder = RunFolder(output_dir)
    with folder.locked():
        if overwrite or not folder.holds(settings, fingerprints):
            model, vectors = new_model(settings, data.splits["train"])
            folder.begin(settings, fingerprints, {"sentences": data.source, "vectors": vectors})
            folder.model.save_model(model, settings.training.seeds)
        elif finished := folder.results():
            _log.info("%s holds this run, finished. --overwrite trains it again.", folder.path)
            return finished
        run = _Run(settings, folder, data.splits, devices)
        _log.info(
            "Sentences: %(sentences)s. Vectors: %(vectors)s.", folder.description()["sources"]
        )
        try:
            run.train()
            return folder.finish(run.score())
        except KeyboardInterrupt:
            but = ", without --overwrite," if overwrite else ""
            raise KeyboardInterrupt(f"Run the same command{but} to go on from here.") from None


def _check_writable(splits: results.Splits) -> None:
    """Finds out now, not after the last epoch, whether the predictions can be written."""
    try:
        formats.render([*splits["dev"], *splits.get("test", ())], "starsem")
    except FormatError as error:
        raise FormatError(f"{error} A run writes its dev and test sentences as *SEM.") from None


def new_model(settings: Settings, sentences: Sequence[Sentence]) -> tuple[Model, str]:
    """A model for some training sentences, and a description of its word vectors."""
    vectors, (path, description) = Vectors.none(), find_vectors(settings.data)
    if path is not None:
        forms = {form for sentence in sentences for form in sentence.forms}
        wanted = forms | {form.lower() for form in forms}
        vectors = read_vectors(path, settings.data.max_vectors, wanted)
        known = sum(vectors.row(form) > 0 for form in forms)
        description += (
            f" ({len(vectors.words):,} kept, for {known / len(forms):.0%} of training words)"
        )
    # A word that no step sees would keep its random vector. It is better off as unknown.
    vocabulary = Vocabulary.of([s for s in sentences if has_work_in(s, settings.network)])
    return Model(settings.network, vocabulary, vectors), description


class _Run:
    """A run that has begun in its folder, from which it takes all its state."""

    def __init__(
        self,
        settings: Settings,
        folder: RunFolder,
        splits: results.Splits,
        devices: parallel.Devices,
    ) -> None:
        self._settings, self._folder, self._splits, self._devices = (
            settings,
            folder,
            splits,
            devices,
        )
        self._model = folder.model.load_model()
        self._predictor = Predictor(self._model, devices)
        self._history: list[dict[str, Any]] = []

    def train(self) -> None:
        """Runs the epochs that remain."""
        folder, training = self._folder, self._settings.training
        trainer = Trainer(self._model, training, self._splits["train"], self._devices)
        if folder.latest.exists():
            state, record = folder.latest.load(like=trainer.state_shapes())
            self._history = record["history"]
            _log.info("Resuming after epoch %d.", self._history[-1]["epoch"])
        else:
            state = trainer.initial_state()
        has_best = self._history or folder.model.has_weights()
        best = folder.model.load_best(self._model) if has_best else None
        done = len(self._history) // training.num_seeds
        state = self._devices.place(state)
        dev = self._predictor.prepare(self._splits["dev"])

        with Progress(done, training.epochs, trainer.schedule.steps_per_epoch) as progress:
            for epoch in range(done + 1, training.epochs + 1):
                start = time.perf_counter()
                state, losses = trainer.run_epoch(state, epoch, progress.step)
                scores = [
                    dev_scores(self._splits["dev"], answers, self._model.settings.gold_cues)
                    for answers in self._predictor.answer(state.params, dev)
                ]
                seconds = round(time.perf_counter() - start, 2)
                lines = [
                    {"epoch": epoch, "seed": seed, "loss": loss, "dev": s, "seconds": seconds}
                    for seed, loss, s in zip(training.seeds, losses.tolist(), scores, strict=True)
                ]
                best = self._save_epoch(parallel.fetch(state), lines, best)
                progress.finish_epoch(lines, best.choices[best.chosen].fn)
        folder.write_metrics(self._history)

    def _save_epoch(self, state: State, lines: list[dict[str, Any]], best: Best | None) -> Best:
        """Saves the best weights first: if the rest is cut short, the epoch is merely run again."""
        by = "FN" if self._settings.training.select_by == "fn" else "arcs"
        choices = [Choice(x["seed"], x["epoch"], x["dev"][by], x["dev"]["FN"]) for x in lines]
        kept = keep_best(best, state.params, choices)
        if kept is not best:
            self._folder.model.save_best(kept)
        self._history += lines
        self._folder.latest.save(state, {"history": self._history})
        self._folder.write_metrics(self._history)
        return kept

    def score(self) -> dict[str, Any]:
        """Scores the weights as saved, and writes the chosen seed's predictions."""
        best = self._folder.model.load_best(self._model)
        params = self._devices.place(best.params)
        gold = {split: sentences for split, sentences in self._splits.items() if split != "train"}

        def answers(predictor: Predictor) -> list[results.Splits]:
            by_split = [predictor.answer(params, predictor.prepare(s)) for s in gold.values()]
            return [dict(zip(gold, seed, strict=True)) for seed in zip(*by_split, strict=True)]

        by_seed, ensemble = answers(self._predictor), None
        if len(by_seed) > 1:
            (ensemble,) = answers(Predictor(self._model, self._devices, ensemble=True))
        for split, sentences in by_seed[best.chosen].items():
            formats.write(sentences, self._folder.path / f"{split}.starsem")
        return {
            "system": SYSTEM,
            **self._folder.description(),
            "environment": results.environment(self._devices),
            "training_seconds": round(sum(x["seconds"] for x in self._history) / len(by_seed)),
            **results.summarise(best, gold, by_seed, ensemble),
        }
