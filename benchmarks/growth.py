"""`python -m benchmarks.growth`: the commands' time and memory on large input, and past limits."""

import gzip
import itertools
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from negjax import datasets, files
from negjax.cli.command import Command, Flag
from negjax.cli.status import exit_status
from negjax.datasets.catalogue import UNLABELLED
from negjax.errors import NegjaxError
from negjax.runs.results import environment
from negjax.views.table_formats import Table, markdown

_CAP = 2**30  # Bytes of address space for a command that is to refuse its input.
_ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
# What each file begins with, and what then fills a gigabyte.
_TOO_MUCH = {
    "One line": ("", "word "),
    "One sentence": ("", "d\t1\t7\tword\tword\tNN\t_\t***\n"),
    "Nested JSON": ('{"tokens": ' + "[" * 10**6 + "\n", "{}\n"),
    "Nested XML": ("<Annotation>\n", "<a>" * 1000 + "\n"),
    "XML entities": (f'<!DOCTYPE a [<!ENTITY e0 "x">{_ENTITIES}]><a>\n', "&e9;" * 1000 + "\n"),
}
_COMMANDS = {
    "predict": ["--input=book.txt", "--output=book.starsem"],
    "evaluate": ["--gold=book.starsem", "--system=book.starsem"],
    "convert": ["--input=book.starsem", "--output=book.conllu"],
    "project": ["--annotations=book.starsem", "--raw_text=book.txt", "--output=book.jsonl"],
}


def _measure(folder: Path, arguments: list[str], refusal: bool = False) -> list[str]:
    """The seconds and the peak megabytes of a command, which must end as expected."""
    start, log = time.perf_counter(), folder / "log"
    with log.open("w") as stream:
        process = subprocess.Popen(
            [sys.executable, "-m", "negjax", *arguments], cwd=folder, stdout=stream, stderr=stream
        )
    if refusal:
        resource.prlimit(process.pid, resource.RLIMIT_AS, (_CAP, _CAP))
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode, said = os.waitstatus_to_exitcode(status), log.read_text()
    if process.returncode != refusal or (refusal and not said.startswith("negjax: large.gz:")):
        raise NegjaxError(f"{' '.join(arguments)} ended with: {said[-300:]}")
    return [f"{time.perf_counter() - start:.1f}", f"{usage.ru_maxrss / 1024:,.0f}"]


def _books(words: int) -> Iterator[str]:
    """So many words of the novels, which begin again when they run out."""
    paths = [path for path in datasets.fetch(UNLABELLED).values() if path.suffix == ".txt"]
    for line in itertools.chain.from_iterable(map(files.read_lines, itertools.cycle(paths))):
        yield line + "\n"
        if (words := words - len(line.split())) <= 0:
            return


def _growth(folder: Path, words: int, most_words: int) -> Iterator[list[str]]:
    files.write_text(folder / "book.txt", _books(words))
    _measure(folder, ["predict", *_COMMANDS["predict"]])  # This fills the compilation cache.
    sizes = [(words, _COMMANDS), (10 * words, _COMMANDS)]
    bulk = {"predict": ["--input=book.txt", "--output=book.jsonl"]}
    for size, commands in [*sizes, (most_words // 10, bulk), (most_words, bulk)]:
        files.write_text(folder / "book.txt", _books(size))
        for name, flags in commands.items():
            yield [" ".join([name, *flags]), f"{size:,}", *_measure(folder, [name, *flags])]


def _refusals(folder: Path) -> Iterator[list[str]]:
    for name, (start, filling) in _TOO_MUCH.items():
        megabyte = gzip.compress((filling * (2**20 // len(filling))).encode())
        (folder / "large.gz").write_bytes(gzip.compress(start.encode()) + megabyte * 1024)
        yield [name, *_measure(folder, ["convert", "--input=large.gz"], refusal=True)]


def _run(words: int, most_words: int, output: str) -> None:
    machine, measures = environment("jax"), ["Seconds", "Peak MB"]
    hardware = f"on {machine['cores']} cores of {machine['processor']} with JAX {machine['jax']}"
    with tempfile.TemporaryDirectory() as root:
        refusals = list(_refusals(Path(root)))
        growth = sorted(_growth(Path(root), words, most_words), key=lambda row: row[0])
    how = f"Whole commands on novels, with the bundled model, once each, {hardware}."
    capped = "convert refuses a gigabyte of each, with its memory capped at 1 GiB."
    tables = [
        Table("Large input", how, ["Command", "Words", *measures], growth, labels=1),
        Table("Past the limits", capped, ["Input", *measures], refusals, labels=1),
    ]
    files.write_text(output, text := markdown("Growth", tables))
    print(text, end="")


COMMAND = Command(
    name="python -m benchmarks.growth",
    summary="Measure the commands on ten times the usual input, and past the limits. Needs Linux.",
    example="python -m benchmarks.growth --most_words=1000000",
    groups={
        "Run": [
            Flag("words", 60_000, "The usual size: about that of the training corpus."),
            Flag("most_words", 10_000_000, "The largest input of predict."),
            Flag("output", "runs/benchmarks/growth.md", "Where the tables go."),
        ]
    },
    run=_run,
)

if __name__ == "__main__":
    sys.exit(exit_status(lambda: COMMAND(sys.argv[1:])))
