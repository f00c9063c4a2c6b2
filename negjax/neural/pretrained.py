"""Pretrained encoders of the BERT and RoBERTa families: reading their files, and their subwords.

`Pretrained` reads config.json, tokenizer.json and model.safetensors, as Transformers saves them.
`Encoder` is the part that a negjax model stores. The layers are in `layers/transformer.py`.
"""

import functools
import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from negjax import files, stored
from negjax.datasets.encoders import CONFIG, REMEDY, TOKENIZER, WEIGHTS, encoder_file
from negjax.errors import NegjaxError
from negjax.models.manifest import MODEL_VERSION
from negjax.neural.layers.transformer import Architecture

# Each supported `model_type`, and whether its positions are counted from after the padding id.
_FAMILIES = {"bert": False, "roberta": True, "xlm-roberta": True, "camembert": True}
_REQUIRED = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
_DENSE = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "attended": "attention.output.dense",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
}
_NORMS = {"attended_norm": "attention.output.LayerNorm", "output_norm": "output.LayerNorm"}

_SUBWORDS_PER_END = 8  # A very long word is cut to this many subwords from each end.
# An encoder has learned from running text, so treebank tokens are put back as they were written.
_OPENING = {
    "``": '"',
    "\u201c": '"',
    "`": "'",
    "\u2018": "'",
    "-LRB-": "(",
    "-LSB-": "[",
    "-LCB-": "{",
}
_OPENING |= {bracket: bracket for bracket in "([{"}
_CLOSING = {"''": '"', "\u201d": '"', "-RRB-": ")", "-RSB-": "]", "-RCB-": "}"}
_NO_SPACE_BEFORE = re.compile(r"[.,;:!?)\]}]+|'(s|t|m|d|re|ve|ll)?", re.IGNORECASE)


class Encoder:
    """The fixed parts of a pretrained encoder: architecture, tokenizer and subword embeddings.

    The embeddings are frozen, so all seeds share them and the optimiser never sees them.
    """

    def __init__(self, architecture: Architecture, tokenizer: str, table: np.ndarray) -> None:
        """`tokenizer` is the text of a tokenizer.json. An unusable one raises a `ValueError`."""
        from tokenizers import Tokenizer

        self.architecture = architecture
        self.table = table
        self._json = tokenizer
        try:
            self._tokenizer = Tokenizer.from_str(tokenizer)
        except Exception as error:  # The library raises nothing more specific.
            raise ValueError(str(error)) from None
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # So "[SEP]" in a text is just text.
        if len(special := self._tokenizer.encode("").ids) != 2:
            raise ValueError("it does not put one special token at either end of a text")
        if self._tokenizer.get_vocab_size() > len(table):
            raise ValueError("it has more subwords than the weights have vectors")
        self.cls_id, self.sep_id = special
        self._cached_encode = functools.lru_cache(2**16)(self._encode)

    def __reduce__(self) -> tuple[type["Encoder"], tuple[Architecture, str, np.ndarray]]:
        return Encoder, (self.architecture, self._json, self.table)

    def split(self, forms: Sequence[str]) -> list[list[int]]:
        """Returns each word's subword ids. A word of invisible characters may have none."""
        return [self._cached_encode(text) for text in _detokenise(forms)]

    def _encode(self, text: str) -> list[int]:
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        return (
            ids
            if len(ids) <= 2 * _SUBWORDS_PER_END
            else ids[:_SUBWORDS_PER_END] + ids[-_SUBWORDS_PER_END:]
        )

    def save(self, folder: Path) -> None:
        """Writes the files that `load` reads."""
        stored.write_json(folder / "architecture.json", MODEL_VERSION, asdict(self.architecture))
        files.write_text(folder / "tokenizer.json", self._json)
        with files.atomic_write(folder / "subwords.npy") as stream:
            np.save(stream, self.table, allow_pickle=False)

    @classmethod
    def load(cls, folder: Path) -> "Encoder":
        """Reads the encoder that `save` wrote into a model's folder."""
        sizes = stored.read_json(folder / "architecture.json", MODEL_VERSION)
        del sizes["format_version"]
        tokenizer = (folder / "tokenizer.json").read_text(encoding="utf-8")
        return cls(
            Architecture(**sizes), tokenizer, np.load(folder / "subwords.npy", allow_pickle=False)
        )


def _detokenise(forms: Sequence[str]) -> list[str]:
    """Returns each token as it would appear in running text, with any space before it."""
    texts: list[str] = []
    follows_opening = is_quoting = False
    for form in ("n't" if form == "nt" else form.replace("\u2019", "'") for form in forms):
        if form == '"':
            form, is_quoting = ("''" if is_quoting else "``"), not is_quoting
        if texts and form.lower() == "n't":  # Encoders know `didn` and `'t`, not `did` and `n't`.
            texts[-1], form = texts[-1] + form[0], form[1:]
        is_joined = follows_opening or form in _CLOSING or _NO_SPACE_BEFORE.fullmatch(form)
        texts.append(("" if is_joined else " ") + (_OPENING.get(form) or _CLOSING.get(form, form)))
        follows_opening = form in _OPENING
    return texts


