"""Loads a run's sentences, and refuses at the start what would stop it later."""

from negjax import datasets, formats
from negjax.annotation.needs import check_needs
from negjax.config import Settings
from negjax.errors import FormatError


def load_checked(settings: Settings) -> datasets.Dataset:
    """Sentences that have what the system needs, and whose predictions can be written."""
    data = datasets.load(settings.data)
    for sentences in data.splits.values():
        check_needs(sentences, settings.network.needs)
    if settings.network.learn_syntax:
        check_needs(data.splits["train"], ["trees to learn from"])
    try:
        formats.render([*data.splits["dev"], *data.splits.get("test", ())], "starsem")
    except FormatError as error:
        raise FormatError(f"{error} A run writes its dev and test sentences as *SEM.") from None
    return data
