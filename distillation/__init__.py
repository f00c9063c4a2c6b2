"""Rebuilds the bundled model: `python -m distillation.build`."""

from pathlib import Path

HERE = Path(__file__).parent
SENTENCES = HERE / "sentences"
