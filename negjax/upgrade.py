"""Upgrades the contents of a file of format version 1 to the current version, as it is read.

The stored file is not changed. What is not listed here is the same in both versions.
"""

import json
import re
from pathlib import Path
from typing import Any

_MASKED = "optimiser.0.inner_state."  # How version 1 named an optimiser that skips frozen weights.
_CONTENTS = ("calibration.json", "cues", "replay", "scopes", "statuses")
_PENN_TAGS = (
    "CC CD DT EX FW IN JJ JJR JJS LS MD NN NNP NNPS NNS PDT POS PRP PRP$ RB RBR RBS RP SYM TO UH "
    "VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB"
)
_REPORT_HEADING = b"cues,data,system,source,recipe,seeds,split,measure,chosen,mean,sd,mark"


def json_file(path: Path, content: dict[str, Any]) -> dict[str, Any]:
    """Returns what a JSON file would hold if it were written today."""
    if path.name == "manifest.json":
        return _manifest(path.parent, content) | content
    if "trained_on" in content:  # Scores on a corpus, which did not identify the model or the data.
        return {"digest": None, "fingerprint": None} | content
    if isinstance(content.get("fingerprints"), dict) and isinstance(content.get("sources"), dict):
        return _run(content) | content
    return content


def _run(content: dict[str, Any]) -> dict[str, Any]:
    """The new keys of `run.json` and `results.json`. A hash that was not recorded is None."""
    could_have_vectors = "vectors" in content.get("settings", ())
    has_no_vectors = could_have_vectors and content["sources"].get("vectors") == "none"
    return {
        "id": None,
        "inputs": {"vectors": ""} if has_no_vectors else {},
        "predictions": {split: None for split in content["fingerprints"] if split != "train"},
    }


def _manifest(folder: Path, content: dict[str, Any]) -> dict[str, Any]:
    """The new keys of a manifest. A model was whatever lay in its folder."""
    added: dict[str, Any] = {"contents": [name for name in _CONTENTS if (folder / name).exists()]}
    if "seeds" in content:
        added["contents"] += ["vectors.npy", "vocabulary.json"]
        added["contents"] += ["encoder"] * (folder / "encoder").exists()
        # A neural model predicted in its device's native precision, however it was trained.
        added |= {"weights": _weights(folder / "best"), "precision": "native"}
    elif content.get("system") == "sherlock":
        added["contents"] += ["event.crfsuite", "scope.crfsuite"]
        # Its tags were not recorded, but features of nouns show that they are the Penn Treebank's.
        has_penn_tags = b"\tNN\0" in _bytes_of(folder / "scope.crfsuite")
        added["tags"] = _PENN_TAGS.split() if has_penn_tags else []
    return added


def _weights(folder: Path) -> list[dict[str, Any]]:
    """Lists a model's checkpoints, with the last to have been written first.

    That is usually the highest number, but not if one run has been copied over another.
    """
    found = []
    for path in folder.iterdir() if folder.is_dir() else ():
        if path.name.isdecimal():
            try:
                metadata = json.loads(_bytes_of(path / "_CHECKPOINT_METADATA"))
                time = int(metadata["init_timestamp_nsecs"])
                checksum = metadata["custom_metadata"].get("crc32")
            except (ValueError, LookupError, TypeError, AttributeError):
                time, checksum = 2**63, None  # It is tried first, so that its fault is reported.
            found.append((time, int(path.name), checksum))
    return [{"checkpoint": number, "crc32": x} for _, number, x in sorted(found, reverse=True)]


def is_report(folder: Path) -> bool:
    """Whether a folder holds a report from before reports listed their files."""
    return _bytes_of(folder / "scores.csv").partition(b"\n")[0].strip().endswith(_REPORT_HEADING)


def _bytes_of(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:  # Whatever needs the file will report this.
        return b""


def checkpoint(arrays: dict[str, Any]) -> dict[str, Any]:
    """Takes any frozen modules out of a training state. The model's best weights have them too."""
    if not any(name.startswith(_MASKED) for name in arrays):
        return arrays
    modules = {name.split(".")[1] for name in arrays if name.startswith("params.")}
    frozen = {x for x in modules if not any(f"{_MASKED}2.nu.{x}." in name for name in arrays)}
    # The running average follows four steps of the optimiser, and a fifth for a trained encoder.
    average = f"optimiser.{4 if 'encoder' in frozen else 5}."
    upgraded = {}
    for name, array in arrays.items():
        weight = re.match(r"(?:params|optimiser\.1\.weights)\.(\w+)", name)
        if not (weight and weight[1] in frozen):
            upgraded[name.replace("optimiser.1.", average).replace(_MASKED, "optimiser.")] = array
    return upgraded
