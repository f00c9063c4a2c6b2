"""What the runs of all systems share: their settings, life cycle, folder and results."""
