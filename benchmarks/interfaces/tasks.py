"""What is timed: each command and public function, and the peers that do the same work.

A task is a Python command line. In it, `{x}` is the path of a set of sentences without its
extension, `{folder}` is the folder of the inputs, and `{out}` is a path that does not exist yet.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

SIZES = ("small", "large", "other")


@dataclass(frozen=True)
class Task:
    """Something that a user runs.

    Attributes:
        arguments: The arguments of `python`.
        sizes: The sets of sentences that it is timed on.
        peers: The arguments that do the same work in another way, by name. The name of one that
            needs a package begins with that package's.
        is_compared: Whether another checkout runs a command on more than the small input.
    """

    arguments: list[str]
    sizes: tuple[str, ...] = ("small", "large")
    peers: Mapping[str, list[str]] = field(default_factory=dict)
    is_compared: bool = True


def _command(line: str) -> list[str]:
    return ["-m", "negjax", *line.split()]


def _timed(call: str, setup: str = "") -> list[str]:
    """A program that prints the seconds of one call, which then count in place of the whole."""
    lines = ["import time", setup, "start = time.perf_counter()", call]
    return ["-c", "\n".join([*lines, "print('seconds', time.perf_counter() - start)"])]


def _function(call: str, setup: str = "") -> list[str]:
    return _timed(call, f"import negjax\n{setup}")


def _cells(*paths: str) -> dict[str, list[str]]:
    """The limit for a reader in Python, which has to cut each line into its cells."""
    lines = [f"for line in open({path!r}): line.split('\\t')" for path in paths]
    return {"only cutting the lines into cells": ["-c", "\n".join(lines)]}


def _predict(model: str, input: str = "{x}.conllup", flags: str = "") -> list[str]:
    extension = input.rpartition(".")[2]
    return _command(
        f"predict --checkpoint={model} --input={input} --output={{out}}.{extension} {flags}"
    )


_GCN = "{folder}/gcn"
_READ = "sentences = negjax.read('{x}.conllu')"
_TEXTS = "texts = open('{x}.txt').read().split('\\n\\n')\nresolver = negjax.load()"
# The first pass compiles. The second has no help from the caches of words, which are emptied.
_NOTES = """
import json
from negjax.text import passages, words
texts, resolver = json.load(open('{x}.json')), negjax.load()
terms = 'cough diabetes fever fracture headache hypertension nausea pain rash swelling'.split()
def run():
    for x in resolver.pipe(texts): %s
run(), words.clear_cache(), passages.clear_cache()
"""
_NETWORK = ["-m", "benchmarks.interfaces.networks"]
_CONVERTERS = {
    "pyconll": [
        "-c",
        "import pyconll\nwith open('{out}', 'w') as file:\n"
        " for x in pyconll.iter_from_file('{x}.conllu'): file.write(x.conll() + '\\n\\n')",
    ],
    "conllu": [
        "-c",
        "import conllu\nwith open('{out}', 'w') as file:\n"
        " for x in conllu.parse_incr(open('{x}.conllu')): file.write(x.serialize())",
    ],
}
_PYCONLL_READ = "sentences = pyconll.load_from_file('{x}.conllu')"

COMMANDS = {  # Any other checkout runs these too.
    "`predict`, GCN": Task(
        _predict(_GCN),
        SIZES,
        {
            "torch, the network alone": [*_NETWORK, "pytorch", _GCN, "{x}.conllup"],
            "only its products, at the peak rate": [*_NETWORK, "products", _GCN, "{x}.conllup"],
            "all but the network": [*_NETWORK, "host", _GCN, "{x}.conllup"],
        },
    ),
    "`predict`, ten GCNs": Task(
        _predict("{folder}/ensemble", flags="--ensemble"), ("small", "corpus"), is_compared=False
    ),
    "`predict`, `--semantics`": Task(
        _predict("{folder}/semantics", "{x}_graphs.conllup"), is_compared=False
    ),
    "`predict`, bundled model": Task(_predict("bundled", "{x}.conllu"), SIZES),
    "`predict`, SHERLOCK": Task(_predict("{folder}/sherlock")),
    "`predict`, raw text": Task(_command("predict --input={x}.txt --output={out}.jsonl")),
    "`predict --terms`": Task(
        _command("predict --input={x}.txt --terms={folder}/terms.txt --output={out}.csv")
    ),
    "`pipe`, ten terms, warm": Task(_function("run()", _NOTES % "x.find(terms)"), ("notes",)),
    "`pipe`, all negations, warm": Task(_function("run()", _NOTES % "x.negations"), ("notes",)),
    "`evaluate`": Task(
        _command("evaluate --gold={x}.starsem --system={x}_cues.starsem"),
        SIZES,
        _cells("{x}.starsem", "{x}_cues.starsem"),
    ),
    "`evaluate --checkpoint`": Task(
        _command("evaluate --checkpoint=bundled --gold={x}.conllup"), is_compared=False
    ),
    "`convert`, CoNLL-U to CoNLL-U": Task(
        _command("convert --input={x}.conllu --output={out}.conllu"), SIZES, _CONVERTERS
    ),
    "`convert`, `.conllup` to CoNLL-U": Task(
        _command("convert --input={x}.conllup --output={out}.conllu"), is_compared=False
    ),
    "`convert`, `.conllup` to JSON Lines": Task(
        _command("convert --input={x}.conllup --output={out}.jsonl"), peers=_cells("{x}.conllup")
    ),
    "`project`": Task(
        _command("project --annotations={x}.conllup --onto={x}_cues.conllup --output={out}.jsonl"),
        is_compared=False,
    ),
    "`compare`": Task(
        _command("compare --gold={x}.starsem --first={x}.starsem --second={x}_cues.starsem")
    ),
    "`report`": Task(_command("report --runs={results} --output_dir={out}"), ("runs",)),
    "`export`": Task(_command(f"export --checkpoint={_GCN} --output_dir={{out}}"), ("model",)),
}
# The other public functions are what the commands call.
FUNCTIONS = {
    "`read`": Task(_function(_READ), SIZES, {"pyconll": _timed(_PYCONLL_READ, "import pyconll")}),
    "`write`": Task(
        _function("negjax.write(sentences, '{out}.conllu')", _READ),
        SIZES,
        {
            "pyconll": _timed(
                "sentences.write(open('{out}', 'w'))", f"import pyconll\n{_PYCONLL_READ}"
            )
        },
    ),
    "`score`": Task(_function("negjax.score(sentences, sentences)", _READ)),
    "`load`": Task(_function(f"negjax.load('{_GCN}')"), ("model",)),
    "`Resolver.resolve`, GCN": Task(
        _function("resolver.resolve(sentences)", f"{_READ}\nresolver = negjax.load('{_GCN}')")
    ),
    "`Resolver.pipe`, negations": Task(
        _function("for x in resolver.pipe(texts): x.negations", _TEXTS)
    ),
    "`predict_table`, a row for each record": Task(
        _function(
            "negjax.predict_table(table, ['door', 'doubt', 'light'], per='record')",
            f"import pyarrow\n{_TEXTS}\ntable = pyarrow.table([texts], ['text'])",
        )
    ),
    "`Document.find`": Task(
        _function("for x in resolver.pipe(texts): x.find(['door', 'doubt', 'light'])", _TEXTS)
    ),
}
