"""A whole training run: begin or resume, train, then score."""

import logging
from collections.abc import Sequence
from typing import Any

from negjax import files
from negjax.annotation.sentence import Sentence
from negjax.config import HardwareSettings, Settings
from negjax.datasets.glove import find_vectors
from negjax.neural.inputs.vectors import Vectors, read_vectors
from negjax.neural.inputs.vocabulary import Vocabulary
from negjax.neural.model import Model, has_work_in
from negjax.neural.model_folder import SYSTEM
from negjax.neural.parallel import Devices
from negjax.neural.prediction import Predictor
from negjax.neural.training.epochs import train_epochs
from negjax.neural.training.folder import NeuralFolder
from negjax.neural.training.loop import Trainer
from negjax.neural.training.team import Team, digest
from negjax.runs import results
from negjax.runs.data import load_checked

_log = logging.getLogger(__name__)


def train(
    settings: Settings, hardware: HardwareSettings, output_dir: files.PathLike, overwrite: bool
) -> dict[str, Any]:
    """Trains, resumes or recalls the run in a folder, and returns what its `results.json` holds.

    On any host but the first, it only trains, and returns nothing.
    """
    data = load_checked(settings)
    fingerprints, sentences = data.fingerprints(), data.splits["train"]
    # Hosts must agree on all this, wherever each keeps its files.
    common = [vars(settings.network), vars(settings.training), fingerprints, hardware.split]
    devices, folder = Devices(hardware), NeuralFolder(output_dir)
    devices.check_seeds(settings.training.num_seeds)
    if hardware.host > 0:
        model = new_model(settings, sentences)[0]
        trainer = Trainer(model, settings.training, sentences, devices)
        Team(devices).follow(trainer, digest(model, common))
        return {}

    with Team(devices) as team, folder.locked():
        if not overwrite:
            folder.add_test(settings, fingerprints)
        if overwrite or not folder.holds(settings, fingerprints):
            model, vectors = new_model(settings, sentences)
            team.compare(digest(model, common))
            folder.begin(settings, fingerprints, {"sentences": data.source, "vectors": vectors})
            folder.model.save_model(model, settings.training.seeds)
        elif finished := folder.recall():
            return finished
        else:
            model = folder.model.load_model()
            team.compare(digest(model, common))
        _log.info(
            "Sentences: %(sentences)s. Vectors: %(vectors)s.", folder.description()["sources"]
        )
        predictor = Predictor(model, Devices(HardwareSettings(num_devices=devices.count)))
        try:
            history = train_epochs(
                folder,
                settings.training,
                team=team,
                trainer=Trainer(model, settings.training, sentences, devices),
                predictor=predictor,
                dev=data.splits["dev"],
                save_seconds=hardware.save_seconds,
            )
            seconds = sum(line["seconds"] for line in history) / settings.training.num_seeds
            facts = {
                "environment": devices.environment(),
                "training_seconds": round(seconds),
            }
            scores = _score(folder, predictor, data.splits)
            return folder.finish({"system": SYSTEM, **folder.description(), **facts, **scores})
        except KeyboardInterrupt:
            but = ", without --overwrite," if overwrite else ""
            raise KeyboardInterrupt(f"Run the same command{but} to go on from here.") from None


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


def _score(folder: NeuralFolder, predictor: Predictor, splits: results.Splits) -> dict[str, Any]:
    """Scores the weights as saved, and writes the chosen seed's predictions."""
    best = folder.model.load_best(predictor.model)
    params = predictor.devices.place(best.params)
    gold = {split: sentences for split, sentences in splits.items() if split != "train"}

    def answers(predictor: Predictor) -> list[results.Splits]:
        by_split = [predictor.answer(params, predictor.prepare(s)) for s in gold.values()]
        return [dict(zip(gold, seed, strict=True)) for seed in zip(*by_split, strict=True)]

    by_seed, ensemble = answers(predictor), None
    if len(by_seed) > 1:
        (ensemble,) = answers(Predictor(predictor.model, predictor.devices, ensemble=True))
    folder.write_predictions(by_seed[best.chosen])
    runs = [{"seed": choice.seed, "epoch": choice.epoch} for choice in best.choices]
    return results.summarise(runs, best.chosen, gold, by_seed, ensemble)
