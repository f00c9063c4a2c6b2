"""`python -m benchmarks.merging`: measures the merging of ten seeds of the paper's parser."""

import sys
import tempfile
from pathlib import Path

import negjax
from benchmarks.growth import measure_command
from negjax import datasets
from negjax.cli.command import Command
from negjax.cli.status import exit_status
from negjax.config import DataSettings
from negjax.flags import Flag
from negjax.views.table_formats import Table, markdown

_SEEDS = 10


def _run(sentences: int) -> None:
    splits = datasets.load(DataSettings(dataset="conan_doyle/stanford_paris")).splits
    train = ["train", "--syntax", "--epochs=1", "--num_buckets=2"]
    train += [f"--{split}_file={split}.jsonl" for split in splits]
    score = ["evaluate", "--checkpoint=merged", "--ensemble", "--gold=both.jsonl"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for split, own in (splits | {"train": splits["train"][:sentences]}).items():
            negjax.write(own, folder / f"{split}.jsonl")
        negjax.write(splits["dev"] + splits["test"], folder / "both.jsonl")
        for seed in range(1, _SEEDS + 1):
            measure_command(folder, [*train, f"--seed={seed}", f"--output_dir=apart/{seed}"])
        commands = {
            "Training together": [*train, f"--num_seeds={_SEEDS}", "--output_dir=together"],
            "Merging": ["merge", "--runs=apart", "--output_dir=merged"],
            "Scoring the ensemble on the same two sets": score,
        }
        rows = [[task, *measure_command(folder, command)] for task, command in commands.items()]
    note = f"{_SEEDS} full-size seeds, each trained for one epoch on {sentences} sentences."
    heading = ["Task", "Processor seconds", "Peak MB"]
    print(markdown("Merging", [Table("Whole commands", note, heading, rows)]), end="")


COMMAND = Command(
    name="python -m benchmarks.merging",
    summary="Measure negjax merge beside training and scoring the same seeds. Needs Linux.",
    example="python -m benchmarks.merging",
    groups={"Run": [Flag("sentences", 150, "How many sentences each seed is trained on.")]},
    run=_run,
)

if __name__ == "__main__":
    sys.exit(exit_status(lambda: COMMAND(sys.argv[1:])))
