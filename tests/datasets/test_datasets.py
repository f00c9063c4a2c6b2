import hashlib
import subprocess
import sys
import zipfile
from dataclasses import replace
from socket import socket

import pytest

import negjax
from negjax import datasets
from negjax.config import DataSettings
from negjax.datasets import catalogue, local
from negjax.datasets.glove import find_vectors
from negjax.runs import leaks
from negjax.runs.settings import Settings
from tests.helpers import sample

NAME = "conan_doyle/stanford_paris"


@pytest.fixture
def served(server, monkeypatch):
    """Puts a little corpus in the catalogue in place of the real one, and serves it."""

    def source(split, extension):
        path = server.folder / f"{split}.{extension}"
        negjax.write(sample(split, 9), path)
        content = path.read_bytes()
        return catalogue.Source(path.name, "", len(content), hashlib.sha256(content).hexdigest())

    splits = {
        split: (catalogue.Part(source(split, "starsem"), source(split, "conllup")),)
        for split in ("train", "dev", "test")
    }
    monkeypatch.setitem(catalogue.CATALOGUE, NAME, catalogue.Corpus("", splits))
    monkeypatch.setenv("NEGJAX_MIRROR", server.url)
    return server


def test_a_corpus_is_downloaded_once_and_then_needs_no_network(served, monkeypatch, closed_port):
    assert datasets.load(DataSettings()).splits["dev"] == sample("dev", 9)
    assert len(served.downloads) == 6
    monkeypatch.setenv("NEGJAX_MIRROR", closed_port)
    assert datasets.load(DataSettings()).splits["test"] == sample("test", 9)
    assert "tensorflow" not in sys.modules


def test_a_damaged_cache_is_fetched_again(served, tmp_path):
    datasets.load(DataSettings())
    for path in (tmp_path / "tfds/downloads/negjax").glob("*dev*"):
        if path.suffix != ".INFO":
            path.write_text("damaged")
    assert datasets.load(DataSettings()).splits["dev"] == sample("dev", 9)


def test_what_the_data_folder_holds_is_not_downloaded(served, monkeypatch, tmp_path):
    negjax.write(sample("train", 9), tmp_path / "data/train.starsem")
    monkeypatch.setenv("NEGJAX_DATA", str(tmp_path / "data"))
    assert list(datasets.load(DataSettings(score_test=False)).splits) == ["train", "dev"]
    assert served.downloads == ["/train.conllup", "/dev.starsem", "/dev.conllup"]


def test_an_altered_local_file_is_used_but_said_to_be(served, monkeypatch):
    with (served.folder / "dev.starsem").open("a") as file:
        file.write("\n")
    monkeypatch.setenv("NEGJAX_DATA", str(served.folder))
    assert "not the pinned ones (dev.starsem)" in datasets.load(DataSettings()).source


def test_a_wrong_or_absent_download_is_refused(served):
    (served.folder / "train.starsem").write_text("something else")
    with pytest.raises(negjax.NegjaxError, match="wrong checksum"):
        datasets.load(DataSettings())
    (served.folder / "train.starsem").unlink()
    with pytest.raises(negjax.NegjaxError, match="404"):
        datasets.load(DataSettings())


