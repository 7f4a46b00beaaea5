"""Gold labels from a file of patient_id, question and answer, and optionally tumour."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.importers.files import InputFile
from patients.importers.rows import Rejection
from patients.importers.tables import headers
from patients.importers.tables.reading import read_table
from patients.roles import EVALUATES
from qa.answers.sets import current_set
from qa.catalog.data import CatalogError
from qa.catalog.questions import DEFAULT_SET, Question
from qa.review.gold import label_target, set_gold
from qa.review.models import GoldLabel


@dataclass
class LabelImport:
    patients: int = 0
    added: int = 0
    unchanged: int = 0
    rejected: list[dict[str, str]] = field(default_factory=list)

    def reject(self, where: str, reason: str) -> None:
        self.rejected.append({"where": where, "reason": reason})


@dataclass(frozen=True)
class _Row:
    where: str
    question: Question
    value: str
    tumour: int


def import_labels(
    actor: Actor,
    file: InputFile,
    set_name: str = DEFAULT_SET,
    source: str | None = None,
    origin: GoldLabel.Origin = GoldLabel.Origin.IMPORT,
) -> LabelImport:
    """Labels go to the record as it is now. One that differs replaces the earlier, which is kept."""
    access.require_role(actor, EVALUATES, "import_labels")
    result = LabelImport()
    for identifier, rows in _read(file, set_name, result).items():
        try:
            patient_id = access.identify(actor, identifier, source)
        except Refusal as refusal:
            for row in rows:
                result.reject(row.where, str(refusal))
            continue
        _store(actor, patient_id, rows, set_name, origin, result)
        result.patients += 1
    return result


def _read(file: InputFile, set_name: str, result: LabelImport) -> dict[str, list[_Row]]:
    questions = current_set(set_name)
    table = read_table(file.name, file.content())
    wanted = {"patient_id": headers.IDENTIFIER, "question": headers.QUESTION, "answer": headers.ANSWER}
    columns = {name: headers.find(table.columns, names) or "" for name, names in wanted.items()}
    if missing := [name for name, column in columns.items() if not column]:
        message = _("%(file)s has no column %(column)s. Labels need patient_id, question and answer.")
        raise Refusal(message % {"file": file.name, "column": missing[0]})
    rows, tumour_column = defaultdict(list), headers.find(table.columns, headers.TUMOUR) or ""
    for row in table.rows():
        if isinstance(row, Rejection):
            result.reject(row.where, row.reason)
            continue
        identifier, key, answer = (row.cells[column] for column in columns.values())
        try:
            question, tumour = questions.question(key[:20]), row.cells.get(tumour_column, "").strip() or "0"
            if not re.fullmatch("[0-9]{1,4}", tumour):
                raise Refusal(_("A tumour is given by its number, as ccqa tumours lists it."))
            value = questions.option_meant(question.key, answer)
            rows[identifier].append(_Row(row.where, question, value, int(tumour)))
        except (CatalogError, Refusal) as error:
            result.reject(row.where, str(error))
    if not rows and not result.rejected:
        raise Refusal(_("%(file)s has a header and no labels.") % {"file": file.name})
    return rows


@transaction.atomic
def _store(actor: Actor, patient_id: UUID, rows: list[_Row], set_name: str, origin: str, result: LabelImport) -> None:
    version = access.open_patient(actor, patient_id, "import_labels").current_version()
    targets = []
    for row in rows:
        try:
            targets.append((row, label_target(version, set_name, row.question, row.tumour)))
        except Refusal as refusal:
            result.reject(row.where, str(refusal))
    for row, target in targets:
        if any(other == target and each.value != row.value for each, other in targets):
            message = _("The file gives this patient different answers to %(key)s.")
            result.reject(row.where, message % {"key": row.question.key})
        elif set_gold(actor, target, row.value, origin):
            result.added += 1
        else:
            result.unchanged += 1
