"""Copies a run's model into a folder that can be given to others, with a model card."""

from collections.abc import Callable
from pathlib import Path

from negjax import files, stored
from negjax.errors import NegjaxError, SettingsError
from negjax.models import own_files
from negjax.models.calibration import remove_calibration
from negjax.models.manifest import (
    copy_model,
    find_model,
    model_digest,
    read_manifest,
    system_of,
    update_manifest,
)
from negjax.runs.folder import RunFolder
from negjax.runs.model_card import model_card
from negjax.systems import find_system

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
    run = RunFolder.of_model(checkpoint)
    if run and not run.is_finished():
        raise NegjaxError(f"{checkpoint}: this run has not finished. Run its command again.")
    results = run.results() if run else None
    # A run's seeds are those of the model that it trained, which may lie within a parser's folder.
    part = find_system(results["system"]).subfolder if results else ""
    is_neural = system_of(source / part).is_neural
    if ensemble and seed is not None:
        raise SettingsError("--ensemble keeps every seed, and --seed only one. Give one of them.")
    if not is_neural and (ensemble or seed is not None):
        raise SettingsError(f"{checkpoint}: this system has no seeds. Leave out that flag.")
    if files.expanded(output_dir).resolve().is_relative_to(source.resolve()):
        raise SettingsError(f"{output_dir}: this is within the model. Choose another --output_dir.")
    with files.new_folder(output_dir) as folder:
        copy_model(source, folder)
        update_manifest(folder, ensemble=ensemble)
        if part and system_of(folder).is_neural and not ensemble:
            keep_only(folder, None)
        if is_neural and not ensemble:
            chosen = results["chosen_seed"] if results else read_manifest(folder).get("chosen_seed")
            kept = keep_only(folder / part, chosen if seed is None else seed)
            if seed is not None and kept != chosen:  # Only the chosen seed was calibrated.
                remove_calibration(folder / part)
            seed = kept
        is_same = model_digest(folder) == model_digest(source)
        if is_same and not results and stored.exists(source / _CARD):  # It was exported before.
            own_files.copy([source / _CARD], source, folder)
            return files.expanded(output_dir)
        name = files.expanded(output_dir).resolve().name
        files.write_text(folder / _CARD, model_card(name, read_manifest(folder), results, seed))
    return files.expanded(output_dir)
