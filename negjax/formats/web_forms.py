"""Puts each answer in a web page's forms and tables after its question, as in `Fever: no`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

# Until a page's text is complete, these stand for its controls. A page itself cannot have a NUL.
BLANK = "\0_"
_TICKED = "\0+"
_UNTICKED = "\0-"
_UNCHOSEN = "\0="  # A radio button. One that is chosen is like a ticked box.
_CONTROL = re.compile("(\0.)")
_TYPED_BOXES = {"\u2610": _UNTICKED, "\u2611": _TICKED, "\u2612": _TICKED}
_BUTTONS = ("hidden", "password", "submit", "reset", "button", "image", "file")

_ANSWER = re.compile(
    r"(yes|no|y|n|true|false|present|absent|positive|negative|pos|neg|none|nil|never|denie[sd]"
    r"|unknown|unsure|possible|maybe|n/a|not (present|seen|known|sure))\.?",
    re.IGNORECASE,
)
_IN_FULL = {"y": "yes", "n": "no", "true": "yes", "false": "no", _TICKED: "yes", _UNTICKED: "no"}
_IN_FULL |= {"\u2713": "yes", "\u2714": "yes", "\u2717": "no", "\u2718": "no"}
_NEGATIVE = re.compile(r"(no|not|none|never|denies|without)\b", re.IGNORECASE)
# With the first of these headings over a column, or the second over the first column, a table has
# a row for each question.
_HEADING_OF_ANSWERS = re.compile(
    r"(answer|response|result|status|value|reported|observed|present|yes ?/ ?no|y ?/ ?n)s?\W*|.*\d",
    re.IGNORECASE,
)
_HEADING_OF_QUESTIONS = re.compile(
    r"(symptom|sign|finding|condition|diagnos[ei]|problem|item|question|test|feature)s?\W*",
    re.IGNORECASE,
)
_MAX_QUESTION_LENGTH = 200
_MAX_HEADINGS = 1000  # Both limits keep the work in proportion to the page.


class Cell(NamedTuple):
    """The text of a table's cell, and whether the cell is a `<th>`."""

    text: str
    is_heading: bool


def shown_input(attributes: Mapping[str, str]) -> str:
    """The text that stands for an `<input>` element."""
    kind = attributes.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        return _TICKED if "checked" in attributes else _UNCHOSEN if kind == "radio" else _UNTICKED
    return "" if kind in _BUTTONS else attributes.get("value", "").strip() or BLANK


def answers_in_table(rows: Sequence[Sequence[Cell]]) -> str:
    """Rewrites a table whose headings are questions or answers. Any other gives an empty string."""
    texts = [[_with_boxes(cell.text) for cell in row] for row in rows if row]
    # A cell that spans the table may stand above the headings, as their title.
    start = next((i for i, row in enumerate(texts) if any(row[1:]) or len(row) == 1), len(texts))
    titles = [row[0] for row in texts[:start]]
    if len(texts) < start + 2 or max(map(len, texts[start])) > _MAX_QUESTION_LENGTH:
        return ""
    headings, *body = texts[start:]
    headings = headings[:_MAX_HEADINGS]
    options = [i for i, heading in enumerate(headings) if _ANSWER.fullmatch(heading)]
    marks = (row[i] for row in body for i in options if i < len(row))
    if len(options) > 1 and options[0] and all(len(mark) < 3 for mark in marks):
        return "\n".join(titles + [_ticked_in_grid(headings, row) for row in body])
    if len(options) == len(headings) > 1:  # The findings are sorted under Present and Absent.
        pairs = (x for row in body for x in zip(row, headings + [""] * len(row), strict=False))
        items = ((item, answer) for cell, answer in pairs for item in re.split("[,\n]", cell))
        return "\n".join(titles + [f"{x.strip()}: {answer}" for x, answer in items if x.strip()])
    answered = {i for row in body for i, cell in enumerate(row[: len(headings)]) if _answer(cell)}
    answered = {i for i in answered if not _HEADING_OF_ANSWERS.fullmatch(headings[i])}
    is_marked = all(cell.is_heading for cell in [row for row in rows if row][start][1:])
    if not answered or any(map(_answer, headings)):
        return ""
    if 0 not in answered:
        is_by_row = _HEADING_OF_QUESTIONS.fullmatch(headings[0]) or not (
            headings[0] or body[0][0].isdigit()
        )
        if is_by_row or not (is_marked or len(answered) > 1):
            return ""
    records = ("\n".join(_under_headings(headings, row)) for row in body)
    return "\n\n".join([*titles, *records])


