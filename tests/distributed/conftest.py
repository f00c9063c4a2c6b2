"""What the tests of both engines share. `make test-distributed` installs the engines."""

import csv
import doctest
import json
import os
import re
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import negjax
from negjax.cli import main
from negjax.datasets import SAMPLE
from negjax.models.manifest import BUNDLED, find_model
from tests.helpers import sample

os.environ |= {"HF_DATASETS_OFFLINE": "1", "SPARK_LOCAL_IP": "127.0.0.1"}
PAGE = Path(__file__).parents[2] / "docs/distributed.md"


@pytest.fixture(scope="session")
def texts():
    """The first four have no negation, so a type that is inferred from them is wrong."""
    plain = ["It rained.", None, "", " \n"]
    odd = [
        "\U0001f469\u200d\U0001f680 \U0001d49c lamp was not lit.",
        None,
        "It doesn\u2019t work.\r\n\r\nNobody came, and she was unhappy.",
        "It doesn&#39;t fit the caf\u00c3\u00a9.",
        "No.",
        "NaN",
    ]
    return plain + odd + [" ".join(sentence.forms) for sentence in sample("dev", 30)]


@pytest.fixture(scope="session")
def predicted(texts, tmp_path_factory):
    """The negations that `negjax predict` finds in each text.

    A confidence has four decimals, and the last can depend on the other texts in its batch.
    """
    folder = tmp_path_factory.mktemp("predicted")
    (folder / "in.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    assert main(["predict", f"--input={folder}/in.jsonl", f"--output={folder}/out.jsonl"]) == 0
    lines = (folder / "out.jsonl").read_bytes().splitlines()
    rows = [json.loads(line)["negations"] for line in lines]
    assert (len(rows), any(rows[:4]), rows[4][0]["cue"][0]["text"]) == (len(texts), False, "not")
    for negation in (negation for row in rows for negation in row):
        negation["confidence"] = pytest.approx(negation["confidence"], abs=2e-4)
    return rows


@pytest.fixture
def model(tmp_path):
    """A model that is given by its path."""
    return shutil.copytree(find_model(BUNDLED), tmp_path / "model")


@pytest.fixture
def run_docstring():
    """Runs a function's example, including the lines that are skipped without the engine."""

    def run(function, **names):
        text = function.__doc__.replace("# doctest: +SKIP", "")
        test = doctest.DocTestParser().get_doctest(text, names, function.__name__, None, 0)
        failed, attempted = doctest.DocTestRunner().run(test)
        assert attempted and not failed

    return run


@pytest.fixture
def run_section(capsys):
    """Runs the examples under a heading of the manual, and checks the output that they show."""

    def run(heading):
        section = PAGE.read_text("utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]
        examples = re.findall(r"```python\n(.*?)```\n\n```\n(.*?)```", section, re.DOTALL)
        assert examples
        names = {}
        for code, shown in examples:
            capsys.readouterr()
            exec(code, names)
            assert capsys.readouterr().out.rstrip() == shown.rstrip()

    return run


@pytest.fixture(params=["mention", "record"])
def answers(request, tmp_path):
    """The options of a search of the sample reports, their rows, and those of `predict`."""
    with (SAMPLE / "reports.csv").open(newline="") as stream:
        rows = [{name: x or None for name, x in row.items()} for row in csv.DictReader(stream)]
    rows.append(
        {"id": "es", "findings": "No hay derrame ni signos de la neumonía.", "impression": None}
    )
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "in.parquet")
    options = {"terms": SAMPLE / "concepts.csv", "column": ["findings", "impression"]}
    options["per"] = request.param
    negjax.predict_file(tmp_path / "in.parquet", tmp_path / "out.parquet", **options)
    expected = pq.read_table(tmp_path / "out.parquet").drop_columns("other_fields").to_pylist()
    assert expected[-1]["no_answer"]
    return options, rows, [pytest.approx(row, abs=2e-4) for row in expected]
