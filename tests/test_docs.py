"""Runs the examples of the README and of docs/text.md, and checks the output shown below them."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

import negjax
from tests.helpers import as_flags

pytestmark = pytest.mark.usefixtures("shared_programs")
ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```\n(.*?)^```)?", re.DOTALL | re.MULTILINE)


def examples(page, language):
    found = BLOCK.findall((ROOT / page).read_text(encoding="utf-8"))
    return [(code, shown) for kind, code, shown in found if kind == language]


def without_confidences(text):
    return re.sub(r"confidence: [\d.]+", "", text)


@pytest.mark.parametrize(
    ("code", "shown"), examples("README.md", "python") + examples("docs/text.md", "python")
)
def test_python_examples_print_what_is_shown(code, shown, capsys):
    exec(code, {})
    assert capsys.readouterr().out == shown != ""


def test_the_readmes_commands_run(cli, tiny_flags, tmp_path, monkeypatch):
    """Training is shrunk to seconds, and what would install or test is only planned."""
    monkeypatch.chdir(tmp_path)
    Path("experiments").symlink_to(ROOT / "experiments")
    Path("reviews.csv").write_text("id,body\n1,It does not work.\n")
    for name in ("story.conllu", "story.starsem"):
        negjax.write(negjax.read(tiny_flags["dev_file"]), name)
    for code, shown in examples("README.md", "sh"):
        printed = ""
        for program, *words in (shlex.split(line, comments=True) for line in code.splitlines()):
            if program == "make":
                subprocess.run(["make", "-n", *words], cwd=ROOT, check=True, capture_output=True)
            elif program == "pip":
                assert words == ["install", "."]
            else:
                name = words.pop(0) if program == "negjax" else words.pop(1).removeprefix("negjax.")
                shrunk = as_flags(tiny_flags | {"epochs": 1}) if name == "train" else []
                result = cli(name, *(word for word in words if word != "-m"), *shrunk)
                assert result.status == 0, result.err
                printed += result.out
        assert not shown or without_confidences(printed) == without_confidences(shown)
    assert 'class="cue"' in Path("reviews.html").read_text()
