"""Turns the suite's results into Markdown."""

import importlib.util
import statistics
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from benchmarks import plots
from negjax import files
from negjax.config import describe

Result = dict[str, Any]


def write(result: Result, folder: Path) -> None:
    """Writes `report.md` and its plots."""
    files.write_text(folder / "report.md", markdown(result))
    for name in _plotted(result):
        plots.draw(name, result[name], folder / f"{name}.png")


def _plotted(result: Result) -> set[str]:
    return plots.PLOTS.keys() & result.keys() if importlib.util.find_spec("matplotlib") else set()


def markdown(result: Result) -> str:
    """The report, with whichever sections were run."""
    summary_rows = [
        ["Command", f"`{result['command']}`, which took {result['suite_seconds']:,} s"],
        ["Machine", ", ".join(f"{name} {value}" for name, value in result["environment"].items())],
        ["Data", "{sentences}; vectors: {vectors}".format(**result["sources"])],
        ["Seeds, precision", "{num_seeds} from {seed}, {precision}".format(**result["settings"])],
    ]
    if peaks := result.get("peak_gigabytes"):
        by_section = ", ".join(f"{name} {peak:.1f}" for name, peak in peaks.items())
        summary_rows.append(["Peak memory, GB", by_section])
    blocks = [
        "# Benchmarks",
        "Written by the command below. Figures are medians, with the range of the repeats in "
        "brackets if there\nwere several. Whatever is compared took turns, after a "
        "warm-up.",
        _table(["Run", ""], summary_rows),
    ]
    for name, (title, body) in _SECTIONS.items():
        if name in result:
            picture = [f"![{title}]({name}.png)"] if name in _plotted(result) else []
            blocks += [f"## {title}", *body(result[name], result), *picture]
        elif reason := result.get("skipped", {}).get(name):
            blocks += [f"## {title}", f"This section was skipped. {reason}"]
        elif reason := result.get("failed", {}).get(name):
            blocks += [f"## {title}", f"This section failed. {reason}"]
    return "\n\n".join(blocks) + "\n"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def _spread(figures: dict[str, float], scale: float = 1) -> str:
    median, low, high = (_number(scale * figures[name]) for name in ("median", "min", "max"))
    return median if figures["count"] == 1 else f"{median} ({low} to {high})"


def _check(section: Any, _: Result) -> list[str]:
    rows = [
        [
            row["precision"],
            row["of"],
            "not finite" if row["error"] is None else f"{row['error']:.1e}",
            "passed" if row["passed"] else "FAILED",
        ]
        for row in section["rows"]
    ]
    text = "Two seeds on typical batches, against the CPU in float32."
    return [text, _table(["Precision", "Of", "Largest relative error", "Result"], rows)]


def _seeds(section: Any, result: Result) -> list[str]:
    peak = section["peak_device_gigabytes"]
    rows = [
        ["Seeds", section["seeds"]],
        ["Tracing and compiling, s", _number(section["compile_seconds"])],
        ["The first epoch, s", _number(section["first_epoch_seconds"])],
        ["A later epoch, s", _spread(section["epoch_seconds"])],
        [
            f"Compiling and {result['settings']['epochs']} epochs, extrapolated, s",
            _number(section["estimated_run_seconds"]),
        ],
        ["Peak memory of the device, GB", _number(peak) if peak else "not reported"],
    ]
    text = "The training loop on one device, with development scoring and one checkpoint."
    return [text, _table(["What", "Measured"], rows)]


def _candidates(section: Any, _: Result) -> list[str]:
    rows = [
        [name, "", "", f"failed: {row['failure']}"]
        if "failure" in row
        else [
            name,
            _spread(row["seconds"], 1e3),
            _spread(row["vs_first"]),
            _number(row["compile_seconds"]),
        ]
        for name, row in section["rows"].items()
    ]
    text = (
        "A step on {rows} sentences of {width} nodes. All were compiled at the same time."
    ).format(**section["shape"])
    header = ["Candidate", "ms a step", "Times the first", "Compiling, s"]
    return [text, _table(header, rows), f"The quickest is: **{section['best']}**."]


