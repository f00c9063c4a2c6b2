"""The `evaluate` command."""

from json import dumps

from negjax import formats
from negjax.cli.command import Command, Flag
from negjax.scoring.report import score
from negjax.views.tables import instance_table, official_table


def _run(
    gold: str, system: str, json: bool, nis: bool, gold_format: str, system_format: str
) -> None:
    report = score(
        formats.read(gold, gold_format or None), formats.read(system, system_format or None)
    )
    if json:
        print(dumps(report.to_json(), indent=1))
    else:
        print(
            official_table(report.to_json()) + (instance_table(report.nis) if nis else ""), end=""
        )


COMMAND = Command(
    name="negjax evaluate",
    summary="Score predictions as the official *SEM 2012 scorer does.",
    example="negjax evaluate --gold=dev.starsem --system=runs/gcn/dev.starsem",
    groups={
        "Files": [
            Flag("gold", "", "The gold standard.", required=True),
            Flag("system", "", "The same sentences with predicted negations.", required=True),
            Flag("gold_format", "", "Format of --gold. By default, detected from the content."),
            Flag("system_format", "", "Format of --system. By default, detected from the content."),
        ],
        "Output": [
            Flag("nis", False, "Also print the negation-instance scores (NIS) below the table."),
            Flag("json", False, "Print every score as JSON instead of a table."),
        ],
    },
    run=_run,
)
