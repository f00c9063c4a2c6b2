"""`python -m tests.stored.make FOLDER`: stores what this release writes, for later ones to open.

Run it once for each new format version, and never again for an old one.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from unittest import mock

import spacy
from spacy.tokens import DocBin

import negjax
from negjax.cli import main
from negjax.neural.training.progress import Progress
from tests.helpers import ENCODERS, TINY, as_flags, sample

FILES = {"train_file": "train.jsonl", "dev_file": "dev.jsonl"}
QUICK = FILES | {"epochs": 8, "learning_rate": 0.02, "adam_beta1": 0.9, "num_devices": 1}
SIZES = {name: value for name, value in TINY.items() if name != "scorer_size"}
# The graph parser's defaults, which the other systems had too in format version 1.
PAPER = {"characters": True, "lstm_input_dropout": 0.4, "batch_size": 50, "num_buckets": 14}
PAPER |= {"schedule": "constant", "averaging": 0.0, "adam_beta1": 0.0, "adam_beta2": 0.95}
TWO_PASS = {
    "score_every": 1,
    "select_by": "arcs",
    "unnegated_share": 1.0,
    "cue_epochs": 10,
    "system": "two_pass",
    "encoder": "encoder",
    "cue_lstm_size": 8,
    "lemmas": False,
    "tags": False,
}
SYSTEMS = {
    "graph_parser": QUICK | TINY | {"syntax": True, "vectors": "vectors.txt", "num_seeds": 2},
    "two_pass": PAPER | QUICK | SIZES | TWO_PASS,
    "sherlock": FILES | {"system": "sherlock", "gold_cues": True, "regularisation": "0.5:0.1"},
}
FROZEN = QUICK | TINY | {"encoder": "encoder", "frozen_layers": 1, "averaging": 0.1, "num_seeds": 2}
FROZEN |= {"epochs": 2, "lemmas": False, "tags": False, "characters": False}
SINGLE = QUICK | TINY | {"syntax": True, "epochs": 14}
STATUS = PAPER | SIZES | {"embedding_dropout": 0.2, "lstm_recurrent_dropout": 0.2}
STATUS |= {"label_layer_dropout": 0.3}
STATUS |= {"system": "status", "parser": "two_pass", "epochs": 4, "learning_rate": 0.05}
STATUS |= {"train_file": "terms_train.csv", "dev_file": "terms_dev.csv", "num_devices": 1}
GRID = "--grid=lstm_input_dropout=0.1,0.2"
POINT = "grid/own/predicted_cues-syntax-gcn/lstm_input_dropout=0.1"
NOTE = "Cough since May. No rash. Possibly gout."
TERMS = ["cough", "rash", "gout"]


def make_unfinished(name, flags):
    with mock.patch.object(Progress, "finish_epoch", side_effect=KeyboardInterrupt):
        main(["train", *as_flags(flags), f"--output_dir={name}"])


def make_frozen():
    """A run with frozen layers after its first epoch, and the metrics that it would end with."""
    make_unfinished("frozen", FROZEN)
    negjax.fit("finished", **FROZEN)
    Path("finished/metrics.jsonl").rename("frozen_metrics.jsonl")
    shutil.rmtree("finished")


def write_terms(path, things):
    frames = {"{} is here.": "present", "No {}.": "absent", "Possibly {}.": "uncertain"}
    rows = [f"{x.format(thing)},{thing},{y}\n" for thing in things for x, y in frames.items()]
    Path(path).write_text("text,term,status\n" + "".join(rows))


def make_statuses():
    """A status model with its answers, and the bundled model's answers in each stored form."""
    write_terms(STATUS["train_file"], ["rust", "mould", "damp", "rot", "wear", "noise", "smoke"])
    write_terms(STATUS["dev_file"], ["dust", "soot"])
    negjax.fit("status", **STATUS)
    mentions = negjax.load("status")(NOTE).find(TERMS)
    Path("status.json").write_text(json.dumps([x.probabilities for x in mentions]) + "\n")

    Path("terms.txt").write_text("\n".join(TERMS) + "\n")
    for extension in ("csv", "jsonl", "parquet"):
        main(["predict", f"--text={NOTE}", "--terms=terms.txt", f"--output=mentions.{extension}"])
    nlp = spacy.blank("en")
    nlp.add_pipe("negjax")
    DocBin(docs=[nlp(NOTE)], store_user_data=True).to_disk("statuses.spacy")


def make_experiments():
    """What is made of other runs, or of several: each has the answers that it gave beside it."""
    negjax.export_model("graph_parser", "exported", ensemble=True)
    main(["sweep", *as_flags(SINGLE), GRID, "--output_dir=grid"])
    negjax.fit("folds", **SYSTEMS["sherlock"], folds=2, crf_iterations=5)
    negjax.fit("extended", **SINGLE)
    negjax.fit("extended", **SINGLE | {"epochs": 16}, extend=True)
    negjax.evaluate_model("extended", "sample", split="test")
    negjax.fit("adapted", **FILES, init_from="extended", epochs=1, num_buckets=1, num_devices=1)
    models = {name: name for name in ("exported", "extended", "adapted")}
    for name, model in (models | {"grid": POINT, "folds": "folds/fold-1"}).items():
        negjax.write(negjax.load(model).resolve(negjax.read(FILES["dev_file"])), f"{name}.jsonl")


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
    make_statuses()
    make_experiments()
    for lock in Path().rglob(".lock"):
        lock.unlink()


if __name__ == "__main__":
    make(Path(sys.argv[1]).absolute())
