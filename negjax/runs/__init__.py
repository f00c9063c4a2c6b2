"""What every system's runs have in common: their data, folder, manifest and results."""