def test_a_cut_off_download_is_refused_and_mended_by_the_next(served):
    path = served.folder / "train.starsem"
    whole = path.read_bytes()
    served.cut_off.append(len(whole) // 2)
    with pytest.raises(negjax.NegjaxError, match=r"cannot download .*train\.starsem"):
        datasets.load(DataSettings())
    served.cut_off.clear()
    assert len(datasets.load(DataSettings()).splits["train"]) == 9


def test_without_a_network_the_error_says_what_to_supply(cli, tmp_path):
    result = cli("train", f"--output_dir={tmp_path / 'run'}")
    assert (result.status, result.err.count("\n")) == (1, 1)
    for part in ("conan_doyle/stanford_paris/cdt.conllup", "NEGJAX_DATA", "--dataset=sample"):
        assert part in result.err
    assert not (tmp_path / "run").exists()


def test_a_server_that_never_answers_is_given_up_on(monkeypatch):
    monkeypatch.setattr(local, "TIMEOUT_SECONDS", 0.2)
    with socket() as silent:
        silent.bind(("127.0.0.1", 0))
        silent.listen()
        assert local.why_unreachable(f"http://127.0.0.1:{silent.getsockname()[1]}")


@pytest.mark.skipif(sys.platform != "linux", reason="array_record exists on Linux only")
@pytest.mark.parametrize("name", [NAME, "bioscope", "norec_neg"])
def test_tfds_users_get_the_corpus(served, tmp_path, monkeypatch, name):
    import tensorflow_datasets as tfds

    import negjax.datasets.tfds  # noqa: F401

    monkeypatch.setitem(catalogue.CATALOGUE, name, catalogue.CATALOGUE[NAME])
    source = tfds.data_source(name, split="dev", data_dir=tmp_path / "prepared")
    assert len(source) == 9
    for example, sentence in zip(source, sample("dev", 9), strict=True):
        assert tuple(form.decode() for form in example["tokens"]["form"]) == sentence.forms
        assert list(example["syntax"]["head"]) == [arc.head for arc in sentence.syntax]
        pieces = [p.token for n in sentence.negations for part in n.parts().values() for p in part]
        assert list(example["pieces"]["token"]) == pieces
    assert "tensorflow" not in sys.modules


@pytest.mark.parametrize(
    ("name", "sentences", "negations"),
    [
        ("conan_doyle/original", [3644, 787, 1089], [984, 173, 264]),
        ("conan_doyle/stanford_paris", [3685, 785, 1111], [984, 173, 264]),
        ("conan_doyle/turku", [3774, 805, 1119], [984, 173, 263]),
        ("bioscope", [11740, 1336, 1465], [1717, 200, 178]),
        ("norec_neg", [8543, 1531, 1272], [2025, 342, 305]),
        ("sfu", [2801, 299, 625], [620, 62, 111]),
        ("nubes", [4486, 849, 621], [1434, 158, 133]),
    ],
)
def test_the_real_corpora_match_their_pins_and_do_not_leak(
    corpora, monkeypatch, name, sentences, negations
):
    if not (corpora / name).is_dir():
        pytest.skip(f"needs {name} in NEGJAX_DATA")
    monkeypatch.setenv("NEGJAX_DATA", str(corpora))
    data = datasets.load(DataSettings(dataset=name))
    assert data.source == name
    assert [len(split) for split in data.splits.values()] == sentences
    assert [sum(len(s.negations) for s in split) for split in data.splits.values()] == negations

    settings = Settings.of(dataset=name)
    leaks.check_splits(settings, data, "negation")
    data.splits["train"] += data.splits["test"][:40]
    with pytest.raises(negjax.NegjaxError, match="also in the training data"):
        leaks.check_splits(settings, data, "negation")


def test_a_corpus_without_splits_is_shared_out_by_document(tmp_path):
    sentences = [replace(s, document=str(i // 3)) for i, s in enumerate(sample("train", 30))]
    source = catalogue.Source("all.jsonl", "", 0, "")
    ranges = {"train": (0, 80), "dev": (80, 90), "test": (90, 100)}
    parts = {split: (catalogue.Part(source, documents=r),) for split, r in ranges.items()}
    corpus, paths = catalogue.Corpus("", parts), {source.path: tmp_path / "all.jsonl"}
    assert corpus.sources(*ranges) == [source]
    for in_file in (sentences, sentences[::-1]):
        negjax.write(in_file, paths[source.path])
        documents = ["".join(sorted({s.document for s in corpus.read(x, paths)})) for x in ranges]
        assert documents == ["02345678", "9", "1"]


def test_norwegian_gets_no_english_vectors():
    assert find_vectors(DataSettings(dataset="norec_neg")) == (None, "none")


def test_the_sample_is_complete_and_its_splits_are_apart():
    settings = DataSettings(dataset="sample")
    sentences = [s for split in datasets.load(settings).splits.values() for s in split]
    assert len({sentence.forms for sentence in sentences}) == len(sentences) > 500
    assert all(len(s.syntax) == len(s.tokens) and all(t.tag for t in s.tokens) for s in sentences)
    assert find_vectors(settings) == (None, "none")


def test_a_subset_of_glove_is_said_to_be_one(tmp_path, monkeypatch):
    (tmp_path / "vectors").mkdir()
    (tmp_path / "vectors/glove.6B.100d.subset.txt.gz").touch()
    monkeypatch.setenv("NEGJAX_DATA", str(tmp_path))
    assert "subset" in find_vectors(DataSettings())[1]


def test_glove_comes_from_the_hub_and_is_cached(server, monkeypatch, closed_port):
    def find():  # The hub's client reads its settings once, on import.
        code = "from negjax.datasets.glove import *; print(find_vectors(DataSettings())[0])"
        return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)

    archive = server.folder / "stanfordnlp/glove/resolve/main/glove.6B.zip"
    archive.parent.mkdir(parents=True)
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("glove.6B.100d.txt", "not 1 2\n")
    server.headers |= {"X-Repo-Commit": "a" * 40, "ETag": '"glove"'}
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    assert "--vectors=none" in find().stderr

    monkeypatch.setenv("HF_ENDPOINT", server.url)
    path = find().stdout.strip()
    assert zipfile.ZipFile(path).read("glove.6B.100d.txt") == b"not 1 2\n"
    monkeypatch.setenv("HF_ENDPOINT", closed_port)
    assert find().stdout.strip() == path


@pytest.mark.parametrize("when", ["built", "prepared"])
def test_tfds_refuses_the_format_that_loses_examples(tmp_path, when):
    from negjax.datasets.tfds import ConanDoyle

    options = {"built": {}, "prepared": {}} | {when: {"file_format": "parquet"}}
    with pytest.raises((negjax.NegjaxError, ValueError), match=r"(?i)parquet"):
        ConanDoyle(data_dir=tmp_path, **options["built"]).download_and_prepare(
            **options["prepared"]
        )


def test_the_probe_goes_through_a_proxy_as_the_download_would(server, closed_port, monkeypatch):
    assert "refused" in local.why_unreachable(closed_port)
    monkeypatch.delenv("no_proxy")
    for name in ("NO_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("ALL_PROXY", server.url)
    assert local.why_unreachable(closed_port) is None
