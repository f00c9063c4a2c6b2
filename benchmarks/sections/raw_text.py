"""Times the bundled model on raw text against negspacy, and times its first prediction."""

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import negjax
from benchmarks.timing import SubprocessObject, spread, time_interleaved
from negjax import datasets, files
from negjax.datasets.catalogue import UNLABELLED
from negjax.runs.settings import Settings
from negjax.text import passages, words

_PIPELINE = "en_core_web_sm"
_EXAMPLE = "The letter never arrived, and nobody was surprised."
_TERMS = ("crime", "danger", "door", "doubt", "fear", "letter", "light", "money", "sign", "trace")
# What a program may ask of each document. Asking for one span's status scores all words.
_USES: dict[str, Callable[[negjax.Document], int]] = {
    "negjax, negations": lambda document: len(document.negations),
    "negjax, the statuses of ten terms": lambda document: len(document.find(_TERMS)),
    "negjax, the status of every word": lambda document: bool(document.status(0, 0)),
}


def measure(settings: Settings, quick: bool) -> dict[str, Any]:
    """Each tool has a process of its own, with the allocator that a user's program would have."""
    repeats = 2 if quick else 3
    texts = _paragraphs(10_000 if quick else 30_000)
    count = sum(len(text.split()) for text in texts)
    has_baseline = all(map(importlib.util.find_spec, ("negspacy", _PIPELINE)))
    tools = {
        name: SubprocessObject(_Tool, name, texts)
        for name in [*_USES, *["negspacy"] * has_baseline]
    }
    times = time_interleaved(
        {name: partial(tool.call, "run") for name, tool in tools.items()}, repeats
    )
    for tool in tools.values():
        tool.close()
    speeds = {name: spread(count / value for value in seconds) for name, seconds in times.items()}
    return {
        "words": count,
        "words_a_second": speeds,
        "vs_negspacy": {x: _ratio(times["negspacy"], times[x]) for x in _USES if has_baseline},
        **_time_first_prediction(repeats + 2),
    }


def _paragraphs(min_words: int) -> list[str]:
    (path,) = datasets.fetch(UNLABELLED[:1]).values()
    texts = []
    count = 0
    for text in re.split(r"\n\s*\n", "\n".join(files.read_lines(path))):
        if count < min_words:
            texts.append(text)
            count += len(text.split())
    return texts


class _Tool:
    def __init__(self, name: str, texts: list[str]) -> None:
        self._texts = texts
        self._find = self._negjax(_USES[name]) if name in _USES else self._negspacy()

    def run(self) -> int:
        return self._find()

    def _negjax(self, use: Callable[[negjax.Document], int]) -> Callable[[], int]:
        resolve = negjax.load()

        def find() -> int:
            words.clear_cache()  # Or the text would be cut into words only once, in the warm-up.
            passages.clear_cache()
            return sum(map(use, resolve.pipe(self._texts)))

        return find

    def _negspacy(self) -> Callable[[], int]:
        import spacy

        importlib.import_module("negspacy.negation")
        nlp = spacy.load(_PIPELINE)
        nlp.add_pipe("negex")
        return lambda: sum(ent._.negex for doc in nlp.pipe(self._texts) for ent in doc.ents)


def _time_first_prediction(repeats: int) -> dict[str, Any]:
    commands = {
        "imports": ["-c", "import jax, spacy"],
        "command": ["-m", "negjax", "predict", f"--text={_EXAMPLE}"],
        "python": ["-c", f"import negjax; negjax.load()({_EXAMPLE!r}).negations"],
    }
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"XDG_CACHE_HOME": cache}
        run = partial(subprocess.run, env=environment, check=True, capture_output=True)
        calls = {name: partial(run, [sys.executable, *args]) for name, args in commands.items()}
        times = time_interleaved(calls, repeats)  # Its first round fills the cache.
    return {
        "first_answer_seconds": {name: spread(seconds) for name, seconds in times.items()},
        "vs_imports": {name: _ratio(seconds, times["imports"]) for name, seconds in times.items()},
    }


def _ratio(times: list[float], others: list[float]) -> dict[str, float]:
    return spread(first / second for first, second in zip(times, others, strict=True))
