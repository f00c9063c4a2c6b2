"""The `convert` command."""

from functools import partial

from negjax.cli.command import Command
from negjax.cli.transfer import FLAGS, transfer

COMMAND = Command(
    name="negjax convert",
    summary="Write a file of sentences in another format.",
    example="negjax convert --input=dev.conllup --output=dev.starsem",
    groups={"Files": FLAGS},
    run=partial(transfer, list),
)
