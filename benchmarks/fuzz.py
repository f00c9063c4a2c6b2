"""`python -m benchmarks.fuzz`: gives each reader randomly damaged files for a while.

Every file must give records or a `NegjaxError`. Any other exception, or a hang, is a failure, and
the file that caused it is kept.
"""

import gzip
import io
import json
import logging
import random
import signal
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from negjax import files, formats
from negjax.bulk import outputs, writing
from negjax.bulk.sources import Item, Source
from negjax.cli.command import Command
from negjax.cli.status import exit_status
from negjax.config import ReadingSettings
from negjax.datasets import SAMPLE
from negjax.errors import NegjaxError, SettingsError
from negjax.flags import Flag
from negjax.formats.term_lists import read_term_list
from negjax.formats.texts import Text
from negjax.text.passages import split_passages
from negjax.text.sentences import Segmented
from negjax.text.terms import TermMatcher
from negjax.views.table_formats import Table, csv_line, markdown

_HANG_SECONDS = 5  # Of processor time, for a file of a few kilobytes.
_ROWS = [
    {"id": 1, "text": 'No "tea",\nand no caf\u00e9.', "score": 0.5},
    {"id": 2, "text": "It doesn&#39;t\tfit.", "score": None},
    {"id": 3, "text": "=1+1", "score": -2.0},
]
_TABLE: list[list[object]] = [list(_ROWS[0]), *(list(row.values()) for row in _ROWS)]
_PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"',;|:#_*-=<>&/\\[]{}.019\xff\xc3\xe2"),
    *b"null true [] {} -1 1e999 NaN 99999999999 1-2 1.1 *** \\ud800 &#0; &amp; <!-- <br>".split(),
]
_TEXT = (
    "> It doesn&#39;t fit, and I can\u00e2\u20ac\u2122t see<br>why it\n> never did.\n\n"
    "Denies:\n- rash\n1. fever? No.\nSmoker: no\n"
)
_PAGE = (
    '<!DOCTYPE html><html><head><style>p {}</style></head><body><p class="a">No &amp; <b>not</b>'
    "<ul><li>tea</ul><pre>a\n b</pre><table><tr><td>c</table><script>1<2</script>"
    "<style>.a {display: none}</style>No<sup>1</sup> <del>tea</del><br>Jam: <input value=no><br>"
    "<input type=checkbox> Milk <input type=radio checked> No<table><tr><th>Tea<th colspan=2>Jam"
    "<tr><td>No<td>Yes</table><table><tr><td><td>Yes<td>No<tr><td>Tea<td>x<td></table></body></html>"
)
_TERM_LINES = '# Signs\nTerms\n- fever\npneum*\n*a*a*a*b\n"diabetes, type 2"\n'
_TERM_TABLE = 'Signs\n\n,concept,term\n0,fever,pyrex*\n1,diabetes,"diabetes, type 2"\n'

_BIOSCOPE = (
    '<?xml version="1.0"?>\n<Annotation><DocumentSet><Document><DocID>1</DocID><DocumentPart>\n'
    '<sentence id="S1">It <xcope id="X1"><cue type="negation" ref="X1">never</cue> came</xcope>.'
    "</sentence>\n</DocumentPart></Document></DocumentSet></Annotation>\n"
)
_SFU = (
    '<?xml version="1.0"?>\n<DOCUMENT><P><SENTENCE><W>It</W><C><cue ID="0" type="negation">'
    '<W>never</W></cue></C><xcope ID="1"><ref SRC="0"/><W>came</W><cue ID="2" type="negation">'
    '<ref SRC="0"/><W>nor</W></cue></xcope></SENTENCE></P></DOCUMENT>\n'
)
_BIO = "-DOCSTART- O\n\nIt B-scope O\nnever B-cue O\ncame B-event O\nnor O B-NEG\nleft O I-scope\n"
_SDP = (
    (
        "#SDP 2015\n#1\n1 It it PRP - - _ _ ARG1\n"
        "2 never never RB + + a _ _\n3 came come VBD - + v ARG1 _\n"
    )
    .replace(" ", "\t")
    .replace("SDP\t", "SDP ")
)
_BRAT_TEXT = "It never came,\nnor <b>was</b> it unlit.\n"
_BRAT = (
    "T1\tCue 3 8\tnever\nT2\tScope 0 2;9 13\nR1\tHasScope Arg1:T1 Arg2:T2\nT3\tCue 15 18\n"
    "R2\tDiscMarker Arg1:T1 Arg2:T3\nT4\tCue 33 35\nT5\tEvent 35 38\nE1\tCue:T4 Event:T5\n"
)
_NEGATION = {"Cue": [["aldri"], ["8:13"]], "Scope": [["Det kom"], ["0:7"]], "Affixal": False}
_NOREC = [{"sent_id": "1", "text": "Det kom aldri .", "negations": [_NEGATION]}]


