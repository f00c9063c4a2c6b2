import shutil

import pytest

from negjax.datasets import SAMPLE

QUICK = "--system=sherlock --gold_cues --syntax --regularisation=0.1:0.1 --crf_iterations=3"


@pytest.fixture
def train(cli, tmp_path, monkeypatch):
    """Trains SHERLOCK in a working directory that has the sample's three files."""
    monkeypatch.chdir(tmp_path)
    for split in ("train", "dev", "test"):
        shutil.copy(SAMPLE / f"{split}.conllup", tmp_path)
    data = [f"--{split}_file={split}.conllup" for split in ("train", "dev", "test")]
    return lambda folder, *flags: cli(
        "train", *QUICK.split(), *data, f"--output_dir={folder}", *flags
    )
