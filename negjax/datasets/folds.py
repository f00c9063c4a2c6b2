"""Holds out folds or a development set, and keeps documents and copies together."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence

from negjax.annotation.sentence import Sentence
from negjax.datasets.overlap import is_leak, sentence_hash
from negjax.errors import SettingsError

_BLOCKS_PER_FOLD = 5
_DEV_PARTS = 10  # Without a development set, one of so many parts of the training data is used.


def with_fold_held_out(
    splits: dict[str, list[Sentence]], folds: int, fold: int
) -> dict[str, list[Sentence]]:
    """Returns splits whose `test` is one fold of `train`, counted from 1.

    If `splits` has no `dev`, about a tenth of the other documents are set aside for it.
    """
    sentences = splits["train"]
    documents, fold_of = _divide(sentences, _documents(sentences, folds * _BLOCKS_PER_FOLD), folds)
    if len(fold_of) < folds:
        raise SettingsError(
            f"--folds is {folds}, but the training data has only {len(fold_of)} document(s), which "
            "are kept whole. Use fewer folds."
        )
    pairs = list(zip(sentences, documents, strict=True))
    test = [sentence for sentence, document in pairs if fold_of[document] == fold - 1]
    rest = [sentence for sentence, document in pairs if fold_of[document] != fold - 1]
    if "dev" in splits:
        return {"train": rest, "dev": splits["dev"], "test": test}
    documents = [document for document in documents if fold_of[document] != fold - 1]
    return _train_and_dev(rest, documents) | {"test": test}


def with_dev_set(splits: dict[str, list[Sentence]]) -> dict[str, list[Sentence]]:
    """Returns splits with a `dev`. If they have none, it is about a tenth of `train`."""
    if "dev" in splits:
        return splits
    documents = _documents(splits["train"], _DEV_PARTS * _BLOCKS_PER_FOLD)
    others = {split: sentences for split, sentences in splits.items() if split != "train"}
    return _train_and_dev(splits["train"], documents) | others


def _train_and_dev(sentences: list[Sentence], documents: list[str]) -> dict[str, list[Sentence]]:
    documents, part_of = _divide(sentences, documents, _DEV_PARTS)
    if len(part_of) < 2:
        raise SettingsError(
            "The training data has too few documents to set some aside for choosing the epoch. "
            "Give a --dev_file."
        )
    divided: dict[str, list[Sentence]] = {"train": [], "dev": []}
    for sentence, document in zip(sentences, documents, strict=True):
        divided["train" if part_of[document] else "dev"].append(sentence)
    return divided


def _divide(
    sentences: Sequence[Sentence], documents: list[str], parts: int
) -> tuple[list[str], dict[str, int]]:
    """Returns each sentence's document, and each document's part.

    If the parts would leak into each other, a repeated sentence counts as belonging to the
    document in which it first occurs.
    """
    part_of = _deal(documents, parts)
    hashes = list(map(sentence_hash, sentences))
    parts_with = defaultdict(set)
    for key, document in zip(hashes, documents, strict=True):
        parts_with[key].add(part_of[document])
    shared = defaultdict(list)
    for sentence, key, document in zip(sentences, hashes, documents, strict=True):
        if len(parts_with[key]) > 1:
            shared[part_of[document]].append(sentence)
    sizes = Counter(map(part_of.get, documents))
    if any(is_leak(own, sizes[part]) for part, own in shared.items()):
        first_document: dict[bytes, str] = {}
        documents = list(map(first_document.setdefault, hashes, documents))
        part_of = _deal(documents, parts)
    return documents, part_of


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
