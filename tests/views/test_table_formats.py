import re
import shutil
import subprocess

import pytest

from negjax.views import table_formats
from negjax.views.boxplots import Box, box_plots
from negjax.views.latex import latex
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
    written = r"\textbackslash{}input\{a\_\allowbreak{}b\} \& 5\% -{}-x é U+4E2D"
    assert written in latex([table(r"\input{a_b} & 5% --x é 中")])


def large_table():
    heading = ["Data", "System", *(f"{split} M{i}" for split in ("Dev", "Eval") for i in range(6))]
    rows = [[f"d{i // 40}", f"runs/{'a_b' * 20}/r{i}x", *["57.59 ± 2.07"] * 12] for i in range(70)]
    return Table("T", "A note.", heading, rows, labels=2, grouped_by=2)


def test_a_large_table_is_cut_into_parts_that_fit_the_page_and_lose_nothing():
    parts = latex([large_table()]).split(r"\begin{table*}")[1:]
    assert sum(part.count("57.59") for part in parts) == 70 * 12
    for part in parts:
        widths = re.findall(r"p\{([\d.]+)", re.search(r"begin\{tabular.*", part)[0])
        assert sum(map(float, widths)) < 1
        assert part.count("tabularnewline") < 60
        assert r"\itshape d" in part
        assert ("Dev M" in part) != ("Eval M" in part)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("name", ["tables", "paper"])
def test_latex_compiles_alone_and_within_a_paper(tmp_path, name):
    tables = [
        large_table(),
        table(r"[x] \a ~^ é þ 中 <|>"),
        table(" ".join(map(chr, [*range(32, 0x200), *range(0x2010, 0x2030)]))),
    ]
    tables += [table("a")] * 60
    (tmp_path / "tables.tex").write_text(latex(tables), "utf-8")
    paper = (
        r"\documentclass[twocolumn,a4paper]{article}\begin{document}A\input{tables}\typeout{Back}"
    )
    (tmp_path / "paper.tex").write_text(paper + r"\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", name]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert not re.search(b"Overfull|too large", log)
    assert (b"Back" in log) == (name == "paper")


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-1+1", "--epochs=4", "@a", "\t=1"])
def test_a_spreadsheet_runs_no_text_and_keeps_its_numbers(cell):
    assert table_formats.spreadsheet(table(cell)).endswith(f"'{cell},-1.5\r\n")


def test_a_plot_takes_no_name_for_a_formula():
    assert box_plots("FN", [Box(r"$\nonsense$", "a", [1, 2], None)])["png"].startswith(b"\x89PNG")
