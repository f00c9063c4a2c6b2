"""Models, encoders and vectors from a loopback server that answers as the Hugging Face hub does."""

import hashlib
import json
import shutil
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import pytest

import negjax
from tests.helpers import ENCODERS, TINY, as_flags, sample

pytestmark = pytest.mark.usefixtures("shared_programs")
STORED = Path(__file__).parent / "stored/version_1"
OLD, NEW = "a" * 40, "b" * 40
FIND = """
import sys
from negjax.models.manifest import find_model
for address in sys.argv[1:]:
    print(find_model(address))
"""


@pytest.fixture
def hub(monkeypatch):
    """Serves the `folders` by commit, under any repository's name, but withholds `broken` files."""
    state = SimpleNamespace(folders={}, branches={"main": OLD}, broken=set())

    def find(parts):
        commits = state.branches | {commit: commit for commit in state.folders}
        match parts:
            case [_, _, "resolve", revision, *path] if revision in commits:
                file = state.folders[commits[revision]].joinpath(*path)
                return None if file.name in state.broken else file.read_bytes(), commits[revision]
            case ["api", "models", "owner", "name", *rest]:
                if commit := commits.get(rest[1] if rest else "main"):
                    paths = [x for x in state.folders[commit].rglob("*") if x.is_file()]
                    tree = [
                        {"type": "file", "oid": "0" * 40, "size": x.stat().st_size}
                        | dict.fromkeys(
                            ("path", "rfilename"), str(x.relative_to(state.folders[commit]))
                        )
                        for x in paths
                    ]
                    info = {"id": "owner/name", "sha": commit, "siblings": tree}
                    return json.dumps(tree if rest[:1] == ["tree"] else info).encode(), commit
        return None, ""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            body, commit = find(unquote(urlsplit(self.path).path).strip("/").split("/"))
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"")))
            self.send_header("ETag", f'"{hashlib.sha256(body or b"").hexdigest()}"')
            self.send_header("X-Repo-Commit", commit)
            self.end_headers()
            self.wfile.write(body if body and self.command == "GET" else b"")

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        monkeypatch.setenv("HF_ENDPOINT", state.url)
        yield state
        server.shutdown()


@pytest.fixture
def models(hub, tmp_path):
    hub.folders[OLD] = negjax.export_model(STORED / "two_pass", tmp_path / "old")
    hub.folders[NEW] = negjax.export_model(STORED / "sherlock", tmp_path / "new")
    return hub


def python(*arguments):
    """The hub's client reads its settings once, on import, so each use has its own process."""
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def predicts_like(path, system):
    sentences = sample("test", 12)
    return negjax.load(path).resolve(sentences) == negjax.load(STORED / system).resolve(sentences)


def test_a_model_loads_at_a_revision_and_then_offline(models, monkeypatch, closed_port):
    models.branches["v1"] = NEW
    online = python("-c", FIND, "hf://owner/name", "hf://owner/name@v1", "hf://owner/name@v2")
    assert "hf://owner/name@v2: cannot be downloaded" in online.stderr, online.stderr
    main, tagged = online.stdout.split()
    assert (predicts_like(main, "two_pass"), predicts_like(tagged, "sherlock")) == (True, True)

    monkeypatch.setenv("HF_ENDPOINT", closed_port)
    offline = python("-c", FIND, "hf://owner/name", "hf://owner/name@v1", "hf://owner/other")
    assert (offline.stdout, "Connection refused" in offline.stderr) == (online.stdout, True)


def test_an_update_that_fails_halfway_leaves_the_cached_copy_usable(models, monkeypatch):
    before = python("-c", FIND, "hf://owner/name").stdout
    models.branches["main"], models.broken = NEW, {"scope.crfsuite"}
    failed = python("-c", FIND, "hf://owner/name")
    assert (failed.stdout, "cannot be updated" in failed.stderr) == (before, True)
    with monkeypatch.context() as offline:
        offline.setenv("HF_HUB_OFFLINE", "1")
        assert python("-c", FIND, "hf://owner/name").stdout == before
    assert predicts_like(before.strip(), "two_pass")
    models.broken = set()
    assert predicts_like(python("-c", FIND, "hf://owner/name").stdout.strip(), "sherlock")


def test_the_hub_is_reached_through_all_proxy(models, monkeypatch, closed_port):
    for name in ("no_proxy", "NO_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("ALL_PROXY", models.url)  # The server ignores the host in a request.
    monkeypatch.setenv("HF_ENDPOINT", closed_port)
    assert predicts_like(python("-c", FIND, "hf://owner/name").stdout.strip(), "two_pass")


def test_a_run_keeps_the_commits_of_its_encoder_and_of_glove(hub, tmp_path):
    for commit, family in ((OLD, "bert"), (NEW, "roberta")):
        hub.folders[commit] = shutil.copytree(ENCODERS / family, tmp_path / family)
        with zipfile.ZipFile(hub.folders[commit] / "glove.6B.zip", "w") as archive:
            archive.writestr("glove.6B.100d.txt", f"not 0.{len(family)} 0.3\n")
    flags = TINY | {"encoder": "owner/name", "vectors": "auto", "characters": False, "epochs": 1}
    flags |= {"train_file": STORED / "dev.jsonl", "gold_cues": True, "num_devices": 1}
    first = python("-m", "negjax.train", *as_flags(flags), f"--output_dir={tmp_path}/run")
    assert first.returncode == 0, first.stderr
    results = json.loads((tmp_path / "run/results.json").read_text())
    assert [results["settings"][x] for x in ("encoder", "vectors")] == [
        f"owner/name@{OLD}",
        f"glove@{OLD}",
    ]
    assert f"owner/name@{OLD}" in (tmp_path / "run/model/manifest.json").read_text()

    hub.branches["main"] = NEW
    shutil.rmtree(tmp_path / "hub")  # As on another machine.
    again = python("-m", "negjax.train", *as_flags(flags), f"--output_dir={tmp_path}/run")
    assert ("finished" in again.stderr, "Downloading" in again.stderr) == (True, False)
    flags = f"--flagfile={tmp_path}/run/train.flags", "--num_devices=1"
    python("-m", "negjax.train", *flags, f"--output_dir={tmp_path}/repeated")
    repeated = json.loads((tmp_path / "repeated/results.json").read_text())
    assert (repeated["inputs"], repeated["model"]) == (results["inputs"], results["model"])
