"""What goes into a paper or a spreadsheet."""

import csv
import re
import shutil
import subprocess

import pytest
from report.simulated import AWKWARD, Simulation

from sweeper.report.build import write_report
from sweeper.report.latex import escape

needs_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="pdflatex or pdftotext is not installed",
)


def text_of(pdf):
    return " ".join(subprocess.check_output(["pdftotext", pdf, "-"], text=True).split())


def compiled(source, folder):
    (folder / "paper.tex").write_text(source)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return text_of(folder / "paper.pdf")


@needs_tex
def test_tables_compile_alone_and_name_their_test(troubled, tmp_path):
    text = compiled((troubled.path.parent / "tables.tex").read_text(), tmp_path)
    assert "over 4 seeds" in text
    assert "over seeds and test cases with Holm" in text
    assert troubled.overview["NDCG@10"][1].split()[0] in text


@needs_tex
def test_tables_compile_inside_a_paper_with_the_other_test(troubled, tmp_path):
    shutil.copy(troubled.path.parent / "tables.tex", tmp_path)
    paper = (
        r"\documentclass{article}\usepackage{booktabs}\newcommand{\sweepertest}[2]{#2}"
        r"\begin{document}\input{tables}The paper goes on.\end{document}"
    )
    text = compiled(paper, tmp_path)
    assert "a paired t-test over test cases" in text
    assert "The paper goes on." in text


@needs_tex
def test_one_table_compiles_when_pasted_into_a_paper(troubled, tmp_path):
    source = (troubled.path.parent / "tables.tex").read_text()
    table = re.search(r"\\begin\{table\}.*?\\end\{table\}", source, re.DOTALL)[0]
    paper = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{table}"
    assert "over 4 seeds" in compiled(paper + r"\end{document}", tmp_path)


@needs_tex
def test_names_stay_text_in_latex_and_figures(hostile, tmp_path):
    source = (hostile.path.parent / "tables.tex").read_text()
    everything = escape("".join(map(chr, range(400))))
    text = compiled(source.replace("\\sweeperend\n", everything + "\\sweeperend"), tmp_path)
    for name in (AWKWARD[0], "=1+1", r"$\oops{$ #"):
        assert name in text
    assert re.search("50%.?&", text)  # TeX draws its underscore as a rule
    legend = text_of(hostile.path.parent / "tsne.pdf")
    for tag in (*AWKWARD[:4], "_größe"):
        assert tag in legend


def test_no_field_is_a_formula_in_a_spreadsheet(hostile):
    fields = {
        field
        for path in hostile.path.parent.glob("*.csv")
        for line in csv.reader(path.read_text("utf-8").splitlines())
        for field in line
    }
    assert {"'=1+1", "'@x", "50%_&", AWKWARD[0]} <= fields
    risky = [field for field in fields if field.startswith(("=", "+", "-", "@"))]
    assert risky and all(float(field) < 0 for field in risky)


@needs_tex
def test_every_figure_is_a_pdf(troubled, hostile):
    names = {path.stem for r in (troubled, hostile) for path in r.path.parent.glob("*.pdf")}
    assert names == {
        *("gains", "noise", "test_noise", "seeds", "cost", "learning", "tsne"),
        *("similarity_representations", "similarity_models", "similarity_seeds"),
    }
    assert "page_popularity" in text_of(troubled.path.parent / "noise.pdf")


def test_a_rebuild_drops_its_old_files_and_keeps_the_users(out):
    counting = {"models": [], "baselines": ["page_popularity"], "seeds": [1]}
    folder = write_report(Simulation("again", noise=[0, 1], **counting).fill(out), out).path.parent
    assert (folder / "noise.pdf").exists()
    (folder / "tables.pdf").touch()
    write_report(Simulation("again", **counting).fill(out), out)
    assert [path.name for path in folder.glob("*.pdf")] == ["tables.pdf"]
