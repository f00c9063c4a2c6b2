"""Scores a trained run with its weights as saved, and writes the chosen seed's predictions."""

from collections.abc import Sequence
from typing import Any

from negjax.annotation.sentence import Sentence
from negjax.neural.model_folder import Best
from negjax.neural.parallel import compile_all
from negjax.neural.predict import Predictor
from negjax.neural.resolver import refine
from negjax.neural.training.folder import NeuralFolder
from negjax.runs import results
from negjax.scoring.report import score


def score_run(
    folder: NeuralFolder, predictors: Sequence[Predictor], splits: results.Splits
) -> dict[str, Any]:
    """The scores in `results.json`. Each seed's passes go with each other."""
    folders = zip(folder.passes.values(), predictors, strict=True)
    weights = [own.model.load_best(predictor.model) for own, predictor in folders]
    gold = {split: sentences for split, sentences in splits.items() if split != "train"}
    by_seed, ensemble = _answers(predictors, weights, gold, together=False), None
    if len(by_seed) > 1:
        joint = [Predictor(own.model, own.devices, ensemble=True) for own in predictors]
        (ensemble,) = _answers(joint, weights, gold, together=True)
    dev_fn = [score(gold["dev"], answers["dev"]).measures["FN"] for answers in by_seed]
    chosen = dev_fn.index(max(dev_fn))
    folder.write_predictions(by_seed[chosen])
    runs = [{"seed": choice.seed, "epoch": choice.epoch} for choice in weights[-1].choices]
    return results.summarise(runs, chosen, gold, by_seed, ensemble)


def _answers(
    predictors: Sequence[Predictor], weights: Sequence[Best], gold: results.Splits, together: bool
) -> list[dict[str, list[Sentence]]]:
    """The answers of each seed, or of all seeds together, by split."""
    first, place = predictors[0], predictors[0].devices.place
    params = place(weights[0].params)
    questions = [first.prepare(sentences) for sentences in gold.values()]
    compile_all(job for split in questions for job in first.compilations(params, split))
    by_split = [first.answer(params, split) for split in questions]
    answers = []
    for seed, own in enumerate(zip(*by_split, strict=True)):
        later = [
            (predictor, place(best.params if together else best.only(seed)))
            for predictor, best in zip(predictors[1:], weights[1:], strict=True)
        ]
        answers.append({split: refine(x, later) for split, x in zip(gold, own, strict=True)})
    return answers
