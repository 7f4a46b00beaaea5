from django.urls import URLPattern, path

from qa.registry.views import (
    batches,
    candidates,
    clinics,
    columns,
    criteria,
    own_questions,
    picking,
    rows,
    screens,
    tables,
)

_table = "registry/<uuid:batch_id>/"
_row = _table + "patients/<uuid:patient_id>/"
_column = _table + "columns/<str:key>/"
_own = _table + "own/<int:column_number>/"
_screen = "screening/<uuid:batch_id>/"
_candidate = _screen + "patients/<uuid:patient_id>/"


def _shared(kind: str, root: str) -> list[URLPattern]:
    one, of_kind = root + "<uuid:batch_id>/", {"kind": kind}
    return [
        path(root, batches.index, of_kind, name=batches.HOMES[kind]),
        path(one + "add/", picking.add_patients, of_kind, name=f"add-to-{kind}"),
        path(one + "patients/<uuid:patient_id>/remove/", batches.remove, of_kind, name=f"remove-from-{kind}"),
        *(
            path(f"{one}{action}/", batches.change, of_kind | {"action": action}, name=f"{action}-{kind}")
            for action in batches.CHANGES
        ),
    ]


urlpatterns = [
    *_shared("table", "registry/"),
    path("registry/new/", picking.new_table, name="new-table"),
    path("registry/candidates/", picking.candidates, name="candidates"),
    path("registry/questions/", picking.questions, name="table-questions"),
    path(_table, tables.table, name="table"),
    path(_table + "export/", tables.export, name="export-table"),
    path(_row, rows.row, name="table-row"),
    path(_row + "sign-off/", rows.act, {"action": "sign_off"}, name="sign-off"),
    path(_row + "withdraw/", rows.act, {"action": "withdraw_sign_off"}, name="withdraw-sign-off"),
    path(_row + "restore/", rows.act, {"action": "restore_sign_off"}, name="restore-sign-off"),
    path(_row + "review/", rows.act, {"action": "review"}, name="review-row"),
    path(_row + "flag/", rows.act, {"action": "flag"}, name="flag-cell"),
    path(_row + "ask/", rows.act, {"action": "ask"}, name="ask-row"),
    path(_row + "settle/", rows.act, {"action": "verify"}, name="settle-cell"),
    path(_column, columns.column, name="column"),
    path(_column + "filter/", columns.add_filter, name="filter-column"),
    path(_column + "draw/", columns.draw, name="draw-cells"),
    path(_table + "own/new/", own_questions.edit, name="new-column"),
    path(_own, own_questions.edit, name="edit-column"),
    path(_own + "remove/", own_questions.remove, name="remove-column"),
    path(_own + "save/", own_questions.save_to_set, name="save-column"),
    *_shared("screen", "screening/"),
    path("screening/new/", criteria.new_screen, name="new-screen"),
    path(_screen, screens.screen, name="screen"),
    path(_screen + "criteria/", criteria.edit, name="screen-criteria"),
    path(_screen + "seen/", screens.mark_seen, name="screen-seen"),
    path(_screen + "export/", screens.export, name="export-screen"),
    path(_candidate, candidates.candidate, name="screen-row"),
    path(_candidate + "settle/", candidates.act, {"action": "verify"}, name="settle-criterion"),
    path(_candidate + "decide/", candidates.act, {"action": "decide_candidate"}, name="decide-candidate"),
    path(_candidate + "ask/", candidates.act, {"action": "resume_screen"}, name="screen-again"),
    *_shared("clinic", "clinics/"),
    path("clinics/new/", picking.new_clinic, name="new-clinic"),
    path("clinics/<uuid:batch_id>/", clinics.clinic, name="clinic"),
    path("clinics/<uuid:batch_id>/sheets/", clinics.sheets, name="clinic-sheets"),
]
