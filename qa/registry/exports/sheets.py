"""CSV and Excel."""

import tempfile
from collections.abc import Iterator
from functools import partial

from django.conf import settings
from django.utils import timezone

from ccqa_core.spreadsheets import Sheet, csv_chunks, workbook
from qa.registry.batches import left_out
from qa.registry.exports.contents import (
    ANSWER_COLUMNS,
    PATIENT_COLUMNS,
    Contents,
    answer_facts,
    moment,
    patient_facts,
    tumour_facts,
)
from qa.registry.lines import Cell, Line

_BY_ANSWER = (*PATIENT_COLUMNS[:2], "question", *ANSWER_COLUMNS, *PATIENT_COLUMNS[2:])
_BLOCK = 2**16


def csv_by_patient(contents: Contents) -> Iterator[bytes]:
    keys = [question.key for question in contents.questions]
    header = [key if name == "answer" else f"{key}_{name}" for key in keys for name in ANSWER_COLUMNS]

    def row(line: Line) -> list[object]:
        answers = (fact for cell in line.cells for fact in answer_facts(cell).values())
        return [*patient_facts(line).values(), *answers, *_of_tumour(contents, line), *_codes(line)]

    return csv_chunks([*PATIENT_COLUMNS, *header, *_last_columns(contents)], map(row, contents.lines()))


def csv_by_answer(contents: Contents) -> Iterator[bytes]:
    rows = (row for line in contents.lines() for row in _answer_rows(contents, line))
    return csv_chunks(_answer_columns(contents), rows)


def excel(contents: Contents) -> Iterator[bytes]:
    questions = contents.questions
    titles = [f"{each.key} {each.title}" + (f" ({each.unit})" if each.unit else "") for each in questions]
    with tempfile.TemporaryFile(dir=settings.CCQA_HOME) as file:
        with workbook(file) as book:
            last = _last_columns(contents)
            table = Sheet(
                book, "Table", [*PATIENT_COLUMNS, "needs_review", "unanswered", *titles, *last], frozen_columns=1
            )
            answers = Sheet(book, "Answers", _answer_columns(contents), frozen_columns=3)
            for line in contents.lines():
                doubtful = " ".join(cell.question.key for cell in line.cells if cell.doubtful)
                unanswered = " ".join(cell.question.key for cell in line.cells if not cell.answer)
                values = [*map(_typed, line.cells), *_of_tumour(contents, line), *_codes(line)]
                table.add([*patient_facts(line).values(), doubtful, unanswered, *values])
                for row in _answer_rows(contents, line):
                    answers.add(row)
            asked = Sheet(book, "Questions", ["question", "title", "wording", "answers", "guidance"])
            for each in questions:
                asked.add([each.key, each.title, each.wordings[0], each.offer, each.guidance])
            about = Sheet(book, "About", ["About this file", ""])
            for fact in _about(contents).items():
                about.add(fact)
        file.seek(0)
        yield from iter(partial(file.read, _BLOCK), b"")


def _last_columns(contents: Contents) -> list[str]:
    return [*contents.tumour_columns, *(f"{key}_code" for key in contents.coded_keys)]


def _answer_columns(contents: Contents) -> list[str]:
    return [*_BY_ANSWER, *contents.tumour_columns, *(["code"] if contents.coded_keys else [])]


def _codes(line: Line) -> list[str]:
    return [cell.code for cell in line.cells if cell.question.codes]


def _of_tumour(contents: Contents, line: Line) -> list[object]:
    return list(tumour_facts(line).values()) if contents.tumour_columns else []


def _answer_rows(contents: Contents, line: Line) -> Iterator[list[object]]:
    patient, coded = patient_facts(line), bool(contents.coded_keys)
    for cell in line.cells:
        facts = patient | answer_facts(cell) | {"question": cell.question.key}
        yield [facts[name] for name in _BY_ANSWER] + _of_tumour(contents, line) + [cell.code] * coded


def _typed(cell: Cell) -> str | float:
    number = cell.question.number_of(cell.value)
    return cell.value if number is None else int(number) if number.is_integer() else number


def _which_rows(contents: Contents) -> str:
    if contents.only is None:
        return "Signed off only" if contents.signed_only else "All"
    return "Filtered by answer" + ", and signed off only" * contents.signed_only


def _about(contents: Contents) -> dict[str, object]:
    table = contents.table
    return {
        "Table": table.name,
        "Question set": f"{table.set_version.name}, version {table.set_version.number}" if table.set_version else "",
        "Rows": _which_rows(contents),
        "Exported by": contents.actor.name,
        "Exported at": moment(timezone.now()),
        "Not open to them": left_out(contents.actor, table),
        "Answers": "A language model's, unless verified_by names a person. The sheet Answers has the evidence.",
        "Confidence": "Blank where it is not calibrated, or a reviewer has corrected the answer.",
        "Editions": ", ".join(table.question_set.editions),
    }
