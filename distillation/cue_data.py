"""`python -m distillation.cue_data`: writes training data for a two-pass parser's cue pass.

The modern sentences are cut down to those that follow the Conan Doyle corpus, so that a cue pass
can learn from them and be scored on that corpus.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import negjax
from distillation import modern, vectors
from distillation.build import words_only
from negjax import datasets, files
from negjax.annotation.sentence import Negation, Sentence
from negjax.cli.command import Command
from negjax.cli.status import exit_status
from negjax.config import DataSettings
from negjax.flags import Flag
from negjax.text.conversion import sentences_in


def _cue_text(negation: Negation) -> str:
    return " ".join(piece.text.lower() for piece in negation.cue)


def with_cues_of(corpus: Sequence[Sentence], sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Yields the sentences that have no cue but those that a corpus marks."""
    known = {_cue_text(negation) for sentence in corpus for negation in sentence.negations or ()}
    return (s for s in sentences if known.issuperset(map(_cue_text, s.negations or ())))


def _run(output_dir: str) -> None:
    folder = Path(output_dir)
    corpus = datasets.load(DataSettings(score_test=False)).splits
    written = (sentence for text in modern.training_texts() for sentence in sentences_in(text))
    parts: dict[str, Iterable[Sentence]] = {
        **corpus,
        "modern": with_cues_of(corpus["train"], written),
    }
    for name, sentences in parts.items():
        negjax.write(map(words_only, sentences), folder / f"{name}.jsonl")
    files.write_text(folder / "vectors.txt", vectors.lines(corpus["train"]))


COMMAND = Command(
    name="python -m distillation.cue_data",
    summary="Write word vectors and training sentences for the cue pass.",
    example="python -m distillation.cue_data --output_dir=runs/cue_data",
    groups={"Run": [Flag("output_dir", "runs/cue_data", "Where the files are written.")]},
    run=_run,
)

if __name__ == "__main__":
    sys.exit(exit_status(lambda: COMMAND(sys.argv[1:])))
