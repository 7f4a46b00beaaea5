"""Walks every route, by GET and by POST, as each role, as outsiders and as someone not signed in."""

import copy
import re

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from patients.audit import Basis
from tests.api.helpers import Caller, upload
from tests.auditing import new_rows
from tests.routes import world
from tests.routes.people import NOBODY, SIGNED_IN
from tests.routes.table import API, PAGES

pytestmark = pytest.mark.slow

_OF_THE_ERASED = ("privacy-erased", "privacy-readmit")


def routes(patterns=None, namespace=""):
    """Each route's name, with the names of its URL's arguments."""
    for each in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, f"{each.namespace}:" if each.namespace else namespace)
        else:
            yield f"{namespace}{each.name or each.pattern}", list(each.pattern.regex.groupindex)


def test_the_table_has_every_route_and_no_other():
    known = {name.removeprefix("POST ") for name in PAGES | API}
    assert {name for name, _ in routes()} == known, "Say who is let in, in tests/routes/table.py."


@pytest.mark.parametrize("table", [PAGES, API], ids=["pages", "api"])
def test_who_is_let_in_and_what_is_logged(db, study, model, settings, table):
    settings.CCQA_IDLE_SECONDS = 3600  # the walk may be slow
    actors = world.make_users()
    arguments = world.make_arguments(actors, study, model)
    clients = {person: _client(actors[person.name], table) for person in SIGNED_IN} | {NOBODY: Client()}
    faults, walked = [], set()
    for name, wanted in routes():
        for method in _methods(name) if name in table else ():
            rule = table.get(f"{method} {name}", table[name])
            values = {each: arguments[rule.arguments.get(each, each)] for each in wanted}
            address = f"{reverse(name, kwargs=values)}?{rule.query}"
            for person, client in clients.items():
                if person.name == "researcher" and rule.only is None:
                    continue  # elsewhere two roles do what each does alone
                response, text, rows = _visit(client, method, address, rule, as_json=table is API)
                if response.status_code == 405:
                    break
                walked.add(name)
                found = [
                    *_faults_of_entry(person, rule, response, rows, name, values.get("patient_id")),
                    *_faults_of_showing(person, text, rows, arguments["patient_id"]),
                ]
                faults += [f"{method} {name} as {person.name or 'nobody'}: {fault}" for fault in found]
    assert not faults, "\n".join(faults)
    assert walked == {name.removeprefix("POST ") for name in table}


def _client(actor, table):
    if table is API:
        return Caller(actor).with_every_scope().client
    client = Client()
    client.force_login(actor.user)
    return client


def _methods(name):
    """In the API, one path has a name for each of its methods."""
    if name in API and not API[name].public:
        return ["GET" if re.match("api:(get|list)_", name) else "POST"]
    return ["GET", "POST"]


def _visit(client, method, address, rule, as_json):
    """Leaves the database and the client as they were."""
    cookies, client.raise_request_exception = copy.deepcopy(client.cookies), False
    with transaction.atomic():
        with new_rows() as rows:
            if method == "GET":
                response = client.get(address)
            elif rule.file:
                response = client.post(address, {rule.file: upload([{"patient_id": "P9", "text": "A note."}])})
            else:
                response = client.post(address, rule.data, **{"content_type": "application/json"} if as_json else {})
            text = response.getvalue().decode(errors="replace")
        transaction.set_rollback(True)
    client.cookies = cookies
    return response, text, rows


def _faults_of_entry(person, rule, response, rows, name, patient_id):
    status = response.status_code
    refused = status in (401, 403, 404) or response.get("Location", "").startswith("/sign-in/?next=")
    refusals = [row for row in rows if not row.allowed and row.username == person.name]
    refused = refused or bool(refusals)  # a page may refuse with a message
    if rule.always or status >= 500:
        if status != rule.always:
            yield f"status {status} {response.exc_info[1]!r}" if response.exc_info else f"status {status}"
    elif refused == rule.lets_in(person):
        yield f"refused with {status}" if refused else f"let in with {status}"
    elif refused and name != "home" and not refusals:
        yield "the refusal is not logged"
    elif refused and patient_id and name not in _OF_THE_ERASED and patient_id not in {r.patient_id for r in refusals}:
        yield "the refusal is not in the patient's log"


def _faults_of_showing(person, text, rows, patient_id):
    """Whatever the table says, the patient is shown only for a true reason, which is logged."""
    true_bases = {
        Basis.CARE_UNIT: person.unit == world.HERE and person.roles & {"clinician", "curator", "reviewer"},
        Basis.TASK: person.name == "annotator",
        Basis.EMERGENCY: person.has_emergency_access,
        Basis.OVERSIGHT: "privacy_officer" in person.roles,
    }
    logged = {row.basis for row in rows if row.allowed and row.patient_id == patient_id}
    if untrue := [basis for basis in logged if not true_bases.get(basis)]:
        yield f"logged with the basis {untrue}"
    text = text.replace(f'value="{world.IDENTIFIER}"', "")  # a form may hand back what it was given
    if not logged and any(mark in text for mark in world.MARKS):
        yield "the patient is shown, and that is not logged"
