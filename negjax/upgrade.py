"""Upgrades the contents of a file of format version 1 to the current version, as it is read.

The stored file is not changed. What is not listed here is the same in both versions.
"""

import json
import re
from pathlib import Path
from typing import Any

from negjax import files

_MASKED = "optimiser.0.inner_state."  # How version 1 named an optimiser that skips frozen weights.
_CONTENTS = ("calibration.json", "cues", "replay", "scopes", "statuses")
_STATUSES = ("present", "absent", "uncertain")
_PENN_TAGS = (
    "CC CD DT EX FW IN JJ JJR JJS LS MD NN NNP NNPS NNS PDT POS PRP PRP$ RB RBR RBS RP SYM TO UH "
    "VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB"
)
_REPORT_HEADING = b"cues,data,system,source,recipe,seeds,split,measure,chosen,mean,sd,mark"


def json_file(path: Path, content: dict[str, Any]) -> dict[str, Any]:
    """Returns what a JSON file would hold if it were written today."""
    if path.name == "manifest.json":
        return content | _manifest(path.parent, content)
    if path.name == "vocabulary.json":
        return {"cues": []} | content
    if "trained_on" in content:  # Scores on a corpus, which did not identify the model or the data.
        return {"digest": None, "fingerprint": None} | content
    if all(isinstance(content.get(key), dict) for key in ("settings", "fingerprints", "sources")):
        return _run(content)
    return content


def _run(content: dict[str, Any]) -> dict[str, Any]:
    """Upgrades `run.json` or `results.json`. A hash that was not recorded is None."""
    recorded, sources = content["settings"], content["sources"]
    defaults = _defaults(recorded.get("system", "graph_parser"))
    settings = defaults | recorded
    is_status = settings["system"] == "status"
    source = str(sources.get("sentences"))
    is_supplemented = source.startswith(f"{settings.get('dataset')}, ")
    is_altered = is_supplemented or "not the pinned ones" in source
    has_no_vectors = "vectors" in settings and sources.get("vectors") == "none"
    scored = [split for split in content["fingerprints"] if split != "train"]
    return content | {
        "id": None,
        "task": "status" if is_status else "negation",
        "main_measure": "accuracy" if is_status else "FN",
        "settings": settings,
        "given": [name for name, value in settings.items() if defaults.get(name) != value],
        "sources": sources | {"is_altered": is_altered},
        "inputs": ({"vectors": ""} if has_no_vectors else {})
        | ({} if is_status else {"spacy": ""}),
        "predictions": {} if is_status else dict.fromkeys(scored),
        **({"negjax_version": None, "model": None} if "seeds" in content else {}),
    }


def _defaults(name: str) -> dict[str, Any]:
    """Returns version 1's defaults for a system, or for a `network`. A file may lack any of them.

    The settings that were added since have the values under which a model behaves as it did.
    """
    frozen = json.loads(Path(__file__).with_name("version_1_defaults.json").read_bytes())
    added: dict[str, Any] = {} if name == "status" else {"upos": False}
    added |= {} if name in ("status", "network") else {"spacy": ""}
    added |= {} if name == "network" else {"language": "en", "allow_overlap": False}
    added |= {"max_repeats": 1} if "replay" in frozen.get(name, ()) else {}
    return frozen.get(name, {"system": name}) | added


def _manifest(folder: Path, content: dict[str, Any]) -> dict[str, Any]:
    """The new keys of a manifest. A model was whatever lay in its folder."""
    added: dict[str, Any] = {"contents": [name for name in _CONTENTS if (folder / name).exists()]}
    if "seeds" in content:
        added["contents"] += ["vectors.npy", "vocabulary.json"]
        added["contents"] += ["encoder"] * (folder / "encoder").exists()
        if isinstance(content.get("settings"), dict):
            added["settings"] = _defaults("network") | content["settings"]
        if "sha256" not in content:
            tables = [x for x in ("vectors.npy", "encoder/subwords.npy") if (folder / x).exists()]
            added["sha256"] = {name: files.sha256(folder / name) for name in tables}
        # Its precision was not recorded. This one becomes float32 on hardware that lacks it.
        added |= {"weights": _weights(folder / "best"), "precision": "bfloat16"}
        is_tagger = content.get("system") == "status_tagger"
        added["labels"] = list(_STATUSES) if is_tagger else []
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


def spacy_data(user_data: dict[Any, Any], key: tuple[Any, ...]) -> None:
    """Moves the results in a spaCy `Doc` from their three keys to one."""
    if (negations := user_data.pop("negjax", None)) is not None:
        scores = user_data.pop("negjax_word_scores", None)
        if scores:
            sections = [None] * len(scores["passage_starts"])
            scores = scores | {"labels": _STATUSES, "attributes": {}, "sections": sections}
        user_data[key] = {
            "negations": negations,
            "probabilities": user_data.pop("negjax_probabilities", None) or [None] * len(negations),
            "scores": scores,
            "checksums": None,
            "language": "en",
            "no_answer": None,
        }


def record(content: dict[str, Any]) -> dict[str, Any]:
    """Upgrades the record of a checkpoint, whose choices once had FN as their main measure."""
    choices = [
        {"main" if key == "fn" else key: value for key, value in choice.items()}
        for choice in content.get("choices", ())
    ]
    defaults: dict[str, Any] = {"best_epochs": [], "crc32": None, "run": None, "repeats": {}}
    return defaults | content | {"choices": choices}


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
