"""The `convert` command."""

from functools import partial

from negjax.cli.command import Command
from negjax.cli.transfer import FLAGS, READING_FLAGS, transfer

COMMAND = Command(
    name="negjax convert",
    summary="Write a file of sentences, or a corpus, in another format.",
    example="negjax convert --input=dev.conllup --output=dev.starsem",
    groups={"Files": FLAGS, "Annotation": READING_FLAGS},
    run=partial(transfer, iter),
)