def _launches(section: Any, _: Result) -> list[str]:
    rows = [
        [name, f"{x['launches']:,}", _number(x["gigabytes"]), _number(x["temporary_mb"])]
        for name, x in section["programs"].items()
    ]
    text = (
        "These are counts from XLA's compiler, for a step on {rows} sentences of {width} nodes in "
        "{precision}. Nothing was run or timed."
    ).format(**section["shape"], precision=section["precision"])
    rows.append(["whole step", f"{section['launches']:,}", _number(section["gigabytes"]), ""])
    header = ["Program", "Kernel launches", "Read and written, GB", "Temporary memory, MB"]
    return [text, _table(header, rows)]


def _compiling(section: Any, _: Result) -> list[str]:
    rows = [
        ["Training and development scoring", _number(section["training_seconds"])],
        [
            "Final scoring, of each seed and of the ensemble",
            _number(section["final_scoring_seconds"]),
        ],
        ["The whole run", _number(section["seconds"])],
    ]
    text = (
        "The time of this host's processor to trace and compile {programs} programs, of which "
        "{training_shapes} are gradients for one batch shape each. Nothing was run."
    ).format(**section)
    return [text, _table(["Programs for", "Processor seconds"], rows)]


def _host(section: Any, _: Result) -> list[str]:
    rows = [
        [
            f"Seconds an epoch that a device waits, at {1e3 * section['step_seconds']:g} ms a step",
            _number(section["waited_seconds"]),
        ],
        ["The same for a device that takes no time at all", _number(section["all_host_seconds"])],
        ["Copied to the device in an epoch, MB", _number(section["megabytes"]["to_device"])],
        ["Copied to the host in an epoch, MB", _number(section["megabytes"]["to_host"])],
    ]
    text = (
        "The real training loop, timed on this host with a simulated device: the mean of {epochs} "
        "epochs of {steps_per_epoch} steps,\neach scored on the development set, with one "
        "checkpoint. The bytes are those of an epoch without one."
    ).format(**section)
    return [text, _table(["What", "Measured"], rows)]


def _epoch(section: Any, result: Result) -> list[str]:
    ratios, times = section["ratios"], section["seconds"]
    rows = [
        [title, _spread(times[name]), _spread(ratios[f"vs_{name}"]) if name != "negjax" else ""]
        for name, title in plots.CONTENDERS.items()
        if name in times
    ]
    summary_rows = [
        ["Epochs timed", times["negjax"]["count"]],
        ["Devices that negjax uses", section.get("devices", 1)],
        ["Baselines, each timed on one seed", section["baselines"]],
        ["Large matrix product, GFLOP/s", _spread(section["matmul_gflops"])],
        [
            f"One seed's matrix arithmetic on {section['nodes']:,} real nodes, GFLOP",
            _number(section["flops"] / 1e9),
        ],
        [
            "That arithmetic, as % of the product's rate",
            _spread(ratios["share_of_matmul_rate"], 100),
        ],
        [
            "The epoch over the BiLSTM's arithmetic at that rate",
            _spread(ratios["vs_bilstm_arithmetic"]),
        ],
        ["Padding, as % of all nodes", _number(100 * section["padding_share"])],
    ]
    if seconds := section["compile_seconds"]:
        summary_rows.append([f"Compiling {section['shapes']} shapes, once, s", _number(seconds)])
    return [
        _table(["Trainer", "Seconds", "Times as long as negjax"], rows),
        _table(["What", "Measured"], summary_rows),
    ]


def _parts(section: Any, _: Result) -> list[str]:
    whole = section["rows"][0]["seconds"]["median"]
    rows = [
        [
            row["part"],
            _spread(row["seconds"], 1e3),
            f"{row['seconds']['median'] / whole:.1%}",
            f"{row['share_of_matmul_rate']:.0%}" if row["share_of_matmul_rate"] else "",
        ]
        for row in section["rows"]
    ]
    text = (
        "One seed, {rows} sentences of up to {nodes} nodes".format(**section["shape"])
        + f"; padding is {section['padding_share']:.1%} of this batch. Each part is compiled\n"
        "alone with its gradient, so the parts need not add up to the whole."
    )
    return [text, _table(["Part", "ms", "Of the step", "Of the product's rate"], rows)]