def _answer(cell: str) -> str:
    """The answer that a cell consists of, or an empty string."""
    return _IN_FULL.get(cell.lower()) or (cell if _ANSWER.fullmatch(cell) else "")


def _under_headings(headings: list[str], row: list[str]) -> Iterator[str]:
    for index, cell in enumerate(row):
        heading = headings[index].rstrip(":") if index < len(headings) else ""
        if cell:
            yield f"{heading}: {_answer(cell) or cell}" if heading else cell


def _ticked_in_grid(headings: list[str], row: list[str]) -> str:
    """Rewrites a row whose marks stand under such headings as Yes and No."""
    cells = []
    for heading, cell in zip(headings + [""] * len(row), row, strict=False):
        box = _UNCHOSEN if cell in ("", "-", _UNTICKED, _UNCHOSEN) else _TICKED
        cells.append(f"{box} {heading}" if _ANSWER.fullmatch(heading) else cell)
    return " ".join(cells)


def _with_boxes(text: str) -> str:
    return re.sub("[\u2610-\u2612]", lambda box: _TYPED_BOXES[box[0]], text)


def with_answers(text: str) -> str:
    """Replaces the controls in a page's text by the answers that they give."""
    lines: list[list[str]] = []  # Each line's text, with any lines of answers that follow it.
    last = None  # The index of the last line that is not blank.
    for line in _with_boxes(text).split("\n"):
        if last is not None and _is_only_answers(line):
            del lines[last + 1 :]
            if len(lines[last]) == 1 and lines[last][0][-1:].isalnum():
                lines[last][0] += ":"
            lines[last].append(line.removeprefix("- "))
        else:
            is_question = line.strip() and not line.rstrip().endswith((".", "!"))
            last = len(lines) if is_question else None if line.strip() else last
            lines.append([line])
    joined = (" ".join(parts) for parts in lines)
    return "\n".join(_without_controls(x) if "\0" in x else x for x in joined)


def _is_only_answers(line: str) -> bool:
    if "\0" not in line:  # Such a word as "Negative" may be the heading of what follows it.
        return line.strip(". ").lower() in ("yes", "no", "none", "never", "denied")
    labels = (text.strip() for text in _CONTROL.split(line.removeprefix("- "))[::2])
    return all(map(_ANSWER.fullmatch, filter(None, labels)))


def _without_controls(line: str) -> str:
    """Rewrites a line as its questions with their answers, and leaves out what has no answer."""
    pieces = [piece.strip() for piece in _CONTROL.split(line.removeprefix("- "))]
    texts = pieces[::2]
    controls = pieces[1::2]
    boxes = [index for index, control in enumerate(controls) if control != BLANK]
    # A box stands before its label, unless the line ends with a box.
    is_label_first = bool(boxes) and not texts[boxes[-1] + 1]
    question = "" if is_label_first else texts[0]
    results = []
    for index, control in enumerate(controls):
        if control == BLANK:
            is_label = len(question) < _MAX_QUESTION_LENGTH and not re.search(r"[.!] ", question)
            results.append("" if is_label else question)
            question = "" if is_label_first else texts[index + 1]
            continue
        label = texts[index if is_label_first else index + 1]
        # The text between two boxes may hold the next question too, as in "No Cough:".
        following = ""
        if is_label_first:
            start, _, end = label.replace("\t", " ").rpartition(" ")
            if start and _ANSWER.fullmatch(end):
                question, label = start, end
        elif split := re.fullmatch(r"(\w+)\s+(\S.*[:?])", label):
            label, following = split.groups() if _ANSWER.fullmatch(split[1]) else (label, "")
        is_option = control == _UNCHOSEN or _ANSWER.fullmatch(label) or _NEGATIVE.match(label)
        label = label.rstrip(":,;")
        if control == _TICKED and _ANSWER.fullmatch(label) and question:
            results.append(f"{question.rstrip(':')}: {_answer(label)}")
            question = ""
        elif control == _TICKED or not is_option:
            results += [question, label if control == _TICKED or not label else f"{label}: no"]
            question = ""
        question = following or question
    if controls[-1] == BLANK:
        results.append(texts[-1])
    return "\n".join(filter(None, results))
