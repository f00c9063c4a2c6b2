"""Runs the examples of the manual, and checks the output that is shown below them.

Training is shrunk to seconds. Output that depends on a full training run is in a `text` block, and
is not compared.
"""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

import negjax
from negjax import api
from negjax.neural.layers.graphs import registered_layers
from tests.helpers import TINY, as_flags
from tests.test_spacy_input import KNOWN, save_pipeline

pytestmark = pytest.mark.usefixtures("shared_programs")

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def without_confidences(text):
    return re.sub(r"(confidence|probability): [\d.]+", "", text)


@pytest.fixture
def run_page(cli, tiny_flags, tmp_path, monkeypatch, capsys):
    """Runs a page's examples in order, in a folder like a clone. Returns all that they print."""
    monkeypatch.chdir(tmp_path)
    Path("experiments").symlink_to(ROOT / "experiments")
    Path("negjax").mkdir()
    Path("negjax/datasets").symlink_to(ROOT / "negjax/datasets")
    small = tiny_flags | {"save_seconds": 30}
    fit = negjax.fit
    brief = tiny_flags | {"epochs": 1, "num_seeds": 1, "score_test": False, "characters": False}
    monkeypatch.setattr(negjax, "fit", lambda folder, **flags: fit(folder, **flags | brief))

    def run_command(words):
        program = words.pop(0)
        if program == "make":
            subprocess.run(["make", "-n", *words], cwd=ROOT, check=True, capture_output=True)
            return ""
        name = words.pop(0) if program == "negjax" else words.pop(1).removeprefix("negjax.")
        words = [word for word in words if word != "-m"]
        if name == "train":
            is_sherlock = "--flagfile=experiments/sherlock.flags" in words
            words += ["--crf_iterations=5"] if is_sherlock else as_flags(small)
        elif name == "sweep":
            words += as_flags(brief | {"syntax": False})
        result = cli(name, *words)
        assert result.status == 0, result.err
        return "" if name == "train" else result.out

    def run(page, languages=("sh", "python")):
        outputs = []
        for language, code, shown in BLOCK.findall((ROOT / page).read_text(encoding="utf-8")):
            if language not in languages:
                continue
            if language == "python":
                exec(code, {"__name__": __name__})
                printed = capsys.readouterr().out
                assert printed
            else:
                lines = code.replace("\\\n", "").splitlines()
                commands = (shlex.split(line, comments=True) for line in lines)
                printed = "".join(run_command(words) for words in commands)
            assert not shown or without_confidences(printed) == without_confidences(shown)
            outputs.append(printed)
        assert outputs
        return "".join(outputs)

    yield run
    registered_layers.clear()


def test_the_readmes_examples_run(run_page, tiny_flags, monkeypatch):
    Path("reviews.csv").write_text("id,body\n1,It does not work.\n")
    save_pipeline(Path("en_core_web_sm"))
    for sentence in (
        x for split in ("train", "dev", "test") for x in negjax.read(tiny_flags[f"{split}_file"])
    ):
        monkeypatch.setitem(KNOWN, sentence.forms, sentence)
    five_words = next(x for x in KNOWN.values() if len(x.forms) == 5)
    monkeypatch.setitem(KNOWN, ("The", "letter", "never", "arrived", "."), five_words)
    for name in ("story.conllu", "story.starsem"):
        negjax.write(negjax.read(tiny_flags["dev_file"]), name)
    assert "Full negation:" in run_page("README.md")
    assert 'class="cue"' in Path("reviews.html").read_text()


def test_the_tutorial_runs(run_page):
    printed = run_page("docs/tutorial.md")
    assert re.search(r"^FN .*\d", printed, re.MULTILINE)


@pytest.mark.parametrize(
    ("page", "languages"),
    [
        ("text.md", ["python"]),
        ("statuses.md", ["python"]),
        ("bundled.md", ["sh"]),
    ],
)
def test_examples_print_what_is_shown(run_page, page, languages):
    run_page(f"docs/{page}", languages)


def test_the_examples_for_flax_run(run_page, cli, tiny_flags):
    assert cli("train", "--flagfile=experiments/gcn.flags", *as_flags(tiny_flags)).status == 0
    run_page("docs/systems.md", ["python"])


def test_trees_and_semantic_graphs_are_joined_as_the_manual_says(run_page, tiny_flags, monkeypatch):
    trees = negjax.read(tiny_flags["train_file"])[:40]
    negjax.write(trees, "trees.conllu")
    rows = (
        f"{node}\t{form}\t_\t_\t{'+' if node == 1 else '-'}\t{'+' if node == 1 else '-'}\tARG1\n"
        for tree in trees
        for node, form in enumerate(tree.forms, start=1)
    )
    Path("graphs.sdp").write_text("".join(rows))
    small = TINY | {"epochs": 1, "characters": False}
    monkeypatch.setattr(negjax, "fit", lambda folder, **flags: api.fit(folder, **flags | small))
    run_page("docs/training.md", ["python"])
    assert negjax.read("both.conllu")[0].semantics[-1].label == "ARG1"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
            assert anchor in slugs, f"{target}#{anchor}"


def test_the_walk_through_one_batch_names_only_what_exists():
    walk = (ROOT / "WORKSPACE.md").read_text("utf-8").split("\n## ")[1]
    source = "".join(path.read_text("utf-8") for path in (ROOT / "negjax").rglob("*.py"))
    names = re.findall(r"`([\w./]+)`", walk)
    assert len(names) > 30
    for name in names:
        if name.endswith((".py", "/")):
            assert (ROOT / "negjax" / name).exists(), name
        elif len(name) > 1:
            assert re.search(rf"(def|class) {name.rpartition('.')[2]}\b", source), name
