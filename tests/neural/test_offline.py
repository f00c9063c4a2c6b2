"""A GPU machine often has no network, and only the libraries that training needs."""

import json
import os
import subprocess
import sys

from tests.helpers import TINY, as_flags

# The command, which is stopped at any use of the network. It then lists what it has imported.
WATCHED = """
import json, os, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        print(event, arguments, file=sys.stderr, flush=True)
        os._exit(3)

sys.addaudithook(refuse)
import negjax.cli

status = negjax.cli.main()
print(json.dumps(list(sys.modules)))
sys.exit(status)
"""
FOR_OTHER_COMMANDS = {
    *("huggingface_hub", "lxml", "matplotlib", "openpyxl", "pandas", "py3langid", "pyarrow"),
    *("pycrfsuite", "safetensors", "spacy", "tensorflow_datasets", "tokenizers"),
}


def test_training_from_a_data_folder_opens_no_connection_and_imports_little(corpora, tmp_path):
    flags = TINY | {"vectors": "glove", "characters": False, "gold_cues": True, "epochs": 1}
    flags |= {"batch_size": 200, "score_test": False, "output_dir": tmp_path / "run"}
    done = subprocess.run(
        [sys.executable, "-c", WATCHED, "train", *as_flags(flags)],
        env=os.environ | {"NEGJAX_DATA": str(corpora)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "GloVe" in done.stderr
    imported = {name.partition(".")[0] for name in json.loads(done.stdout.splitlines()[-1])}
    assert "jax" in imported
    assert imported & FOR_OTHER_COMMANDS == set()