def _samples() -> dict[str, Callable[[], bytes]]:
    """For each extension, a function that writes a small valid file."""

    def sentences(format: str) -> Callable[[], bytes]:
        negated = (x for x in formats.read(SAMPLE / "dev.conllup") if x.negations)
        return lambda: formats.render(
            sorted(negated, key=lambda x: len(x.tokens))[:3], format
        ).encode()

    def delimited(delimiter: str) -> bytes:
        return "".join(csv_line(row, delimiter) for row in _TABLE).encode()

    return {
        **{format: sentences(format) for format in formats.WRITERS},
        "bioscope": _BIOSCOPE.encode,
        "sfu": _SFU.encode,
        "bio": _BIO.encode,
        "sdp": _SDP.encode,
        "ann": _BRAT.encode,
        "norec": json.dumps(_NOREC, indent=1).encode,
        "ndjson": "".join(json.dumps(row) + "\n" for row in _ROWS).encode,
        "json": json.dumps(_ROWS, indent=1).encode,
        "csv": lambda: delimited(","),
        "tsv": lambda: delimited("\t"),
        "txt": _TEXT.encode,
        "html": _PAGE.encode,
        "zip": lambda: _zipped({"a.csv.gz": gzip.compress(delimited(",")), "b.txt": b"No."}),
        "xlsx": _workbook,
        "parquet": _parquet,
        "terms.txt": _TERM_LINES.encode,
        "terms.csv": _TERM_TABLE.encode,
        "terms.xlsx": lambda: _workbook([["id", "term"], [1, "pneum*"], [2, "pain, chest"]]),
    }


def _zipped(members: dict[str, bytes]) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def _workbook(rows: list[list[object]] = _TABLE) -> bytes:
    import openpyxl

    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(stream := io.BytesIO())
    return stream.getvalue()


def _parquet() -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.Table.from_pylist(_ROWS), stream := io.BytesIO(), compression="none")
    return stream.getvalue()


def _mutated(content: bytes, rng: random.Random) -> bytes:
    """Makes a few changes. Each overwrites, inserts, deletes, copies or repeats some bytes."""
    data = bytearray(content)
    for _ in range(rng.choice((1, 1, 2, 4, 10))):
        start = rng.randrange(len(data) + 1)
        other = rng.randrange(len(data) + 1)
        piece = rng.choice([rng.choice(_PIECES), rng.randbytes(1), data[other : other + 40], b""])
        piece = bytes(piece) * rng.choice((1,) * 30 + (3, 300))
        data[start : start + rng.choice((0, len(piece), 1, 3, 30))] = piece
    return bytes(data)


