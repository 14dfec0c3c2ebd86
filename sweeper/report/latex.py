"""tables.tex: booktabs tables that compile alone, and inside a paper."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from sweeper.report import wording as say
from sweeper.report.sheets import Number, Sheet

ROWS_PER_TABLE = 36  # a float cannot break across pages

PREAMBLE = r"""% Compile this file alone, or \input it or paste a table where booktabs is loaded.
% With graphicx loaded, a table that is too wide shrinks to fit.
% Marks follow the crossed test. For the paired t-test, put \newcommand{\sweepertest}[2]{#2} first.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\sweeperbegin{}\def\sweeperend{}
\else
  \def\sweeperbegin{\documentclass{article}\usepackage{booktabs,graphicx}%
    \usepackage[margin=2cm]{geometry}\begin{document}}
  \def\sweeperend{\end{document}}
\fi
\sweeperbegin
"""
# In every table, so that one can be pasted by itself.
COMMANDS = r"""\providecommand{\sweepertest}[2]{#1}
\providecommand{\sweeperfit}[1]{\sbox0{#1}\ifdefined\resizebox
  \ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0}"""
MARKS = {"better": r"\uparrow", "worse": r"\downarrow", "unclear": ""}
TEST_KEY = (
    r"$\uparrow$ better and $\downarrow$ worse than the same model without pages, at $p<0.05$ in "
    r"\sweepertest{a test over seeds and test cases with Holm's correction}"
    r"{a paired t-test over test cases, without correction}."
)
SPECIAL = {
    **{character: rf"\{character}" for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # after a line break, these two would be read as its options
    "*": "{*}",
    "-": "-{}",
    "ß": r"\ss{}",
    "\N{PLUS-MINUS SIGN}": r"$\pm$",
    say.NOTHING: "--",
}
ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def render(sheets: Iterable[Sheet]) -> str:
    tables = (table for sheet in sheets for table in _tables(sheet))
    return "\n".join([PREAMBLE, *tables, "\\sweeperend\n"])


def escape(text: str) -> str:
    """`text` as plain pdfLaTeX sets it. A character that its fonts lack shows as its code point."""
    if re.fullmatch(r"\(?[-+][\d.]+( to [-+][\d.]+)?\)?", text):
        return text.replace("-", "$-$")
    return "".join(map(_character, text))


def _character(character: str) -> str:
    if character in SPECIAL:
        return SPECIAL[character]
    if character.isspace():
        return " "
    if character.isascii() and character.isprintable():
        return character
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(accents) == 1 and accents[0] in ACCENTS:
        return rf"\{ACCENTS[accents[0]]}{{{letter}}}"
    return f"(U+{ord(character):04X})"


def _tables(sheet: Sheet) -> Iterator[str]:
    columns = "".join(sheet.alignment(i).replace("n", "l") for i in range(len(sheet.header)))
    for start in range(0, len(sheet.rows), ROWS_PER_TABLE):
        yield "\n".join(
            [
                r"\begin{table}[tbp]",
                COMMANDS,
                r"\centering\small",
                rf"\caption{{{'Continued. ' * bool(start)}{_caption(sheet)}}}",
                rf"\label{{tab:{sheet.name}{f'-{start}' * bool(start)}}}\smallskip",
                rf"\sweeperfit{{\begin{{tabular}}{{{columns}}}",
                r"\toprule",
                _row(sheet.header),
                r"\midrule",
                *map(_row, sheet.rows[start : start + ROWS_PER_TABLE]),
                r"\bottomrule",
                r"\end{tabular}}",
                "\\end{table}\n",
            ]
        )


def _caption(sheet: Sheet) -> str:
    keys = {
        TEST_KEY: sheet.tested,
        "Bold: the best cell on validation.": any(n.best for n in sheet.numbers),
        r"$\circ$ includes a collapsed trial.": any(n.collapsed for n in sheet.numbers),
    }
    return " ".join([escape(sheet.caption), *(key for key, used in keys.items() if used)])


def _row(fields: Iterable[Number | str]) -> str:
    return " & ".join(map(_field, fields)) + r" \\"


def _field(field: Number | str) -> str:
    if isinstance(field, str):
        # booktabs takes a bracket after a rule for its trim.
        return re.sub(r"^\(", "{(}", escape(field))
    text = rf"\textbf{{{escape(field.text)}}}" if field.best else escape(field.text)
    crossed, paired = MARKS.get(field.crossed, ""), MARKS.get(field.paired, "")
    marks = crossed if crossed == paired else rf"\sweepertest{{{crossed}}}{{{paired}}}"
    marks += r"\circ" * field.collapsed  # a dagger would look like an arrow in print
    if marks:
        # Marks take no room at the end of a field, so that the digits stay in line.
        text += f"$^{{{marks}}}$" if field.aside else rf"\rlap{{$^{{{marks}}}$}}"
    return rf"{text} {{\scriptsize {escape(field.aside)}}}" if field.aside else text
