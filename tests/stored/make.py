"""`python -m tests.stored.make FOLDER`: stores what this release writes, for later ones to open.

Run it once for each new format version, and never again for an old one.
"""

import os
import shutil
import sys
from pathlib import Path
from unittest import mock

import negjax
from negjax.cli import main
from negjax.neural.training.progress import Progress
from tests.helpers import ENCODERS, TINY, as_flags, sample

FILES = {"train_file": "train.jsonl", "dev_file": "dev.jsonl"}
QUICK = FILES | {"epochs": 8, "learning_rate": 0.02, "adam_beta1": 0.9, "num_devices": 1}
SIZES = {name: value for name, value in TINY.items() if name != "scorer_size"}
TWO_PASS = {
    "system": "two_pass",
    "encoder": "encoder",
    "cue_lstm_size": 8,
    "lemmas": False,
    "tags": False,
}
SYSTEMS = {
    "graph_parser": QUICK | TINY | {"syntax": True, "vectors": "vectors.txt", "num_seeds": 2},
    "two_pass": QUICK | SIZES | TWO_PASS,
    "sherlock": FILES | {"system": "sherlock", "gold_cues": True, "regularisation": "0.5:0.1"},
}
FROZEN = QUICK | TINY | {"encoder": "encoder", "frozen_layers": 1, "averaging": 0.1, "num_seeds": 2}
FROZEN |= {"epochs": 2, "lemmas": False, "tags": False, "characters": False}


def make_unfinished(name, flags):
    with mock.patch.object(Progress, "finish_epoch", side_effect=KeyboardInterrupt):
        main(["train", *as_flags(flags), f"--output_dir={name}"])


def make_frozen():
    """A run with frozen layers after its first epoch, and the metrics that it would end with."""
    make_unfinished("frozen", FROZEN)
    negjax.fit("finished", **FROZEN)
    Path("finished/metrics.jsonl").rename("frozen_metrics.jsonl")
    shutil.rmtree("finished")


def make(folder):
    folder.mkdir()
    os.chdir(folder)
    negjax.write(sample("train", 150), FILES["train_file"])
    negjax.write(sample("dev", 12), FILES["dev_file"])
    Path("vectors.txt").write_text("not 1 0.3\nthe -0.7 0.1\n")
    shutil.copytree(ENCODERS / "bert", "encoder")
    for name, flags in SYSTEMS.items():
        negjax.fit(name, **flags)
        shutil.rmtree(f"{name}/latest", ignore_errors=True)
        answers = negjax.load(name, ensemble=True).resolve(negjax.read(FILES["dev_file"]))
        negjax.write(answers, f"{name}.jsonl")
    make_frozen()
    shutil.rmtree("encoder")

    make_unfinished("unfinished", SYSTEMS["graph_parser"])
    main(["predict", "--checkpoint=two_pass", "--text=It was not there.", "--output=text.jsonl"])
    for lock in Path().rglob(".lock"):
        lock.unlink()


if __name__ == "__main__":
    make(Path(sys.argv[1]).absolute())
