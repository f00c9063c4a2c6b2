"""The `train` command."""

from typing import Any, cast

from negjax import api
from negjax.cli.command import Command
from negjax.config import HardwareSettings, describe
from negjax.neural.process import split_cpu, tune_process, use_huge_pages
from negjax.runs.results import Results
from negjax.runs.settings import training_flags
from negjax.runs.summaries import run_tables
from negjax.runs.warm_start import settings_from
from negjax.systems import SYSTEMS

_USUAL_FLAGS = (
    *("output_dir", "system", "dataset", "train_file", "dev_file", "test_file", "score_test"),
    *("vectors", "lemmas", "tags", "syntax", "gold_cues", "encoder", "init_from", "epochs"),
    *("patience", "batch_size", "learning_rate", "seed", "num_seeds", "folds", "extend"),
    *("overwrite", "spacy"),
)
SYSTEM_DEFAULTS = [
    f"--system={spec.name} has these defaults instead: {describe(spec.defaults)}"
    for spec in SYSTEMS
    if spec.defaults
]


def _run(output_dir: str, overwrite: bool = False, extend: bool = False, **flags: Any) -> None:
    tune_process()
    use_huge_pages()
    if not flags.get("num_devices") and flags.get("num_hosts", 1) == 1:
        split_cpu(
            settings_from({n: x for n, x in flags.items() if n not in vars(HardwareSettings())})
        )
    if results := api.fit(output_dir, overwrite=overwrite, extend=extend, **flags):
        print(run_tables(cast(Results, results)), end="")


COMMAND = Command(
    name="negjax train",
    summary="Train a parser, SHERLOCK or a status model, and print its scores.",
    example="negjax train --dataset=sample --epochs=20 --output_dir=runs/sample",
    groups=training_flags(),
    run=_run,
    only_given=True,
    usual=_USUAL_FLAGS,
    notes=SYSTEM_DEFAULTS,
)