def _kernel(section: Any, _: Result) -> list[str]:
    rows = [
        [
            "{length}, {batch}, {labels}, {seeds}".format(**row),
            row["variant"],
            _spread(row["seconds"], 1e3),
            f"{_number(row['flops'] / 1e9)} ({row['share_of_matmul_rate']:.0%})",
            f"{_number(row['bytes'] / 1e6)} ({row['share_of_bandwidth']:.0%})"
            if row["bytes"]
            else "",
            _number(row["peak_bytes"] / 1e6),
            f"{row['error']:.0e}" if row["error"] else "",
        ]
        for row in section["rows"]
    ]
    text = (
        'The biaffine scorer and its loss, forward and backward. Training runs "heads first", or '
        '"diagonal" with\n`--diagonal`, and the error is the largest relative one against those. '
        "Bytes and peak memory are XLA's\nown estimates. Shares are of the ceilings: "
        f"{_spread(section['matmul_gflops'])} GFLOP/s, and "
        f"{_spread(section['gigabytes_a_second'])} GB/s\nfrom main memory, which a cache can beat."
    )
    header = [
        "Length, batch, labels, seeds",
        "Variant",
        "ms",
        "GFLOP",
        "MB moved",
        "Peak MB",
        "Error",
    ]
    times: dict[str, list[float]] = {}
    for row in section["rows"]:
        times.setdefault(row["variant"], []).append(row["seconds"]["median"])
    means = {name: statistics.geometric_mean(values) for name, values in times.items()}
    overall = [[name, _number(mean / means["heads first"])] for name, mean in means.items()]
    return [
        text,
        _table(["Variant", "Relative time, over all sizes"], overall),
        _table(header, rows),
    ]


def _scaling(section: Any, _: Result) -> list[str]:
    def steps(title: str, axis: str, measured: list[Result]) -> str:
        rows = [
            [
                row[axis],
                _spread(row["seconds"], 1e3),
                _spread(row["vs_first"]),
                _number(row["compile_seconds"]),
            ]
            for row in measured
        ]
        return _table([title, "ms a step", "Times the first", "Compiling, s"], rows)

    titles = {"batch": "Devices that split a batch", "seeds": "Devices that split four seeds"}
    header = ["Sentences", "One epoch, s", "Times the first", "Preparing, s"]
    corpus = [
        [
            f"{row['sentences']:,}",
            *(_number(row[k]) for k in ("seconds", "vs_first", "prepare_seconds")),
        ]
        for row in section.get("corpus", ())
    ]
    return [
        "Steps are on a typical batch, and epochs have few buckets. CPU devices share the cores.",
        steps("Seeds", "seeds", section["seeds"]),
        *(
            steps(titles[split], "devices", rows)
            for split, rows in section.get("devices", {}).items()
        ),
        *([_table(header, corpus)] if corpus else []),
    ]


def _prediction(section: Any, _: Result) -> list[str]:
    rows = [
        [
            f"{section['sentences']} development sentences, tokens a second",
            _spread(section["tokens_a_second"]),
        ],
        [
            "One sentence, with a resolver that has compiled, ms",
            _spread(section["one_sentence_seconds"], 1e3),
        ],
        [
            "One sentence by `negjax predict`, the first time, s",
            _spread(section["first_command_seconds"]),
        ],
        [
            "The same again, from the compilation cache, s",
            _spread(section["later_command_seconds"]),
        ],
    ]
    return ["The weights are random, and find no negation.", _table(["What", "Measured"], rows)]


