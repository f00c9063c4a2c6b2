import gc
import os
import signal
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from pathlib import Path
from socket import socket
from types import SimpleNamespace

import pytest

import negjax
from negjax.cli import main
from tests.helpers import TINY, sample

# Two CPU devices wherever the tests run. No test sees the corpora unless it asks for them.
os.environ |= {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2", "HF_HUB_OFFLINE": "1"}
# Tiny models take far longer to compile than to run, so the tests ask for the quickest compiling.
os.environ |= {
    "JAX_DISABLE_MOST_OPTIMIZATIONS": "1",
    "JAX_TRACEBACK_IN_LOCATIONS_LIMIT": "0",
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    "XLA_FLAGS": "--xla_cpu_parallel_codegen_split_count=1",
}
if version("jaxlib").startswith("0.10."):  # Later versions refuse this flag.
    os.environ["XLA_FLAGS"] += " --xla_cpu_use_fusion_emitters=false"
gc.set_threshold(50_000)  # Tracing makes many objects, and few are garbage.
_CORPORA = os.environ.get("NEGJAX_DATA")
# The files of a group use the same models, so one worker runs them all and compiles once. The
# longest groups go first, so that no worker is left with one at the end.
_GROUPS = [
    [
        "test_runs",
        "test_docs",
        "test_bundled",
        "test_statuses",
        "test_raw_text",
        "test_reference",
        "test_predict",
    ],
    ["test_two_pass"],
    ["test_grid"],
    ["test_seeds"],
    ["test_folders"],
    ["test_hosts"],
    ["test_suite"],
    [
        "test_stored",
        "test_faults",
        "test_parts",
        "test_nn",
        "test_travelling",
        "test_model_input",
        "test_hub",
    ],
    ["test_parallel"],
    ["test_precision"],
]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    order = [name for group in _GROUPS for name in group]
    items.sort(key=lambda item: [*order, item.path.stem].index(item.path.stem))
    for item in items:
        group = next((g[0] for g in _GROUPS if item.path.stem in g), item.path.stem)
        item.add_marker(pytest.mark.xdist_group(group))
    gc.freeze()  # What the imports have built is never garbage, and is slow to scan.


@pytest.fixture(scope="session", autouse=True)
def _shared_compilations(request):
    """Keeps compiled programs in pytest's cache, for all workers, subprocesses and later runs."""
    import jax

    folder = str(request.config.cache.mkdir("xla"))
    os.environ["JAX_COMPILATION_CACHE_DIR"] = folder
    jax.config.update("jax_compilation_cache_dir", folder)


@pytest.fixture(scope="module")
def shared_programs():
    """For modules that train or load the same tiny model many times. See tests/sharing.py."""
    from negjax.neural.parallel import sharing_programs
    from tests.sharing import programs

    with sharing_programs(programs):
        yield


@pytest.fixture(autouse=True)
def _no_outside_world(monkeypatch, tmp_path, closed_port):
    monkeypatch.delenv("NEGJAX_DATA", raising=False)
    monkeypatch.setenv("NEGJAX_MIRROR", closed_port)
    monkeypatch.setenv("HF_ENDPOINT", closed_port)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="session")
def closed_port():
    """A loopback address that is ours, and refuses connections."""
    with socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{holder.getsockname()[1]}"


@pytest.fixture
def server(tmp_path):
    """Serves a folder on loopback, and lists the paths that were downloaded.

    A number put in `cut_off` ends each download after so many bytes.
    """
    folder, downloads, headers, cut_off = tmp_path / "served", [], {}, []
    folder.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            downloads.append(self.path)
            super().do_GET()

        def copyfile(self, source, target):
            target.write(source.read(*cut_off))

        def end_headers(self):
            for name, value in headers.items():
                self.send_header(name, value)
            super().end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{http.server_port}"
        yield SimpleNamespace(
            url=url, folder=folder, downloads=downloads, headers=headers, cut_off=cut_off
        )
        http.shutdown()


@pytest.fixture(scope="session")
def corpora():
    if not _CORPORA or not (Path(_CORPORA) / "conan_doyle").is_dir():
        pytest.skip("needs the Conan Doyle corpus: set NEGJAX_DATA")
    return Path(_CORPORA).resolve()


@pytest.fixture
def default_handlers():
    """Signals behave as in a terminal. A process started in the background would ignore Ctrl-C."""
    defaults = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
    before = {number: signal.signal(number, handler) for number, handler in defaults.items()}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.fixture
def cli(capsys):
    """Runs a command in this process."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def tiny_flags(tmp_path_factory):
    """The flags of a run that takes seconds, and learns enough to predict something."""
    folder = tmp_path_factory.mktemp("data")
    flags = TINY | {"syntax": True, "epochs": 6, "num_seeds": 2, "learning_rate": 0.03}
    flags |= {"adam_beta1": 0.9, "lstm_input_dropout": 0.1, "label_layer_dropout": 0.1}
    flags |= {"score_every": 2}
    flags |= {"schedule": "linear", "unnegated_share": 0.8, "averaging": 0.05, "save_seconds": 0}
    for split, count in (("train", 200), ("dev", 30), ("test", 20)):
        flags[f"{split}_file"] = str(folder / f"{split}.conllup")
        negjax.write(sample(split, count), flags[f"{split}_file"])
    return flags
