"""The `sample` command."""

from negjax import files
from negjax.cli.command import Command
from negjax.datasets import SAMPLE
from negjax.errors import SettingsError
from negjax.flags import Flag


def _run(output_dir: str) -> None:
    targets = {x: files.expanded(output_dir) / x.name for x in sorted(SAMPLE.glob("*.csv"))}
    for source, target in targets.items():
        if target.exists() and files.read_bytes(target) != source.read_bytes():
            raise SettingsError(f"{target}: this file exists already. Choose another --output_dir.")
    for source, target in targets.items():
        with files.atomic_write(target) as stream:
            stream.write(source.read_bytes())
        print(target)


COMMAND = Command(
    name="negjax sample",
    summary="Write some invented reports, with concepts and labels, to try the other commands on.",
    example="negjax sample --output_dir=sample",
    groups={"Output": [Flag("output_dir", ".", "The folder for the files.")]},
    run=_run,
)
