"""Finds the files of the pretrained encoder that `--encoder` names."""

from pathlib import Path

from negjax import files
from negjax.datasets.hub import at_commit, from_hub
from negjax.errors import NegjaxError

CONFIG, TOKENIZER, WEIGHTS = FILES = "config.json", "tokenizer.json", "model.safetensors"
REMEDY = "Give --encoder a BERT or RoBERTa, such as FacebookAI/roberta-base, or a folder with one."


def encoder_file(encoder: str, name: str) -> Path:
    """Returns the local path of one of an encoder's `FILES`, and downloads it if necessary."""
    folder = files.expanded(encoder)
    if (folder / name).is_file():
        return folder / name
    if folder.is_dir():
        raise NegjaxError(
            f"{folder}: has no {name}. An encoder needs {CONFIG}, {TOKENIZER} and {WEIGHTS}, as "
            "save_pretrained() in Transformers writes them."
        )
    if _is_local(encoder):
        raise NegjaxError(f"{folder}: this is not a folder. {REMEDY}")
    return from_hub(encoder, name, REMEDY)


def pinned_encoder(encoder: str) -> str:
    """Returns a folder's name as it is, and a name on the hub with its commit."""
    return encoder if _is_local(encoder) else at_commit(encoder, encoder_file(encoder, CONFIG))


def _is_local(encoder: str) -> bool:
    return files.expanded(encoder).exists() or encoder.startswith(("/", ".", "~"))