def _mutated_part(content: bytes, rng: random.Random) -> bytes:
    """Damages one part of a workbook, since damage to the archive only fails its checksum."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    name = rng.choice([*parts, *["xl/worksheets/sheet1.xml"] * len(parts)])
    return _zipped(parts | {name: _mutated(parts[name], rng)})


def _read_and_write(path: Path, rng: random.Random) -> bool:
    """Does all that `predict` does, except run a model. Returns whether any record was bad."""
    reading = ReadingSettings(brat_tokenised=rng.random() < 0.5)
    items = list(Source(str(path), reading=reading).items())
    records: list[Item] = [item for item in items if not isinstance(item, NegjaxError)]
    for record in records:
        if isinstance(record, Text):
            list(split_passages(Segmented(record.document.text)))
    with tempfile.TemporaryDirectory() as folder:
        format = rng.choice(outputs.NAMES)
        writing.write(records, f"{folder}/out.{format}", format)
    return len(records) < len(items)


def _search_for_terms(path: Path, rng: random.Random) -> bool:
    """Reads a list of terms, and searches a text for them. A list has no bad records."""
    terms = read_term_list(path, rng.choice(("", "", "2", "term")))
    list(TermMatcher(terms).find(f"{_TEXT} {'a' * 99}"))
    return False


class _Hang(BaseException):
    """It is not an `Exception`, so that no reader can take it for a damaged file."""


def _raise_hang(*_: object) -> None:
    raise _Hang


def _fuzz(name: str, sample: bytes, seconds: int, folder: Path, seed: int) -> list[str]:
    rng = random.Random(seed)
    path = folder / f"{name}.{name}"
    if name == "ann":
        files.write_text(path.with_suffix(".txt"), _BRAT_TEXT)
    read = _search_for_terms if name.startswith("terms.") else _read_and_write
    tried = refused = 0
    failures: dict[str, bytes] = {}
    start = time.process_time()
    while time.process_time() < start + seconds:
        content = _mutated_part(sample, rng) if name.endswith("xlsx") else _mutated(sample, rng)
        path.write_bytes(content)
        tried += 1
        signal.setitimer(signal.ITIMER_PROF, _HANG_SECONDS)
        try:
            refused += read(path, rng)
        except NegjaxError:
            refused += 1
        except (Exception, _Hang) as error:
            if (cause := repr(error)[:50]) not in failures:
                failures[cause] = content
                (kept := folder / f"failure-{len(failures)}.{name}").write_bytes(content)
                print(f"{kept}: {error!r:.200}", file=sys.stderr)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    processor_seconds = time.process_time() - start
    return [name, f"{processor_seconds:.0f}", f"{tried:,}", f"{refused:,}", str(len(failures))]


def _results(names: str, seconds: int, folder: Path, seed: int) -> Iterator[list[str]]:
    samples = _samples()
    for name in names.split(",") if names else samples:
        if name not in samples:
            raise SettingsError(f"There is no format {name!r}. Choose from {', '.join(samples)}.")
        yield _fuzz(name, samples[name](), seconds, folder, seed)


def _run(formats: str, seconds: int, seed: int, output_dir: str) -> None:
    logging.getLogger("negjax").setLevel(logging.ERROR)
    signal.signal(signal.SIGPROF, _raise_hang)
    (folder := files.expanded(output_dir)).mkdir(parents=True, exist_ok=True)
    rows = list(_results(formats, seconds, folder, seed))
    heading = ["Format", "Processor seconds", "Files", "Refused", "Kinds of failure"]
    note = f"Each format had {seconds} seconds of processor time, with seed {seed}."
    print(markdown("Fuzzing", [Table("Damaged files", note, heading, rows)]), end="")
    if any(row[-1] != "0" for row in rows):
        raise NegjaxError(f"Some files caused a crash or a hang. They are in {folder}.")


COMMAND = Command(
    name="python -m benchmarks.fuzz",
    summary="Give each reader randomly damaged files, and report any crash or hang. Needs Unix.",
    example="python -m benchmarks.fuzz --formats=csv,html --seconds=60",
    groups={
        "Run": [
            Flag(
                "formats",
                "",
                "The extensions to try, separated by commas. By default, all. Those of lists of "
                "terms are terms.txt, terms.csv and terms.xlsx.",
            ),
            Flag("seconds", 600, "The processor time for each format."),
            Flag("seed", 1, "The random seed."),
            Flag("output_dir", "runs/fuzz", "Where the files that cause a failure are kept."),
        ]
    },
    run=_run,
)

if __name__ == "__main__":
    sys.exit(exit_status(lambda: COMMAND(sys.argv[1:])))
