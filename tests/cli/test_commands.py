import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import negjax
from negjax.cli.train import COMMAND
from negjax.datasets import SAMPLE
from negjax.runs.settings import Settings, defaults
from tests.helpers import annotated

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
DEV = SAMPLE / "dev.conllup"


def settings_of(*arguments):
    values = COMMAND.parse(arguments)
    return Settings.of(**{name: x for name, x in values.items() if name in defaults()})


@pytest.mark.parametrize(
    "name", ["train", "sweep", "predict", "evaluate", "compare", "convert", "project", "sample"]
)
def test_each_command_is_also_a_module_with_an_example(cli, name):
    command = [sys.executable, "-m", f"negjax.{name}", "--help"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert f"  negjax {name} --" in text
    assert text == cli(name, "--help").out


def test_scoring_does_not_import_jax_nor_training_tfds():
    code = f"""
import sys
from negjax.cli import main
assert main(["evaluate", {f"--gold={DEV}"!r}, {f"--system={DEV}"!r}, "--nis"]) == 0
assert not {{"jax", "numpy"}} & set(sys.modules)
import negjax.neural.graph_parser, negjax.neural.two_pass
assert not {{"tensorflow_datasets", "huggingface_hub"}} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "NIS_tok             100.00" in result.stdout


@pytest.mark.parametrize("layer", ["sumoh", "scatt", "gcn"])
def test_the_flagfiles_are_the_papers_rows(layer):
    flagfile = f"--flagfile={EXPERIMENTS / layer}.flags"
    assert settings_of(flagfile) == Settings.of(syntax=True, graph_layer=layer, word_min_count=7)
    without_syntax = settings_of(flagfile, "--gold_cues", "--nosyntax")
    assert without_syntax == Settings.of(gold_cues=True, graph_layer=layer, word_min_count=7)
    no_syntax = settings_of(f"--flagfile={EXPERIMENTS}/no_syntax.flags")
    assert no_syntax == Settings.of(word_min_count=7)


def test_flagfiles_nest_and_read_however_they_were_saved(tmp_path):
    settings = Settings.of(l2=1e-7, tags=False, train_file="my é.txt", dev_file="b", epochs=9)
    text = "My flags\t\t\n# Mine\n\n" + settings.to_flagfile().replace("\n", " \r\n")
    (tmp_path / "inner.flags").write_bytes(text.encode("utf-16"))
    (tmp_path / "outer.flags").write_text("\ufeff--epochs=3\n--flagfile=inner.flags")
    assert settings_of("--flagfile", str(tmp_path / "outer.flags")) == settings


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--epoch=3", "my.flags:2: There is no flag --epoch. Did you mean --epochs?"),
        ("epochs=3", "my.flags:2: 'epochs=3' is not a flag"),
        ("--epochs=3 few", "my.flags:2: flag --epochs=3 few"),
        ('--dataset="sample', "my.flags:2: '--dataset=\"sample' is not a flag"),
        ("--dataset=sample \u2013syntax", "my.flags:2: '\u2013syntax' is not a flag"),
        ("--syntax --epochs 3", "my.flags:2: '--epochs 3' is not a flag"),
        ("--flagfile=my.flags", "includes itself"),
        ("--epochs=0", "--epochs is 0, but must be from 1"),
        ("--learning_rate=nan", "--learning_rate is nan"),
        ("--graph_layer=gnn", "one of gcn, sumoh, scatt"),
        ("--dataset=doyle", "There is no dataset 'doyle'"),
        ("--dev_file=x", "--dev_file and --test_file need --train_file"),
        ("--train_file=x --test_file=y --folds=2", "would not read --test_file"),
    ],
)
def test_a_bad_flag_gets_one_line(cli, tmp_path, line, message):
    (tmp_path / "my.flags").write_text(f"--output_dir={tmp_path}/run\n{line}\n")
    result = cli("train", f"--flagfile={tmp_path}/my.flags")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("--output_dir=a --syntax  # quick try", {"output_dir": "a", "syntax": True}),
        ('--output_dir="my run #2"  // quoted', {"output_dir": "my run #2"}),
        ("--output_dir='a --b' \\\n  --epochs = 3", {"output_dir": "a --b", "epochs": 3}),
        ("--output_dir=Ann's run#2 - new", {"output_dir": "Ann's run#2 - new"}),
        ("--output_dir=C:\\runs\\a\t--nosyntax", {"output_dir": "C:\\runs\\a", "syntax": False}),
        ("--encoder= --output_dir=a", {"encoder": "", "output_dir": "a"}),
    ],
)
def test_a_flagfile_line_is_applied_as_it_was_meant(tmp_path, text, expected):
    (tmp_path / "my.flags").write_text(text)
    assert COMMAND.parse([f"--flagfile={tmp_path}/my.flags"]) == expected


@pytest.mark.parametrize("line", ["negjax train --syntax", "Run with --syntax", "syntax gold_cues"])
def test_a_first_line_of_flags_is_never_skipped_as_a_title(cli, tmp_path, line):
    (tmp_path / "my.flags").write_text(f"{line}\n--dataset=none")
    assert (
        f"my.flags:1: {line!r} is not a flag" in cli("train", f"--flagfile={tmp_path}/my.flags").err
    )


@pytest.mark.parametrize("name", ["a #1", "a --b", '"a"', " a ", 'it\'s "a" #1'])
def test_any_path_survives_a_runs_flagfile(tmp_path, name):
    settings = Settings.of(train_file=name)
    (tmp_path / "train.flags").write_text(settings.to_flagfile(), encoding="utf-8")
    assert settings_of(f"--flagfile={tmp_path}/train.flags") == settings


def test_a_value_after_a_switch_is_not_ignored(cli):
    assert "'false' is not a flag" in cli("train", "--gold_cues", "false").err


def test_settings_from_python_are_checked_too(tmp_path):
    with pytest.raises(negjax.NegjaxError, match="--epochs is '3', but must be of type int"):
        negjax.fit(tmp_path, epochs="3")
    assert Settings.of(vectors=tmp_path, l2=0).data.vectors == str(tmp_path)


def test_convert_says_what_a_format_cannot_hold(cli, tmp_path):
    sentence = replace(annotated("{It is} <non>{[toxic]}"), text="It is nontoxic")
    negjax.write([sentence], tmp_path / "in.jsonl")
    flags = f"--input={tmp_path}/in.jsonl", f"--output={tmp_path}/out"
    assert "negations (1)" in cli("convert", *flags, "--output_format=conllup").err
    assert "text (1)" in cli("convert", *flags, "--output_format=starsem").err
    assert cli("convert", *flags, "--output_format=conllu").err == ""
    assert "the extension names no format" in cli("convert", *flags).err


def test_an_output_never_replaces_its_input(cli, tmp_path):
    negjax.write([annotated("x")], tmp_path / "a.jsonl")
    (tmp_path / "b.starsem").symlink_to(tmp_path / "a.jsonl")
    result = cli("convert", f"--input={tmp_path}/a.jsonl", f"--output={tmp_path}/b.starsem")
    assert "this is the input too" in result.err
    assert negjax.read(tmp_path / "a.jsonl", "jsonl") == [annotated("x")]


def test_convert_works_in_a_pipe():
    command = [sys.executable, "-m", "negjax", "convert", "--input=-"]
    result = subprocess.run(command, input=DEV.read_bytes(), capture_output=True, check=True)
    assert result.stdout == DEV.read_bytes()


@pytest.mark.parametrize("name", ["train", "sweep"])
def test_help_is_short_and_helpfull_has_every_setting(cli, name):
    assert len(cli(name, "--help").out.splitlines()) <= 70
    full = cli(name, "--helpfull").out.replace("[no]", "")
    assert [setting for setting in defaults() if f"  --{setting}" not in full] == []


def test_fit_takes_the_flagfiles_of_the_command_and_arguments_override_them(tmp_path):
    lines = ["--system=sherlock --gold_cues --dataset=sample", "--regularisation=0:1"]
    lines += ["--crf_iterations=50", f"--output_dir={tmp_path}/run"]
    (tmp_path / "my.flags").write_text("\n".join(lines))
    settings = negjax.fit(flagfile=tmp_path / "my.flags", crf_iterations=2)["settings"]
    assert (settings["system"], settings["crf_iterations"]) == ("sherlock", 2)
    assert (tmp_path / "run/results.json").exists()
