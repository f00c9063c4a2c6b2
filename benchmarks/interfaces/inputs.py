"""Makes the files and the models that the interfaces are timed on."""

import json
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import negjax
from benchmarks import EXPERIMENTS
from distillation import public_texts
from negjax import datasets
from negjax.config import DataSettings
from negjax.text.words import tokenise

CORPUS = "conan_doyle/stanford_paris"
_COPIES = 10
_COPIES_OF_OTHER = 4
_EPOCHS = 16  # The GCN then finds about as many negations as when it is fully trained.
_FEW_SENTENCES = 200  # A model that is only there for its size is trained on so many.


@dataclass(frozen=True)
class Inputs:
    """The folder of the inputs. Each set of sentences is there as `NAME.FORMAT`.

    Attributes:
        folder: Where the files and the models are.
        tokens: The number of tokens in each set, by name.
    """

    folder: Path
    tokens: Mapping[str, int]


def prepare(folder: Path, checkout: Path, other_corpus: str, quick: bool) -> Inputs:
    """Writes the files, and trains the models with the code of `checkout`, unless they are there.

    `other_corpus` is a CoNLL-U file with trees, or an empty string.
    """
    splits = datasets.load(DataSettings(dataset=CORPUS, score_test=False)).splits
    sets = {"small": splits["dev"], "corpus": splits["train"]}
    sets["large"] = splits["train"] * (1 if quick else _COPIES)
    if other_corpus:
        sets["other"] = [x.with_negations(()) for x in negjax.read(other_corpus)] * _COPIES_OF_OTHER
    for name, sentences in sets.items():
        for format in ("conllu", "conllup", "starsem", "jsonl"):
            negjax.write(sentences, folder / f"{name}.{format}")
            negjax.write([x.cues_only() for x in sentences], folder / f"{name}_cues.{format}")
        # The tree stands in for a semantic graph, which the corpus has only for its dev set.
        graphs = [
            negjax.Sentence(x.id, x.text, x.tokens, None, x.negations, x.syntax) for x in sentences
        ]
        negjax.write(graphs, folder / f"{name}_graphs.conllup")
        text = "\n\n".join(" ".join(sentence.forms) for sentence in sentences)
        (folder / f"{name}.txt").write_text(text)
    (folder / "terms.txt").write_text("crime\ndanger\ndoor\ndoubt\nfear\nletter\nlight\nmoney\n")
    notes = public_texts.notes()
    (folder / "notes.json").write_text(json.dumps(notes))
    _train(folder, checkout, quick)
    tokens = {name: sum(len(x.forms) for x in own) for name, own in sets.items()}
    return Inputs(folder, tokens | {"notes": sum(len(tokenise(text).forms) for text in notes)})


def _train(folder: Path, checkout: Path, quick: bool) -> None:
    gcn = f"--flagfile={EXPERIMENTS / 'gcn.flags'}"
    for kind in ("", "_graphs"):
        sentences = negjax.read(folder / f"corpus{kind}.conllup")
        negjax.write(sentences[:_FEW_SENTENCES], folder / f"few{kind}.conllup")
        negjax.write(sentences[-20:], folder / f"few_dev{kind}.conllup")

    def few(kind: str) -> list[str]:
        files = (
            f"--train_file={folder}/few{kind}.conllup",
            f"--dev_file={folder}/few_dev{kind}.conllup",
        )
        return [*files, "--word_min_count=7", "--epochs=1", "--num_buckets=1"]

    runs = {
        "gcn": [gcn, f"--epochs={1 if quick else _EPOCHS}"],
        "sherlock": [f"--flagfile={EXPERIMENTS / 'sherlock.flags'}", "--regularisation=0.1:0.1"],
        "ensemble": [*few(""), "--syntax", "--num_seeds=10"],
        "semantics": [*few("_graphs"), "--semantics"],
    }
    for name, flags in runs.items():
        if not (folder / name / "results.json").exists():
            command = [
                sys.executable,
                "-m",
                "negjax.train",
                *flags,
                f"--output_dir={folder / name}",
            ]
            subprocess.run(command, cwd=checkout, check=True, capture_output=True)