class Pretrained:
    """Reads an encoder from a folder or the Hugging Face Hub. The configuration is read first."""

    def __init__(self, name: str) -> None:
        self._name = name
        path = encoder_file(self._name, CONFIG)
        try:
            config = dict(json.loads("\n".join(files.read_lines(path))))
            self._check(config)
            is_offset = _FAMILIES[config["model_type"]]
            self._first_position = config.get("pad_token_id", 1) + 1 if is_offset else 0
            self._architecture = Architecture(
                layers=config["num_hidden_layers"],
                size=config["hidden_size"],
                heads=config["num_attention_heads"],
                inner_size=config["intermediate_size"],
                positions=config["max_position_embeddings"] - self._first_position,
                epsilon=config.get("layer_norm_eps", 1e-12),
            )
        except (ValueError, TypeError, KeyError) as error:
            raise NegjaxError(
                f"{path}: this is not an encoder's configuration ({error!r}). {REMEDY}"
            ) from None

    def encoder(self) -> Encoder:
        """Reads the parts that training never changes: the tokenizer and subword embeddings."""
        path = encoder_file(self._name, TOKENIZER)
        tokenizer = "\n".join(files.read_lines(path))
        table = self._tensor("embeddings.word_embeddings.weight", -1, self._architecture.size)
        try:
            return Encoder(self._architecture, _without_prefix_space(tokenizer), table)
        except ValueError as error:
            raise NegjaxError(f"{path}: cannot be used: {error}. {REMEDY}") from None

    def weights(self) -> dict[str, Any]:
        """Reads the pretrained weights, as the parameters of a `Transformer`."""
        a = self._architecture
        sizes = {"widen": (a.inner_size, a.size), "narrow": (a.size, a.inner_size)}

        def stacked(name: str, *shape: int) -> np.ndarray:
            layers = (f"encoder.layer.{layer}.{name}" for layer in range(a.layers))
            return np.stack([self._tensor(layer, *shape).T for layer in layers])

        layers = {}
        for flax_name, hf_name in _DENSE.items():
            shape = sizes.get(flax_name, (a.size, a.size))
            kernel, bias = (
                stacked(f"{hf_name}.weight", *shape),
                stacked(f"{hf_name}.bias", shape[0]),
            )
            layers[flax_name] = {"kernel": np.ascontiguousarray(kernel), "bias": bias}
        for flax_name, hf_name in _NORMS.items():
            scale, bias = (stacked(f"{hf_name}.{part}", a.size) for part in ("weight", "bias"))
            layers[flax_name] = {"scale": scale, "bias": bias}
        rows = self._first_position + a.positions
        positions = self._tensor("embeddings.position_embeddings.weight", rows, a.size)
        # Every subword has token type 0, so that embedding is added to the position embeddings.
        first_type = self._tensor("embeddings.token_type_embeddings.weight", -1, a.size)[0]
        scale, bias = (
            self._tensor(f"embeddings.LayerNorm.{x}", a.size) for x in ("weight", "bias")
        )
        return {
            "positions": positions[self._first_position :] + first_type,
            "input_norm": {"scale": scale, "bias": bias},
            "layers": layers,
        }

    def _check(self, config: dict[str, Any]) -> None:
        if (family := config.get("model_type")) not in _FAMILIES:
            raise NegjaxError(
                f"{self._name}: its model_type is {family!r}, and negjax supports "
                f"{', '.join(_FAMILIES)}. {REMEDY}"
            )
        for name, wanted in _REQUIRED.items():
            if (found := config.get(name, wanted)) != wanted:
                raise NegjaxError(
                    f"{self._name}: its {name} is {found!r}, and negjax supports only {wanted!r}. "
                    f"{REMEDY}"
                )

    def _tensor(self, name: str, *shape: int) -> np.ndarray:
        """Reads a tensor and checks that it has this shape, in which -1 matches any size."""
        from safetensors import SafetensorError, safe_open

        path = encoder_file(self._name, WEIGHTS)
        # A model with a task head prefixes the names, and early BERTs used gamma and beta.
        old = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        names = {prefix + end for prefix in ("", "bert.", "roberta.") for end in (name, old)}
        try:
            with safe_open(path, framework="numpy") as tensors:
                found = [tensors.get_tensor(key) for key in names.intersection(tensors.keys())]
        except OSError as error:
            raise stored.unreadable(path, error) from None
        except (SafetensorError, TypeError) as error:
            raise NegjaxError(f"{path}: cannot be read ({error}). Fetch it again.") from None
        sizes = found[0].shape if found else ()
        if len(sizes) != len(shape) or any(
            w not in (-1, s) for w, s in zip(shape, sizes, strict=True)
        ):
            raise NegjaxError(f"{path}: has no {name} that fits {CONFIG}. Fetch both again.")
        return found[0].astype(np.float32)


def _without_prefix_space(tokenizer: str) -> str:
    """Changes a SentencePiece tokenizer.json so that it marks a word's start only after a space.

    It would otherwise mark the start of every text. Words are encoded one at a time, so a comma or
    a clitic would get a mark that it never has in a sentence. A model stores the changed file, and
    so always splits words as it did in training.
    """
    match content := json.loads(tokenizer):
        case {
            "pre_tokenizer": {"type": "Metaspace", "replacement": mark}
            | {"pretokenizers": [{"type": "WhitespaceSplit"}, {"replacement": mark}]}
        }:
            metaspace = {"type": "Metaspace", "replacement": mark, "prepend_scheme": "never"}
            return json.dumps(content | {"pre_tokenizer": metaspace}, ensure_ascii=False)
    return tokenizer
