"""The sections of the suite. Each has `measure(settings, quick)`, which returns JSON."""
