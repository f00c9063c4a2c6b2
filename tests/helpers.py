"""Short ways to write sentences and tiny models."""

import csv
import functools
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from socket import socket
from unittest import mock

import numpy as np

import negjax
from negjax import Arc, Negation, Piece, Sentence, Token
from negjax.datasets import SAMPLE

ENCODERS = Path(__file__).parent / "neural/encoders"
TINY = {
    "embedding_size": 8,
    "char_embedding_size": 4,
    "char_lstm_size": 6,
    "lstm_layers": 1,
    "lstm_size": 12,
    "gcn_size": 5,
    "scorer_size": 7,
    "batch_size": 8,
    "num_buckets": 1,
    "vectors": "none",
    "precision": "float32",  # The default would depend on the processor.
}
_ROLES = {"<": "cue", "{": "scope", "[": "event"}


def annotated(*lines):
    """A sentence from one line of <cue> {scope} [event] markup for each of its negations."""
    negations = []
    for line in lines:
        forms, parts, opened = [""], {role: [] for role in _ROLES.values()}, []
        for character in line + " ":
            if character in _ROLES:
                opened.append([_ROLES[character], len(forms[-1])])
            elif character in ">}] ":
                for role, start in opened if character == " " else [opened.pop()]:
                    parts[role].append((len(forms) - 1, start, len(forms[-1])))
                if character == " ":
                    forms.append("")
                    opened = [[role, 0] for role, _ in opened]
            else:
                forms[-1] += character
        pieces = [tuple(Piece.of(i, forms[i], a, b) for i, a, b in p) for p in parts.values()]
        negations += [Negation(*pieces)] if any(pieces) else []
    tokens = tuple(
        Token(f, f.lower().strip("_") or None, "NN" if f[0].isalpha() else ".") for f in forms[:-1]
    )
    return Sentence("1", None, tokens, negations=tuple(negations))


def with_chain(sentence):
    """The sentence with a syntax in which each word hangs from the one before."""
    arcs = (Arc(i, i + 1, "dep" if i else "root") for i in range(len(sentence.tokens)))
    return replace(sentence, syntax=tuple(arcs))


def sample(split, count=None, longest=15):
    """Short sentences of the bundled sample, which all fit one prediction shape."""
    return [sentence for sentence in _read_sample(split) if len(sentence.tokens) <= longest][:count]


@functools.cache
def _read_sample(split):
    return negjax.read(SAMPLE / f"{split}.conllup")


def read_cases(name):
    """The rows of a table of texts, each with a `phrase` and what is `expected` of it."""
    with Path(__file__).with_name(name).open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [row | {"text": row["text"].replace(r"\n", "\n").replace(r"\t", "\t")} for row in rows]


def case_name(row):
    return f"{row['phrase']} in {row['text'][:40]}"


def random_like(tree):
    """Random arrays with the shapes of a tree's leaves."""
    import jax

    rng = np.random.default_rng(1)
    return jax.tree.map(
        lambda x: rng.normal(0, 0.3, x.shape).astype(jax.dtypes.canonicalize_dtype(x.dtype)), tree
    )


def export_step(trainer, platforms):
    """Both programs of a training step, lowered together for other platforms."""
    import jax

    from negjax.neural.parallel import Program

    def step(state):
        return next(trainer.run_steps(state, trainer.batch_plan.epoch(1)[:1]))

    def inline(program, *arguments):
        return program.pmapped(*arguments)

    state = trainer.devices.place(random_like(trainer.state_shapes))
    with mock.patch.object(Program, "__call__", inline):
        return jax.export.export(jax.jit(step), platforms=platforms)(state)


def as_flags(settings):
    return [f"--{name}={value}" for name, value in settings.items()]


def any_text(rng):
    """A short text of cues, blanks, marks and arbitrary characters."""
    parts = ["no", "not ", "un", "n\u2019t", "happy", " ", " ", ". ", "\r\n", "\n\n", ":", "-", '"']
    parts += ["e\u0301", "\U0001f469\u200d\U0001f680", "\u0130", "\ufb01", "\0", "\x1b[2J", "<b>"]
    return "".join(
        rng.choice(parts) if rng.random() < 0.85 else chr(rng.randrange(0x11000))
        for _ in range(rng.randrange(14))
    )


def on_two_hosts(command, first=(), second=(), program=("-m", "negjax")):
    """Runs two processes that meet on loopback. Returns each one's status, output and messages."""
    with socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    common = [sys.executable, *program, *command, "--num_hosts=2", f"--coordinator={address}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    hosts = [
        subprocess.Popen([*common, *flags], **pipes) for flags in (first, ["--host=1", *second])
    ]
    try:
        outputs = [host.communicate(timeout=400) for host in hosts]
    finally:
        for host in hosts:
            host.kill()
    return [(host.returncode, *output) for host, output in zip(hosts, outputs, strict=True)]
