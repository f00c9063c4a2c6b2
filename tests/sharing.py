"""Lets tests that build the same tiny model share its compiled programs."""

programs = {}


def forget_programs():
    """Makes the next run trace and compile everything that it needs."""
    programs.clear()
