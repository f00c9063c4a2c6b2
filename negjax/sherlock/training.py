"""A SHERLOCK run: train under each regularisation, keep the best pair of CRFs on dev, score."""

import itertools
import logging
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from negjax import files
from negjax.annotation.affixes import stem_of
from negjax.annotation.needs import check_needs
from negjax.annotation.sentence import Sentence
from negjax.annotation.system import System
from negjax.config import Settings
from negjax.errors import NegjaxError
from negjax.runs import results
from negjax.runs.data import load_checked
from negjax.runs.folder import RunFolder
from negjax.runs.manifest import find_model
from negjax.scoring.report import score
from negjax.sherlock.crf import Crf
from negjax.sherlock.labels import labels_by_model
from negjax.sherlock.model import CUE_MODEL, MODELS, SYSTEM, Sherlock, features_of, questions
from negjax.sherlock.rebuilding import rebuild

_log = logging.getLogger(__name__)


def train(
    settings: Settings,
    output_dir: files.PathLike,
    overwrite: bool,
    load: Callable[[files.PathLike], System],
) -> dict[str, Any]:
    """Trains or recalls the run in a folder, and returns what its `results.json` holds."""
    data, folder = load_checked(settings), RunFolder(output_dir)
    fingerprints, checkpoint = data.fingerprints(), settings.sherlock.cue_checkpoint
    gold = {split: sentences for split, sentences in data.splits.items() if split != "train"}
    with folder.locked():
        if not overwrite:
            folder.add_test(settings, fingerprints)
            if folder.holds(settings, fingerprints) and (done := folder.recall()):
                return done
        cue_finder = _cue_finder(checkpoint, load, gold) if checkpoint else None
        folder.begin(settings, fingerprints, {"sentences": data.source, "vectors": "none"})
        if checkpoint:
            _copy(find_model(checkpoint), folder.model_path / CUE_MODEL)
        start = time.perf_counter()
        model, lines = _search(settings, data.splits["train"], gold["dev"], cue_finder)
        seconds = round(time.perf_counter() - start)
        model.save(folder.model_path)
        folder.write_metrics(lines)
        answers = {split: model.resolve(sentences) for split, sentences in gold.items()}
        folder.write_predictions(answers)
        facts = {
            "environment": results.environment("python-crfsuite"),
            "training_seconds": seconds,
            "regularisation": max(lines, key=_rank)["regularisation"],
        }
        scores = results.summarise([{"seed": None, "epoch": None}], 0, gold, [answers], None)
        return folder.finish({"system": SYSTEM, **folder.description(), **facts, **scores})


def _cue_finder(
    checkpoint: str, load: Callable[[files.PathLike], System], gold: results.Splits
) -> System:
    finder = load(checkpoint)
    if "cues" in finder.needs:
        raise NegjaxError(
            f"{checkpoint}: this model finds no cues. Give a --cue_checkpoint that was trained "
            "without --gold_cues."
        )
    for sentences in gold.values():
        check_needs(sentences, finder.needs)
    return finder


def _copy(source: Path, target: Path) -> None:
    try:
        shutil.copytree(source, target)
    except OSError as error:
        raise NegjaxError(
            f"{target}: the model that finds cues cannot be copied here. Check the free space."
        ) from error


def _search(
    settings: Settings, train: list[Sentence], dev: list[Sentence], cue_finder: System | None
) -> tuple[Sherlock, list[dict[str, Any]]]:
    """The best model, and the development scores of every pair of scope and event models."""
    # A sentence without a cue is never labelled, so none is learned from.
    negated = [sentence for sentence in train if sentence.negations]
    seen = [features_of(sentence.cues_only(), settings.network.needs) for sentence in negated]
    wanted = [labels_by_model(sentence) for sentence in negated]
    asked = questions(dev, cue_finder)
    dev_seen = [features_of(q, settings.network.needs) if q.negations else [] for q in asked]
    stem_is_event, penalties = _stem_is_event(negated), settings.sherlock.penalties

    crfs, labelled = {}, {}
    for name, (l1, l2) in itertools.product(MODELS, penalties):
        _log.info("Training the %s model with L1 %g and L2 %g.", name, l1, l2)
        labels, iterations = [own[name] for own in wanted], settings.sherlock.crf_iterations
        crf = crfs[name, l1, l2] = Crf.train(seen, labels, l1=l1, l2=l2, iterations=iterations)
        labelled[name, l1, l2] = [crf.label(each) if each else [] for each in dev_seen]

    lines: list[dict[str, Any]] = []
    for scope, event in itertools.product(penalties, repeat=2):
        labellings = zip(asked, labelled["scope", *scope], labelled["event", *event], strict=True)
        answers = [rebuild(*labelling, stem_is_event) for labelling in labellings]
        chosen = {"scope": scope, "event": event}
        lines.append({"regularisation": chosen, "dev": score(dev, answers).measures})
    best = {
        name: crfs[name, *pair] for name, pair in max(lines, key=_rank)["regularisation"].items()
    }
    return Sherlock(best, settings.network.needs, stem_is_event, cue_finder), lines


def _rank(line: dict[str, Any]) -> tuple[float, float]:
    return line["dev"]["FN"], line["dev"]["SM"] + line["dev"]["ET"]


def _stem_is_event(sentences: Sequence[Sentence]) -> bool:
    """Whether most affixed cues have their stem as an event. Some corpora mark no events."""
    votes = [
        any(piece.token == cue.token for piece in negation.event)
        for sentence in sentences
        for negation in sentence.negations or ()
        for cue in negation.cue
        if stem_of(cue, sentence.forms[cue.token])
    ]
    return 2 * sum(votes) > len(votes)
