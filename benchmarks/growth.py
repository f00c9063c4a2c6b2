"""`python -m benchmarks.growth`: measures the commands' time and memory on large input.

It also checks that input beyond the limits is refused within a fixed amount of memory.
"""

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

_MEMORY_LIMIT = 2**30  # Bytes of address space for a command that is to refuse its input.
_ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
# For each file: its beginning, and the text that is then repeated to fill a gigabyte.
_OVERSIZED_INPUTS = {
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
    """Runs a command, and returns its seconds and peak megabytes. With `refusal`, it must fail."""
    start = time.perf_counter()
    log = folder / "log"
    with log.open("w") as stream:
        process = subprocess.Popen(
            [sys.executable, "-m", "negjax", *arguments], cwd=folder, stdout=stream, stderr=stream
        )
    if refusal:
        resource.prlimit(process.pid, resource.RLIMIT_AS, (_MEMORY_LIMIT, _MEMORY_LIMIT))
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    output = log.read_text()
    if process.returncode != refusal or (refusal and not output.startswith("negjax: large.gz:")):
        raise NegjaxError(f"{' '.join(arguments)} ended with: {output[-300:]}")
    return [f"{time.perf_counter() - start:.1f}", f"{usage.ru_maxrss / 1024:,.0f}"]


def _books(words: int) -> Iterator[str]:
    """Yields lines of the novels up to this many words, repeating the novels if they run out."""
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
    for name, (start, filling) in _OVERSIZED_INPUTS.items():
        megabyte = gzip.compress((filling * (2**20 // len(filling))).encode())
        (folder / "large.gz").write_bytes(gzip.compress(start.encode()) + megabyte * 1024)
        yield [name, *_measure(folder, ["convert", "--input=large.gz"], refusal=True)]


def _run(words: int, most_words: int, output: str) -> None:
    machine = environment("jax")
    measures = ["Seconds", "Peak MB"]
    hardware = f"on {machine['cores']} cores of {machine['processor']} with JAX {machine['jax']}"
    with tempfile.TemporaryDirectory() as root:
        refusals = list(_refusals(Path(root)))
        growth = sorted(_growth(Path(root), words, most_words), key=lambda row: row[0])
    growth_note = f"Whole commands on novels, with the bundled model, once each, {hardware}."
    refusal_note = "convert refuses a gigabyte of each, with its memory capped at 1 GiB."
    tables = [
        Table("Large input", growth_note, ["Command", "Words", *measures], growth, labels=1),
        Table("Past the limits", refusal_note, ["Input", *measures], refusals, labels=1),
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
