"""Refuses to score a model on sentences that it has learned from.

A training folder keeps a hash of each sentence that its model has learned from, in that run or in
those that it started from. An exported model has none, as they would show what its data held.
"""

from collections.abc import Sequence

from negjax import datasets, files, stored
from negjax.annotation.sentence import Sentence
from negjax.datasets.overlap import HASH_SIZE, leaked, sentence_hash
from negjax.errors import NegjaxError
from negjax.runs.folder import TRAINED_ON, RunFolder
from negjax.runs.results import NEGATION
from negjax.runs.settings import Settings

_LEARNED_FROM = ("init_from", "cue_checkpoint", "reuse")
_FLATTERS = "A score on those would flatter the model."


def check_splits(settings: Settings, data: datasets.Dataset, task: str) -> None:
    """Refuses a run whose splits share sentences, with each other or with an initial model."""
    if settings.data.allow_overlap:
        return
    seen = {"in the training data": set(map(sentence_hash, data.splits["train"]))}
    for split in ("dev", "test"):
        sentences = data.splits.get(split, [])
        shared = {place: leaked(sentences, hashes) for place, hashes in seen.items()}
        for flag, run in _earlier_runs(settings, task).items():
            shared[f"in the training data of --{flag}"] = _learned_by(run, sentences)
        for place, own in shared.items():
            if own:
                raise NegjaxError(
                    f"{own[0].where}: this is one of {len(own):,} {split} sentences, of "
                    f"{len(sentences):,}, that are also {place}. {_FLATTERS} Keep each sentence in "
                    "one split. Without a --dev_file, a tenth of the training data is set aside. "
                    "If your texts really repeat so much, add --allow_overlap."
                )
        seen["in the dev data, which chooses the model"] = set(map(sentence_hash, sentences))


def check_gold(checkpoint: files.PathLike, gold: Sequence[Sentence]) -> None:
    """Refuses gold sentences that a run's model has learned from."""
    run = _run_of(checkpoint, NEGATION)
    if not run or not (shared := _learned_by(run, gold)):
        return
    if len(shared) == len(gold) or not run.description()["settings"]["allow_overlap"]:
        raise NegjaxError(
            f"{shared[0].where}: this is one of {len(shared):,} sentences, of {len(gold):,}, that "
            f"are in the training data of {checkpoint}. {_FLATTERS} Give other data. To see how "
            "well it fits these, use predict, and then evaluate --system."
        )


def record_training_data(folder: RunFolder, settings: Settings, train: Sequence[Sentence]) -> None:
    """Writes the hashes of all that a new run's model will have learned from."""
    earlier = _earlier_runs(settings, folder.description()["task"]).values()
    hashes = set(map(sentence_hash, train)).union(*map(_hashes, earlier))
    with files.atomic_write(folder.path / TRAINED_ON) as stream:
        stream.write(b"".join(sorted(hashes)))


def _learned_by(run: RunFolder, sentences: Sequence[Sentence]) -> list[Sentence]:
    if hashes := _hashes(run):
        return leaked(sentences, hashes)
    is_training_set = run.description()["fingerprints"]["train"] == datasets.fingerprint(sentences)
    return list(sentences) if is_training_set else []


def _earlier_runs(settings: Settings, task: str) -> dict[str, RunFolder]:
    given = {flag: value for flag in _LEARNED_FROM if (value := settings.flat().get(flag))}
    runs = {flag: _run_of(value, task) for flag, value in given.items()}
    return {flag: run for flag, run in runs.items() if run}


def _run_of(checkpoint: files.PathLike, task: str) -> RunFolder | None:
    run = RunFolder.of_model(checkpoint)
    return run if run and run.description()["task"] == task else None


def _hashes(run: RunFolder) -> set[bytes]:
    if not stored.exists(path := run.path / TRAINED_ON):
        return set()
    with stored.reading(path):
        joined = path.read_bytes()
    return {joined[start : start + HASH_SIZE] for start in range(0, len(joined), HASH_SIZE)}
