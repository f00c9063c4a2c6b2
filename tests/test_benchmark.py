import json

from benchmarks import run
from tests.helpers import TINY, as_flags, sample


def test_the_benchmark_counts_the_arithmetic_and_writes_its_report(tmp_path):
    flags = as_flags(TINY | {"dataset": "sample", "characters": False, "output_dir": tmp_path})
    assert run.main([*flags, "--quick"]) == 0
    result = json.loads((tmp_path / "benchmarks.json").read_text())
    nodes = sum(len(sentence.tokens) + 1 for sentence in sample("train", longest=99))
    assert result["nodes"] == nodes
    # Gradient included, two directions, four gates of 12 from three embeddings of 8 and the state.
    assert result["bilstm_flops"] == 3 * 2 * nodes * 2 * 4 * 12 * (3 * 8 + 12)
    assert result["settings"]["syntax"]
    assert str(result["headline"]["vs_bilstm_arithmetic"]) in (tmp_path / "report.md").read_text()
