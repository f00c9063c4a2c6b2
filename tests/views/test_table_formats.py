import pytest

from negjax.views import table_formats
from negjax.views.boxplots import Box, box_plots
from negjax.views.table_formats import Table


def table(cell):
    return Table("T", "", ["A", "B"], [[cell, -1.5]])


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ("a|b\nc", r"a\|b\\nc"),
        ("<b>[x](y)", r"\<b>\[x\](y)"),
        ("*a* _b_", r"\*a* \_b\_"),
        ("no_syntax 62.50* p <1e-06", "no_syntax 62.50* p <1e-06"),
    ],
)
def test_markdown_keeps_text_as_text(cell, written):
    assert table_formats.markdown("R", [table(cell)]).endswith(f"| {written} | -1.5 |\n")


def test_latex_keeps_text_as_text():
    written = r"\textbackslash{}input\{a\_b\} \& 5\% -{}-x & -1.5 \\"
    assert written in table_formats.latex([table(r"\input{a_b} & 5% --x")]).splitlines()


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-1+1", "--epochs=4", "@a", "\t=1"])
def test_a_spreadsheet_runs_no_text_and_keeps_its_numbers(cell):
    assert table_formats.spreadsheet(table(cell)).endswith(f"'{cell},-1.5\r\n")


def test_a_plot_takes_no_name_for_a_formula():
    assert box_plots("FN", [Box(r"$\nonsense$", "a", [1, 2], None)])["png"].startswith(b"\x89PNG")
