"""The `export` command."""

from negjax import api
from negjax.cli.command import Command
from negjax.flags import Flag
from negjax.views.markup import printable


def _run(checkpoint: str, output_dir: str, seed: int | None = None, ensemble: bool = False) -> None:
    print(printable(str(api.export_model(checkpoint, output_dir, seed=seed, ensemble=ensemble))))


COMMAND = Command(
    name="negjax export",
    summary="Copy a run's model into a folder with a model card, to share or to upload.",
    example="negjax export --checkpoint=runs/gcn --output_dir=models/gcn",
    groups={
        "Export": [
            Flag("checkpoint", "", "A finished training folder, or a model folder.", required=True),
            Flag(
                "output_dir",
                "",
                "The model folder to write. It must be new or empty.",
                required=True,
            ),
            Flag("seed", 0, "The seed to keep. Unless given, it is the one that was best on dev."),
            Flag("ensemble", False, "Keep all seeds. The model then predicts with their ensemble."),
        ]
    },
    run=_run,
    only_given=True,
)
