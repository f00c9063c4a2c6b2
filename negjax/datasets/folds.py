"""Divides sentences into folds for cross-validation, and keeps each document whole."""

import hashlib
from collections import Counter
from collections.abc import Sequence

from negjax.annotation.sentence import Sentence
from negjax.errors import SettingsError

_BLOCKS_PER_FOLD = 5
_DEV_PARTS = 10  # Without a development set, one of so many parts of the training data is used.


def with_fold_held_out(
    splits: dict[str, list[Sentence]], folds: int, fold: int
) -> dict[str, list[Sentence]]:
    """Returns splits whose `test` is one fold of `train`, counted from 1.

    If `splits` has no `dev`, about a tenth of the other documents are set aside for it.
    """
    documents = _documents(splits["train"], folds * _BLOCKS_PER_FOLD)
    if (count := len(set(documents))) < folds:
        raise SettingsError(
            f"--folds is {folds}, but the training data has only {count} document(s), which are "
            "kept whole. Use fewer folds."
        )
    fold_of = _deal(documents, folds)
    split_of = {x: "test" if fold_of[x] == fold - 1 else "train" for x in documents}
    if "dev" not in splits:
        rest = [document for document in documents if split_of[document] == "train"]
        if len(set(rest)) < 2:
            raise SettingsError(
                f"Fold {fold} leaves too few documents to set some aside for choosing the epoch. "
                "Give a --dev_file."
            )
        split_of |= {x: "dev" for x, part in _deal(rest, _DEV_PARTS).items() if part == 0}
    divided = {"train": [], "dev": list(splits.get("dev", ())), "test": []}
    for sentence, document in zip(splits["train"], documents, strict=True):
        divided[split_of[document]].append(sentence)
    return divided


def _documents(sentences: Sequence[Sentence], blocks: int) -> list[str]:
    """Names each sentence's document. Those without one form blocks of consecutive sentences."""
    unnamed = [index for index, sentence in enumerate(sentences) if not sentence.document]
    block_of = {index: rank * blocks // len(unnamed) for rank, index in enumerate(unnamed)}
    return [x.document or f"\0{block_of[index]}" for index, x in enumerate(sentences)]


def _deal(documents: Sequence[str], parts: int) -> dict[str, int]:
    """Takes the documents in the order of their hashes, and gives each to the smallest part."""
    sizes = [0] * parts
    part_of = {}
    lengths = Counter(documents)
    for name in sorted(lengths, key=lambda x: hashlib.sha256(ascii(x).encode()).digest()):
        part_of[name] = sizes.index(min(sizes))
        sizes[part_of[name]] += lengths[name]
    return part_of
