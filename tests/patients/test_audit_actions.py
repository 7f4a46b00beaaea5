import ast
import re

from django.urls import reverse

from patients import audit
from patients.audit import Actor
from patients.audit.actions import NAMES
from patients.audit.logs import ACCESS_CHANGES
from qa.registry.models import Batch
from qa.review.tumour_decisions import Action
from tests import factories
from tests.registry.helpers import csv_rows
from tests.site.catalogs import python_nodes


def written_actions():
    """The codes that stand in the source as an argument named `action`."""
    nodes, places = list(python_nodes()), {}
    for function in (node for node in nodes if isinstance(node, ast.FunctionDef)):
        names = [each.arg for each in function.args.args if each.arg not in ("self", "cls")]
        if "action" in names:
            places.setdefault(function.name, set()).add(names.index("action"))
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        name = getattr(call.func, "attr", getattr(call.func, "id", ""))
        given = [call.args[place] for place in places.get(name, ()) if place < len(call.args)]
        given += [each.value for each in call.keywords if each.arg == "action" and name in places]
        for value in (part for each in given for part in _branches(each)):
            if isinstance(value, ast.Constant) and re.fullmatch(r"[a-z_]+", str(value.value)):
                yield value.value


def _branches(value):
    return [*_branches(value.body), *_branches(value.orelse)] if isinstance(value, ast.IfExp) else [value]


def test_every_action_has_a_name():
    written = set(written_actions())
    assert {"view_row", "backup", "create_token"} <= written
    verbs = ("start", "add_to", "remove_from", "cancel", "resume", "delete", "view")
    composed = {f"{verb}_{kind}" for kind in Batch.Kind for verb in verbs} | {f"{each}_tumour" for each in Action}
    assert (written | composed | set(ACCESS_CHANGES)) - set(NAMES) == set()


def test_the_page_and_the_export_say_what_was_done_or_refused(browse, clinician, patient):
    audit.record(clinician, "view_row", patient.public_id)
    audit.record(clinician, "export_table", patient.public_id, allowed=False)
    client = browse(Actor(factories.user("officer", "privacy_officer", "Privacy")))
    url = reverse("patient-log", args=[patient.public_id])

    page = client.get(url).content.decode()
    assert "Read a row of a table" in page
    assert "<s>Exported a table</s>" in page
    assert "view_row" not in page

    rows = csv_rows(b"".join(client.get(url, {"format": "csv"}).streaming_content))
    said = {row["action"]: row["description"] for row in rows}
    assert (said["view_row"], said["export_table"]) == ("Read a row of a table", "Refused: Exported a table")
