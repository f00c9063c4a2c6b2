"""Timings of the code that training runs. They need the checkout, and are not installed."""

from pathlib import Path

EXPERIMENTS = Path(__file__).parents[1] / "experiments"
