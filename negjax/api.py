"""The public functions that load, train and compare systems. Each imports what it needs lazily."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from negjax import stored
from negjax.annotation.sentence import Sentence
from negjax.annotation.statuses import split_labels
from negjax.config import HardwareSettings, ReadingSettings, describe
from negjax.errors import SettingsError
from negjax.files import PathLike, expanded
from negjax.flags import parse
from negjax.models.calibration import read_calibration
from negjax.models.manifest import (
    BUNDLED,
    REPLAY_FOLDER,
    STATUS_FOLDER,
    check_seed,
    find_model,
    has,
    is_ensemble,
    language_of,
    load_system,
    pipeline_of,
    read_manifest,
    seeds_of_model,
    taking_gold_cues,
)
from negjax.neural import forked  # noqa: F401 - its hook must be registered before any fork.
from negjax.resolver import Resolver
from negjax.scoring.calibration import PlattScaling
from negjax.spacy_input import with_pipeline
from negjax.text.resolving import StatusModel
from negjax.text.words import ENGLISH

if TYPE_CHECKING:
    from negjax.annotation.projection import Projection
    from negjax.scoring.bootstrap import Difference
    from negjax.scoring.report import Report

SPLIT = "test"  # The split that a model is scored on by default.
SAMPLES = 1_000_000  # The default number of bootstrap samples.
ERRORS_SPLIT = "dev"  # It is not the test set, because studying that set's errors is tuning on it.


def load(
    checkpoint: PathLike | None = None,
    *,
    ensemble: bool = False,
    seed: int | None = None,
    gold_cues: bool = False,
    precision: str = "auto",
) -> Resolver:
    """Loads a trained model, ready to find negations.

    Args:
        checkpoint: The `output_dir` of a training run, a model folder, or `"hf://OWNER/NAME"` for
            a model on the Hugging Face hub, which may end in `@REVISION`. The default, or
            `"bundled"`, is the English model that comes with negjax.
        ensemble: Average the outputs of all the run's seeds. By default, only the seed with the
            best development score is used, unless the model was exported as an ensemble.
        seed: Use this seed of the run. Only the chosen seed has calibrated probabilities.
        gold_cues: Make a two-pass parser skip its pass for cues. `resolve` then keeps the cues of
            the sentences that it is given, and predicts their scopes and events.
        precision: The precision of matrix products: `"float32"`, `"bfloat16"`, or `"native"` for
            JAX's default on the device. With `"auto"`, a model predicts in the precision that its
            run was scored in, or in bfloat16 if it has format version 1. Hardware without bfloat16
            instructions then uses float32.

    Returns:
        A `Resolver`. Call it on a text, or give its `resolve` method tokenised sentences.

    Raises:
        NegjaxError: If the folder holds no model, if the model is damaged or from a later release,
            if it cannot be downloaded, if it uses a graph layer that has not been registered, or
            if it cannot take gold cues or lacks the seed.

    Example:
        >>> import negjax
        >>> resolve = negjax.load()
        >>> doc = resolve("The letter never arrived.")
        >>> [span.text for span in doc.negations[0].cue]
        ['never']
    """
    if (checkpoint is None or checkpoint == BUNDLED) and not gold_cues and seed is None:
        return _bundled(precision)
    folder = find_model(BUNDLED if checkpoint is None else checkpoint)
    if seed is not None:
        if ensemble:
            raise SettingsError(
                "--ensemble uses every seed, and --seed only one. Give one of them."
            )
        check_seed(seed, seeds_of_model(folder))
    ensemble = ensemble or (is_ensemble(folder) and seed is None)
    parser = load_system(
        taking_gold_cues(folder) if gold_cues else folder, ensemble, precision, seed
    )
    load_status_model = None
    if has(folder, STATUS_FOLDER) and not gold_cues:
        # It is read now, so that the resolver outlives the folder and a pickle of it is complete.
        model = _status_model(folder, ensemble, precision, seed)
        load_status_model = partial(StatusModel, *model)
    # Another seed's confidences, or an ensemble's, are not those that were calibrated.
    is_calibrated = not ensemble and seed in (None, read_manifest(folder).get("chosen_seed"))
    calibration = _calibration(folder) if is_calibrated else None
    flagfile = folder.parent / stored.FLAGFILE  # In a status run, it is not that of the parser.
    return Resolver(
        with_pipeline(parser, pipeline_of(folder)),
        flagfile=str(flagfile) if flagfile.is_file() and not load_status_model else "FLAGFILE",
        language=language_of(folder),
        # Only the bundled model, and those that were adapted from it, carry sentences to replay.
        reads_english=language_of(folder) == ENGLISH and has(folder, REPLAY_FOLDER),
        calibration=calibration,
        load_status_model=load_status_model,
    )


@cache
def _bundled(precision: str) -> Resolver:
    folder = find_model(BUNDLED)
    return Resolver(
        load_system(folder, precision=precision),
        reload=partial(_bundled, precision),
        reads_english=True,
        calibration=_calibration(folder),
        load_status_model=partial(_bundled_status_model, precision),
    )


@cache
def _bundled_status_model(precision: str) -> StatusModel:
    return _status_model(find_model(BUNDLED), ensemble=False, precision=precision)


def _status_model(
    folder: Path, ensemble: bool, precision: str, seed: int | None = None
) -> StatusModel:
    folder /= STATUS_FOLDER
    statuses, attributes = split_labels(read_manifest(folder, "labels")["labels"])
    names = ["temperature", *(f"{name}_temperature" for name in attributes)]
    temperature, *others = read_calibration(folder, *names) or [1.0] * len(names)
    system = load_system(folder, ensemble, precision, seed)
    return StatusModel(system, statuses, temperature, dict(zip(attributes, others, strict=True)))


def _calibration(folder: Path) -> PlattScaling | None:
    parameters = read_calibration(folder, *PlattScaling._fields)
    return PlattScaling(*parameters) if parameters else None


def fit(
    output_dir: PathLike | None = None,
    *,
    flagfile: PathLike | Sequence[PathLike] = (),
    overwrite: bool = False,
    extend: bool = False,
    **flags: Any,
) -> dict[str, Any]:
    """Trains a model and scores it, as `negjax train` does.

    If `output_dir` holds an unfinished run with the same settings and data, that run is resumed.
    If the run has finished, its results are returned at once. Afterwards, `load(output_dir)` gives
    the trained model. Progress goes to the `negjax` logger, or to a bar in a terminal.

    Args:
        output_dir: The folder for the model, checkpoints, metrics, predictions and results. It
            may be left to a flagfile.
        flagfile: One or more of the files that `--flagfile` takes. Other arguments override them.
        overwrite: Start again even if the folder holds a run. A finished one stays usable until
            the new one has finished.
        extend: Go on training the run in the folder, up to a higher `epochs`, `cue_epochs`,
            `patience` or `num_seeds`. All other flags must be those that it began with.
        **flags: Any other flag of `negjax train`, without its dashes. A switch takes
            `True` or `False`, so `--nolemmas` is `lemmas=False`. The defaults are the paper's
            parser without syntax. `negjax train --helpfull` lists them all. The usual ones are:

            - `system`: `"graph_parser"`, `"two_pass"`, `"sherlock"` or `"status"`.
            - `dataset`: a corpus by name, such as `"conan_doyle/stanford_paris"` or `"sample"`.
            - `train_file`, `dev_file`, `test_file`: your own sentences, in place of `dataset`.
            - `syntax`, `gold_cues`: give the model dependency trees, or the annotated cues.
            - `epochs`, `batch_size`, `learning_rate`: how a neural system is trained.
            - `seed`, `num_seeds`: the first seed, and how many are trained together.
            - `patience`: stop once no seed has improved for so many epochs.
            - `folds`: cross-validate. Each fold gets a subfolder, and `"test"` pools their scores.
            - `init_from`: begin from a trained model, such as `"bundled"`.
            - `score_test`: set it to `False` while you tune on the development set.

    Returns:
        The contents of `results.json`. `results["summary"][split][measure]` has the `mean` and
        `sd` over the seeds, for the splits `"dev"` and `"test"` and measures such as `"FN"`, which
        is full-negation F1. `results["seeds"]` has each seed's scores, `results["ensemble"]` those
        of their ensemble, and `results["chosen_seed"]` is the seed that `load` uses. With one seed,
        `sd` and the ensemble are `None`. On any host of a multi-host run but host 0, the dictionary
        is empty.

    Raises:
        NegjaxError: If a flag or an input file is invalid, if the splits share many sentences,
            if the folder holds another run or is in use, or if training diverges or runs out of
            device memory.

    Example:
        >>> import negjax
        >>> results = negjax.fit(
        ...     "runs/sherlock", system="sherlock", dataset="sample", gold_cues=True,
        ...     regularisation="0.1:0.1", crf_iterations=10,
        ... )
        >>> results["summary"]["dev"]["FN"]["mean"] > 50
        True
        >>> negjax.load("runs/sherlock").needs  # What its input must have besides words.
        ('lemmas', 'tags', 'cues')
    """
    from negjax.runs.cross_validation import train
    from negjax.runs.request import check_extendable
    from negjax.runs.settings import training_flags
    from negjax.runs.warm_start import settings_from

    arguments = [f"--flagfile={os.fspath(path)}" for path in _listed(flagfile)]
    flags = parse(itertools.chain(*training_flags().values()), arguments, "negjax train") | flags
    in_file = flags.pop("output_dir", None)
    if not (folder := output_dir or in_file):
        raise SettingsError("fit() needs an output_dir, or a flagfile that has one.")
    overwrite = flags.pop("overwrite", False) or overwrite
    extend = flags.pop("extend", False) or extend
    names = [setting.name for setting in fields(HardwareSettings) if setting.name in flags]
    hardware = HardwareSettings(**{name: flags.pop(name) for name in names})
    settings = settings_from(flags)
    if extend and hardware.host == 0:
        check_extendable(settings, expanded(folder), overwrite)
    return dict(train(settings, hardware, expanded(folder), overwrite, extend) or {})


def merge_runs(
    runs: PathLike | Sequence[PathLike], output_dir: PathLike, **data: PathLike
) -> dict[str, Any]:
    """Makes one run of the seeds of several, and scores their ensemble, as `negjax merge` does.

    Args:
        runs: Finished runs that differ only in their seeds, or folders with such runs at any depth.
            They are left as they are.
        output_dir: The folder of the new run.
        **data: The runs' `train_file`, `dev_file` and `test_file`, if those have moved.

    Returns:
        The contents of the new `results.json`, as for `fit`.

    Raises:
        NegjaxError: If a run is unfinished, if two runs share a seed or differ in anything else, if
            their data cannot be found, or if `output_dir` holds another run.

    Example:
        >>> import negjax
        >>> try:
        ...     negjax.merge_runs("runs/array", "runs/merged")
        ... except negjax.NegjaxError as error:
        ...     print(error)
        runs/array: there is no run here. Check the path.
    """
    from negjax.runs.merging import merge

    paths = {name: os.fspath(path) for name, path in data.items()}
    return dict(merge(_listed(runs), output_dir, **paths))


def evaluate_model(
    checkpoint: PathLike,
    dataset: str | None = None,
    *,
    split: str = SPLIT,
    gold: PathLike | None = None,
    format: str | None = None,
    gold_cues: bool = False,
    ensemble: bool = False,
    seed: int | None = None,
    precision: str = "auto",
    output_dir: PathLike | None = None,
    **flags: Any,
) -> "Report":
    """Predicts with a model and scores it, as `negjax evaluate --checkpoint` does.

    If the dataset marks no events or no affixes, the model's are left out before it is scored.

    Args:
        checkpoint: The model, as for `load`.
        dataset: The corpus to score it on, such as `"bioscope"`.
        split: The dataset's split: `"train"`, `"dev"` or `"test"`.
        gold: An annotated file or folder to score it on, in place of a dataset.
        format: The format of `gold`, as for `read`.
        gold_cues: Give a two-pass parser the gold cues.
        ensemble: Average the outputs of all the model's seeds.
        seed: Score this seed, and not the chosen one.
        precision: The precision of matrix products, as for `load`.
        output_dir: The folder in which the scores are kept for `write_report`. By default, a
            finished run keeps them in its subfolder `evaluations`, and other models do not.
        **flags: Which annotation is read, as for `read`. `speculation=True` is the usual one.

    Returns:
        The scores, as `score` returns them.

    Raises:
        NegjaxError: If the model or the data cannot be loaded, if the data lacks something that
            the model needs, such as tags, or if the model's run was trained on that data.

    Example:
        >>> import negjax
        >>> report = negjax.evaluate_model("bundled", "sample", split="dev")
        >>> report.tokens["cues"]["f1"] > 80
        True
    """
    from negjax.formats import read
    from negjax.runs import leaks
    from negjax.runs.evaluation import Gold, check_task, evaluate, keep_scores
    from negjax.runs.settings import non_default

    speculation = ReadingSettings.of(**flags).speculation
    if dataset and not gold:
        if idle := non_default(flags).keys() - {"speculation"} or (format and {"gold_format"}):
            raise SettingsError(f"--{min(idle)} is for --gold, and not for a --dataset.")
        data = Gold.of_dataset(dataset, split, speculation)
    elif gold and not dataset:
        name = f"{gold} ({describe(flags)})" if flags else str(gold)
        reading: dict[str, Any] = {"language": language_of(find_model(checkpoint))} | flags
        data = Gold(read(gold, format, **reading), name)
    else:
        raise SettingsError("Give either --dataset or --gold, for the model to be scored on.")
    check_task(checkpoint, data, speculation)
    leaks.check_gold(checkpoint, data.sentences)
    resolver = load(
        checkpoint, ensemble=ensemble, seed=seed, gold_cues=gold_cues, precision=precision
    )
    report = evaluate(resolver.resolve(data.sentences), data)
    has_cues = "cues" in resolver.needs
    ensemble = ensemble or (is_ensemble(find_model(checkpoint)) and seed is None)
    keep_scores(
        report, data, checkpoint, output_dir, gold_cues=has_cues, ensemble=ensemble, seed=seed
    )
    return report


def export_model(
    checkpoint: PathLike, output_dir: PathLike, *, seed: int | None = None, ensemble: bool = False
) -> Path:
    """Copies a run's model into a folder with a model card, as `negjax export` does.

    The folder is all that `load` needs, and can be uploaded to the Hugging Face hub as it is.
    Only the pipeline of `--spacy` is not copied into it.

    Args:
        checkpoint: The `output_dir` of a finished training run, or a model folder.
        output_dir: The folder to write, which must be new or empty.
        seed: The one seed to keep. The default is the seed with the best development score.
        ensemble: Keep all seeds. The model then always predicts with their ensemble.

    Returns:
        The path of the new folder.

    Raises:
        NegjaxError: If the run has not finished or lacks the seed, or if the folder is not empty.

    Example:
        >>> import negjax
        >>> _ = negjax.fit(
        ...     "runs/sherlock", system="sherlock", dataset="sample", gold_cues=True,
        ...     regularisation="0.1:0.1", crf_iterations=10,
        ... )
        >>> (negjax.export_model("runs/sherlock", "models/sherlock") / "README.md").exists()
        True
    """
    from negjax.runs.export import export

    def keep_only(folder: Path, wanted: int | None) -> int:
        from negjax.neural.storage import ParserFolder

        return ParserFolder(folder).keep_only(wanted)

    return export(checkpoint, output_dir, seed, ensemble, keep_only)


def project_negations(
    annotated: Sequence[Sentence], onto: Sequence[Sentence], text: str | None = None
) -> "Projection":
    """Carries negations from one tokenisation of a text to another, as `negjax project` does.

    Args:
        annotated: Sentences with negation annotation.
        onto: The same text in the same order, split into other sentences or tokens.
        text: The raw text, if you have it. The tokens of the result then get offsets into it.

    Returns:
        An object whose `sentences` are `onto` with the projected negations. Its `before` and
        `after` count the negations, and its `problems` has a line for each that did not fit. A
        sentence that the annotation does not cover has `negations=None`.

    Raises:
        NegjaxError: If a sentence of `annotated` has no annotation, or if the texts differ wholly
            or are in different orders.

    Example:
        >>> import negjax
        >>> from negjax import Negation, Piece, Sentence, Token
        >>> cue = Negation(cue=(Piece.of(2, "not", 0, 3),))
        >>> source = Sentence("1", None, tuple(map(Token, ["I", "can", "not"])), negations=(cue,))
        >>> target = Sentence("1", None, tuple(map(Token, ["I", "cannot"])))
        >>> (projected,) = negjax.project_negations([source], [target]).sentences
        >>> piece = projected.negations[0].cue[0]
        >>> piece.token, piece.start
        (1, 3)
    """
    from negjax.annotation.projection import project

    return project(annotated, onto, text)


def compare_systems(
    first: PathLike,
    second: PathLike,
    *,
    gold: PathLike | None = None,
    split: str | None = None,
    samples: int = SAMPLES,
    seed: int = 0,
) -> "dict[str, Difference]":
    """Tests whether one system beats another by the paired bootstrap, as `negjax compare` does.

    Args:
        first: A training folder, its `results.json`, or a file of predictions. A run is
            represented by its seed with the best development score.
        second: The system that the first is thought to beat, given in any of the same ways.
        gold: The file with the gold standard, which files of predictions need. A run is then
            represented by its predictions for those sentences.
        split: Which of a run's scores to compare: `"dev"` or `"test"`. The default is the split
            that `gold` holds, or without `gold` the test set.
        samples: How many times to resample the sentences.
        seed: The random seed of the resampling.

    Returns:
        A `Difference` for each measure, such as `"FN"`, with both scores and the p-value.

    Raises:
        NegjaxError: If a run is unfinished or lacks the split, if `gold` is needed and missing, or
            if the systems were scored on different sentences.

    Example:
        >>> import negjax
        >>> flags = {"system": "sherlock", "dataset": "sample", "gold_cues": True}
        >>> for steps in (1, 10):
        ...     _ = negjax.fit(f"runs/{steps}", crf_iterations=steps, regularisation="0:1", **flags)
        >>> fn = negjax.compare_systems("runs/10", "runs/1", samples=1000)["FN"]
        >>> fn.first > fn.second, fn.p < 0.05
        (True, True)
    """
    from negjax.reports.comparison import compare

    return compare(first, second, gold, split, samples, seed).differences


def write_report(
    runs: PathLike | Sequence[PathLike],
    output_dir: PathLike,
    *,
    names: Mapping[PathLike, str] | None = None,
    errors_of: PathLike | Sequence[PathLike] | None = None,
    errors_split: str = ERRORS_SPLIT,
    samples: int = SAMPLES,
    seed: int = 0,
) -> list[Path]:
    """Turns finished runs into tables, plots and an error analysis, as `negjax report` does.

    Args:
        runs: One or more folders, with finished runs in them or at any depth below them. Any scores
            that `evaluate_model` has kept there make a train-by-test matrix.
        output_dir: The folder for the report's files.
        names: Names for some rows, each under the folder of one of its runs. By default, a row is
            named by its system, and by the settings that set it apart from similar rows.
        errors_of: The run whose errors are shown, or two runs whose errors are compared. The
            default is the best run on development data.
        errors_split: The split whose errors are shown: `"dev"` or `"test"`.
        samples: How many times the significance tests resample the sentences.
        seed: The random seed of the resampling.

    Returns:
        The paths of the files that were written.

    Raises:
        NegjaxError: If no finished run is found, or if a run's data has changed since it trained.

    Example:
        >>> import negjax
        >>> _ = negjax.fit(
        ...     "runs/sherlock", system="sherlock", dataset="sample", gold_cues=True,
        ...     regularisation="0.1:0.1", crf_iterations=10,
        ... )
        >>> negjax.write_report("runs/sherlock", "report", samples=1000)[0].name
        'tables.md'
    """
    from negjax.reports import writing

    shown = _listed(errors_of or ())
    return writing.write_report(
        _listed(runs), output_dir, names or {}, shown, errors_split, samples, seed
    )


def _listed(paths: PathLike | Sequence[PathLike]) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)
