from django.urls import URLPattern, path

from qa.registry.views import batches, clinics, picking, rows, tables

_table = "registry/<uuid:batch_id>/"
_row = _table + "patients/<uuid:patient_id>/"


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
    *_shared("clinic", "clinics/"),
    path("clinics/new/", picking.new_clinic, name="new-clinic"),
    path("clinics/<uuid:batch_id>/", clinics.clinic, name="clinic"),
    path("clinics/<uuid:batch_id>/sheets/", clinics.sheets, name="clinic-sheets"),
]
