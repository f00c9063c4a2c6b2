"""Whole networks, from a batch to scores."""
