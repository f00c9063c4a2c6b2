"""The baselines: `gcn.flags` in PyTorch, as its authors trained it and as an expert would."""
