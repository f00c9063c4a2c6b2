"""A trained graph parser, ready to resolve sentences."""

from collections.abc import Iterable

from negjax import files
from negjax.annotation.needs import check_needs
from negjax.annotation.sentence import Sentence
from negjax.neural.model_folder import ModelFolder
from negjax.neural.parallel import Devices
from negjax.neural.prediction import Predictor


class GraphResolver:
    """Uses the seed chosen on development data or, as an ensemble, all seeds."""

    def __init__(self, checkpoint: files.PathLike, ensemble: bool = False) -> None:
        folder, devices = ModelFolder.find(checkpoint), Devices()
        model = folder.load_model()
        best = folder.load_best(model)
        self.needs = model.settings.needs
        self._params = devices.place(best.params if ensemble else best.only(best.chosen))
        self._predictor = Predictor(model, devices, ensemble)

    def resolve(self, sentences: Iterable[Sentence]) -> list[Sentence]:
        """The sentences with predicted negations in place of any that they had."""
        sentences = list(sentences)
        check_needs(sentences, self.needs)
        return self._predictor.answer(self._params, self._predictor.prepare(sentences))[0]
