"""Small word vectors, from the input embeddings of BERT's whole words."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from negjax import stored
from negjax.annotation.forms import normalise
from negjax.annotation.sentence import Sentence
from negjax.datasets.hub import from_hub
from negjax.models.manifest import MODEL_VERSION, vectors_path
from negjax.neural.data.vectors import ENDING, LONGEST_ENDING, QUANTISATION_STEP, Vectors
from negjax.neural.pretrained import Pretrained

SOURCE = "google-bert/bert-base-uncased"
_COMPONENTS, _TAGS = 72, 24
_MIN_WORDS_PER_ENDING = 6  # An ending gets a vector only if this many words have it.
_NUM_COMMON_WORDS = 3000  # Endings ignore the commonest words, which are unlike unknown ones.
_RIDGE = 3.0


def lines(tagged: Sequence[Sentence]) -> Iterator[str]:
    """Yields the lines of a vectors file.

    A word's vector is the principal components of its BERT embedding, followed by its projections
    on the directions that best predict its part-of-speech tags. An ending's vector is the mean of
    the vectors of the words that have it.
    """
    tokenizer = json.loads(from_hub(SOURCE, "tokenizer.json", "").read_text(encoding="utf-8"))
    ids = {
        normalise(word): id_ for word, id_ in tokenizer["model"]["vocab"].items() if _is_whole(word)
    }
    words = list(ids)
    table = Pretrained(SOURCE).encoder().table[list(ids.values())]
    table /= np.linalg.norm(table, axis=1, keepdims=True)
    table -= table.mean(axis=0)
    components = np.linalg.eigh(table.T @ table)[1][:, -_COMPONENTS:]
    table = np.hstack([table @ components, table @ _tag_directions(words, table, tagged)])
    table /= 2 * table.std(axis=0)

    by_ending = defaultdict(list)
    for row, word in enumerate(words[_NUM_COMMON_WORDS:], start=_NUM_COMMON_WORDS):
        for length in range(1, min(LONGEST_ENDING + 1, len(word) - 1)):
            by_ending[ENDING + word[-length:]].append(row)
    endings = {
        x: table[rows].mean(axis=0)
        for x, rows in by_ending.items()
        if len(rows) >= _MIN_WORDS_PER_ENDING
    }
    for word, vector in (*zip(words, table, strict=True), *endings.items()):
        quantised = np.clip(np.round(vector / QUANTISATION_STEP), -127, 127)
        yield f"{word} {' '.join(map(str, (quantised * QUANTISATION_STEP).tolist()))}\n"


def lines_of_model(folder: Path) -> Iterator[str]:
    """Yields the lines of a trained network's vectors, which another can then share exactly."""
    words = stored.read_json(folder / "vocabulary.json", MODEL_VERSION)["vectors"]
    for word, vector in zip(
        words, Vectors.load(words, vectors_path(folder)).table[1:], strict=True
    ):
        yield f"{word} {' '.join(map(str, vector.tolist()))}\n"


def _is_whole(word: str) -> bool:
    return word.isascii() and (word.isalnum() or len(word) == 1)


def _tag_directions(words: list[str], table: np.ndarray, tagged: Sequence[Sentence]) -> np.ndarray:
    """Ridge regression from a word's embedding to how often it has each of the commonest tags."""
    counts = Counter((normalise(t.form), t.tag) for s in tagged for t in s.tokens)
    tags = [tag for tag, _ in Counter(tag for _, tag in counts).most_common(_TAGS)]
    frequencies = np.array([[counts[word, tag] for tag in tags] for word in words], np.float32)
    seen = frequencies.any(axis=1)
    inputs = table[seen]
    frequencies = frequencies[seen] / frequencies[seen].sum(axis=1, keepdims=True)
    penalty = _RIDGE * np.eye(table.shape[1])
    return np.linalg.solve(
        inputs.T @ inputs + penalty, inputs.T @ (frequencies - frequencies.mean(axis=0))
    )
