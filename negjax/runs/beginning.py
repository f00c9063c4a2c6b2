"""Decides whether a command begins a run, goes on with one, or finds it finished.

A finished run stays whole until another has finished in its place. So a run that overwrites or
extends it trains in a subfolder, `RunFolder.replacement`.
"""

import logging
import uuid

from negjax import datasets
from negjax.errors import NegjaxError
from negjax.runs import inputs, leaks
from negjax.runs.folder import RunFolder
from negjax.runs.request import Change, Request, other_settings
from negjax.runs.results import Description, Results
from negjax.runs.training import Training
from negjax.text.words import check_language

_log = logging.getLogger(__name__)


def begin_or_resume(training: Training, overwrite: bool, extend: bool) -> Results | None:
    """Gets a run ready to train, or returns its results if it has finished."""
    settings, folder = training.settings, training.folder
    folder.take_files_of(folder.replacement)
    recorded = folder.description() if folder.has_run() and not overwrite else None
    digests = dict(inputs.digests(settings, recorded))
    if settings.network.upos:  # The fingerprints cover only the other column of tags.
        digests["upos"] = datasets.fingerprint(training.data.splits["train"], upos=True)
    request = Request(settings, training.data.fingerprints(), digests, extend)
    if recorded is None:
        _begin(training, request)
    elif not folder.is_finished():
        _resume(training, request)
    elif folder.replacement.has_run() and request.is_for(folder.replacement.description()):
        training.folder = folder.replacement
        _resume(training, request)
    else:
        results = folder.results()
        if not (change := request.change_to(results, folder.path)):
            _log.info("%s holds this run, finished. --overwrite trains it again.", folder.path)
            return results
        _reopen(training, request, change, results)
    return None


def _begin(training: Training, request: Request, earlier: Description | None = None) -> None:
    """Starts a run. All its inputs are checked before anything in the folder is removed.

    `earlier` is the description of this same run, if it began before but has saved nothing.
    """
    settings, folder = training.settings, training.folder
    check_language(settings.data.language)
    inputs.check_pipelines(settings)
    sources = {"sentences": training.data.source, "is_altered": training.data.is_altered}
    sources |= training.prepare()
    folder.check_free(request.fingerprints, inputs.paths_of(settings))
    if not earlier or earlier["fingerprints"] != request.fingerprints:
        leaks.check_splits(settings, training.data, training.task.name)
    for inner in (folder.replacement, *folder.turns()):
        folder.discard(inner)
    if folder.is_finished():
        training.folder = folder = folder.replacement
    folder.clear()
    description = Description(
        id=uuid.uuid4().hex,
        task=training.task.name,
        main_measure=training.task.main_measure,
        settings=settings.flat(),
        given=sorted(settings.given),
        sources=sources,
        fingerprints=request.fingerprints,
        inputs=request.digests,
        predictions={},
    )
    folder.describe(description)
    leaks.record_training_data(folder, settings, training.data.splits["train"])
    training.begin()


def _resume(training: Training, request: Request) -> None:
    """Goes on with an unfinished run, whose description gets any new paths, epochs or test set."""
    folder = training.folder
    run = folder.description()
    change = request.change_to(run, folder.path)
    if not training.can_resume():
        _begin(training, request, earlier=run)
        return
    _check_change(training, request, change)
    training.resume()
    folder.describe(request.continuing(run))


def _reopen(training: Training, request: Request, change: Change, results: Results) -> None:
    """Gets a finished run ready for more epochs, or for its test scores."""
    folder = training.folder
    if not training.can_rescore():
        remedy = "add its test scores. Use predict and evaluate instead"
        if Change.MORE_EPOCHS in change:
            remedy = "go on. Restore it, or start a new run from the model with --init_from"
        raise NegjaxError(f"{folder.latest_path}: this is gone, and the run needs it to {remedy}.")
    _check_change(training, request, change)
    run = folder.description() | {"settings": results["settings"], "sources": results["sources"]}
    if Change.MORE_EPOCHS not in change and training.can_resume():
        training.resume()  # Its weights stay as they are, so its results hold in the meantime.
        folder.describe(request.continuing(run))
        return

    check_no_other_replacement(folder)
    if not training.can_resume():
        _begin(training, request)
        return
    earlier = other_settings(run, request.settings)
    last_epochs = [line["epoch"] for line in folder.read_metrics()[-1:]]
    if earlier.keys() == {"epochs"} and all(epoch < earlier["epochs"] for epoch in last_epochs):
        _log.warning("%s stopped early, and goes on only with a higher --patience.", folder.path)
    training.resume()  # This checks the model and the data, before anything is written.
    folder.discard(folder.replacement)
    folder.copy_to_replacement()
    folder.replacement.describe(request.continuing(run) | {"predictions": {}})
    training.folder = folder.replacement
    training.resume()


def _check_change(training: Training, request: Request, change: Change) -> None:
    folder = training.folder
    folder.check_free(request.fingerprints)
    if Change.TEST_SCORES in change:
        leaks.check_splits(training.settings, training.data, training.task.name)
    if Change.MORE_EPOCHS in change and "reused" in folder.description()["sources"]:
        raise NegjaxError(
            f"{folder.path}: this run reused another's passes, so it cannot be extended. Extend "
            "a run that trains its own passes, and reuse that one."
        )


def check_no_other_replacement(folder: RunFolder) -> None:
    """An extension corrects an earlier one, but does not discard the work of an `--overwrite`."""
    replacement = folder.replacement
    if not replacement.has_run() or "merged_from" in replacement.description()["sources"]:
        return
    if replacement.run_id() != folder.run_id():
        raise NegjaxError(
            f"{replacement.path}: this run was begun with --overwrite, to replace the one in "
            f"{folder.path}. Finish it, or delete that subfolder."
        )
