"""Copies a run's model into a folder that can be given to others, with a model card."""

from collections.abc import Callable
from pathlib import Path

from negjax import files, stored
from negjax.errors import NegjaxError, SettingsError
from negjax.runs import own_files
from negjax.runs.calibration import remove_calibration
from negjax.runs.folder import RunFolder
from negjax.runs.manifest import (
    copy_model,
    find_model,
    model_digest,
    read_manifest,
    system_of,
    write_manifest,
)
from negjax.runs.model_card import model_card

_CARD = "README.md"


def export(
    checkpoint: files.PathLike,
    output_dir: files.PathLike,
    seed: int | None,
    ensemble: bool,
    keep_only: Callable[[Path, int | None], int],
) -> Path:
    """Writes a new model folder, and returns its path.

    `keep_only(folder, seed)` removes a neural model's other seeds, and returns the one left.
    """
    source = find_model(checkpoint)
    is_neural = system_of(source).is_neural
    if ensemble and seed is not None:
        raise SettingsError("--ensemble keeps every seed, and --seed only one. Give one of them.")
    if not is_neural and (ensemble or seed is not None):
        raise SettingsError(f"{checkpoint}: this system has no seeds. Leave out that flag.")
    if files.expanded(output_dir).resolve().is_relative_to(source.resolve()):
        raise SettingsError(f"{output_dir}: this is within the model. Choose another --output_dir.")
    results = None
    if run := RunFolder.of_model(checkpoint):
        if not run.is_finished():
            raise NegjaxError(f"{checkpoint}: this run has not finished. Run its command again.")
        results = run.results()

    with files.new_folder(output_dir) as folder:
        copy_model(source, folder)
        manifest = read_manifest(folder)
        chosen = results["chosen_seed"] if results else manifest.get("chosen_seed")
        manifest.pop("ensemble", None)
        write_manifest(folder, manifest | ({"ensemble": True} if ensemble else {}))
        # A status run's seeds are those of its tagger, and the parser beside it is only a copy.
        scored = None if results and results["system"] == "status" else results
        if is_neural and not ensemble:
            wanted = chosen if seed is None and scored else seed
            kept = keep_only(folder, wanted)
            if seed is not None and kept != chosen:  # Only the chosen seed was calibrated.
                remove_calibration(folder)
            seed = kept
        is_same = model_digest(folder) == model_digest(source)
        if is_same and not results and stored.exists(source / _CARD):  # It was exported before.
            own_files.copy([source / _CARD], source, folder)
            return files.expanded(output_dir)
        name = files.expanded(output_dir).resolve().name
        files.write_text(folder / _CARD, model_card(name, read_manifest(folder), scored, seed))
    return files.expanded(output_dir)