def _raw_text(section: Any, _: Result) -> list[str]:
    ratios = section["vs_negspacy"] or {}
    speeds = [
        [name, _spread(speed), _spread(ratios[name]) if name in ratios else ""]
        for name, speed in section["words_a_second"].items()
    ]
    titles = {
        "imports": '`python -c "import jax, spacy"`',
        "command": "`negjax predict --text=...`",
        "python": "`negjax.load()(...)` in a new interpreter",
    }
    starts = [
        [
            title,
            _spread(section["first_answer_seconds"][name]),
            _spread(section["vs_imports"][name]),
        ]
        for name, title in titles.items()
    ]
    return [
        f"The bundled model, and negspacy on `en_core_web_sm`, on {section['words']:,} words of a "
        "book, by paragraph.",
        _table(["Tool", "Words a second", "Times negspacy's"], speeds),
        _table(["First answer, with a warm cache", "Seconds", "Times the imports"], starts),
    ]


def _interfaces(section: Any, _: Result) -> list[str]:
    rows = []
    for row in section["rows"]:
        seconds, baseline = row["seconds"], row["baseline"]
        peers = (f"{name}: {_number(x)}" for name, x in row["peers"].items())
        rows.append(
            [
                row["task"],
                row["input"],
                " and ".join(map(_number, row["each_seconds"])),
                _number(row["first_seconds"]) if row["first_seconds"] else "",
                row["megabytes"],
                f"{_number(baseline['seconds'])} s, {baseline['megabytes']} MB" if baseline else "",
                f"{baseline['seconds'] / seconds:.1f}" if baseline else "",
                "; ".join(peers),
            ]
        )
    sizes = ", ".join(f"{name} {count:,}" for name, count in section["tokens"].items())
    text = (
        f"Each run is a new process. A command is timed whole, and a function alone. Tokens in the "
        f"inputs: {sizes}. The first run of a task may have to fill the compilation cache, which "
        "only commands use."
    )
    header = ["Task", "Input", "Seconds", "First run", "Peak MB", "Baseline", "Times its speed"]
    return [text, _table([*header, "Beside it, seconds"], rows)]


def _accuracy(section: Any, result: Result) -> list[str]:
    paper = result.get("epoch", {}).get("seconds", {}).get("paper_pytorch")
    epochs = result["settings"]["epochs"]

    def took(seconds: float | None) -> str:
        if seconds is None:
            return "never"
        return _number(seconds) + (f" ({seconds / paper['median'] / epochs:.1%})" if paper else "")

    rows = [
        [
            cues,
            run["target"],
            took(run["seconds_to_target"]),
            took(run["seconds"]),
            run["dev"]["FN"],
        ]
        for cues, run in section.items()
    ]
    text = (
        "One run each, with another recipe than the epoch's:\n"
        f"`{describe(section['predicted']['recipe'])}`.\n"
        "Times include starting, compiling, scoring and saving."
    )
    if paper:
        text += (
            f" Shares are of {epochs} paper-PyTorch epochs as\ntimed above, on all sentences, "
            f"which would take {_number(epochs * paper['median'])} s."
        )
    header = ["Cues", "Target dev FN", "First reached, s", "Whole command, s", "Dev FN kept"]
    return [text, _table(header, rows)]


_SECTIONS: dict[str, tuple[str, Callable[[Any, Result], list[str]]]] = {
    "check": ("The device against the CPU", _check),
    "all_seeds": ("The start of a run", _seeds),
    "one_seed": ("The start of a run of one seed", _seeds),
    "epoch": ("A training epoch", _epoch),
    "candidates": ("Candidates for the device's settings", _candidates),
    "accuracy": ("Time to accuracy", _accuracy),
    "parts": ("The step by part", _parts),
    "scaling": ("Scaling", _scaling),
    "prediction": ("Prediction", _prediction),
    "interfaces": ("Every command and function", _interfaces),
    "raw_text": ("Raw text", _raw_text),
    "kernel": ("The scoring kernel", _kernel),
    "launches": ("A step compiled for an H100", _launches),
    "compiling": ("A run compiled for an H100", _compiling),
    "host": ("The host's share of an epoch", _host),
}
