"""What must hold on every page. Each route is fetched once, by someone whom it lets in."""

import json
import re
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from bs4 import BeautifulSoup
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import resolve, reverse

from tests.routes import world
from tests.routes.people import SIGNED_IN
from tests.routes.table import PAGES
from tests.routes.test_walk import routes

pytestmark = [pytest.mark.slow, pytest.mark.django_db]

_WRITE = re.compile(r'(?:INSERT (?:OR \w+ )?INTO|UPDATE|DELETE FROM) "?(\w+)')
_ODD_VALUES = ("a\0b", "-1", "9" * 5000, "'\"{0}%s[(\\")
# What reading leaves behind: the log, who was shown what, a used link, counters, and results kept for the next reader.
_TRACES = {"patients_auditevent", "facts_shownanswer", "api_launch", "operations_tally", "answers_setversion"}
_TRACES |= {"evaluation_computation", "evaluation_gradeditem", "chart_visit"}
_visits = []


@pytest.fixture
def visits(study, model, settings):
    """The walk is slow, so the tests share it."""
    settings.CCQA_IDLE_SECONDS = 3600
    if not _visits:
        _visits.extend(list(_walk(study, model)))
    return _visits


def _walk(study, model):
    actors, tried = world.make_users(), set()
    arguments = world.make_arguments(actors, study, model)
    for name, wanted in routes():
        if rule := PAGES.get(name):
            address = reverse(name, kwargs={each: arguments[rule.arguments.get(each, each)] for each in wanted})
            user = actors[next(person for person in SIGNED_IN if rule.lets_in(person)).name].user
            with transaction.atomic():
                visit = _visit(name, address, rule, user)
                visit.odd_replies = list(_send_odd_values(visit, tried))
                transaction.set_rollback(True)
            yield visit


def _send_odd_values(visit, tried):
    """Gives each value to every field that a person can type in or choose from, in each form not yet tried."""
    visit.client.raise_request_exception = False
    for form in visit.page.select("main form"):
        method = "post" if form.has_attr("hx-post") else form.get("method", "get")
        address = form.get("hx-post") or form.get("action") or visit.response.request["PATH_INFO"]
        fields, route = form.select("[name]"), resolve(urlsplit(address).path).view_name
        typed = tuple(each["name"] for each in fields if each.name != "button" and each.get("type") != "hidden")
        if not typed or (route, typed) in tried:
            continue
        tried.add((route, typed))
        given = {each["name"]: each.get("value", "") for each in reversed(fields)}
        for value in _ODD_VALUES:
            with transaction.atomic():
                reply = getattr(visit.client, method)(address, given | dict.fromkeys(typed, value))
                transaction.set_rollback(True)
            yield route, value[:9], reply.status_code


def _visit(name, address, rule, user):
    client, strict = Client(), Client(enforce_csrf_checks=True)
    client.force_login(user)
    strict.cookies = client.cookies
    with CaptureQueriesContext(connection) as queries:
        response = client.get(f"{address}?{rule.query}")
        body = response.getvalue()
    return SimpleNamespace(
        name=name,
        client=client,
        response=response,
        body=body,
        page=BeautifulSoup(body if response.get("Content-Type", "").startswith("text/html") else "", "lxml"),
        written={found[1] for each in queries if (found := _WRITE.match(each["sql"]))},
        tokenless=strict.post(address, rule.data),
    )


def test_no_page_takes_a_post_without_the_forms_token(visits):
    taken = {each.name for each in visits if "The page has expired" not in each.tokenless.text}
    # The probes take no POST, and the launching form must come from a listed origin.
    assert taken == {"healthz", "readyz", "metrics", "launch-by-form"}
    assert {each.tokenless.status_code for each in visits} == {403, 405}


def test_fetching_a_page_decides_and_changes_nothing(visits):
    assert {each.name: each.written - _TRACES for each in visits if each.written - _TRACES} == {}


def test_a_responses_type_is_that_of_its_content(visits):
    starts = {"image/jpeg": b"\xff\xd8", "application/zip": b"PK", "application/octet-stream": b""}
    kinds = set()
    for each in visits:
        kind = each.response.get("Content-Type", "") if each.body else "text/plain; charset=utf-8"
        kinds.add(kind.partition(";")[0])
        if kind.startswith("application/json"):
            json.loads(each.body)
        elif kind.startswith("text/"):
            assert kind.endswith("; charset=utf-8"), each.name
            assert each.body.decode().lstrip().startswith("<") == kind.startswith("text/html"), each.name
        else:
            assert each.body.startswith(starts[kind]), each.name
    assert kinds >= {"text/html", "text/csv", "application/json"}


def test_files_are_downloads_under_a_plain_name(visits):
    names = {each.name: each.response.get("Content-Disposition") for each in visits}
    for route in ("original-file", "export-table", "export-run", "export-set", "inquiry-export"):
        assert re.fullmatch(r'attachment; filename="[\w .-]+"', names[route]), route


def test_every_whole_page_offers_to_sign_out(visits):
    pages = [each for each in visits if each.page.select("html > head > title")]
    assert len(pages) > 50
    assert [each.name for each in pages if not each.page.select(f'header form[action="{reverse("sign-out")}"]')] == []


def test_links_and_redirects_stay_on_this_site_and_name_no_patient(visits):
    for each in visits:
        tags = each.page.select("[href], [src], [action], [formaction], [hx-get], [hx-post]")
        attributes = ("href", "src", "action", "formaction", "hx-get", "hx-post")
        for address in [each.response.get("Location", ""), *(tag.get(name, "") for tag in tags for name in attributes)]:
            assert urlsplit(address)[:2] == ("", ""), (each.name, address)
            assert not any(mark in address for mark in world.MARKS), (each.name, address)


def test_the_browser_is_told_not_to_remember_what_is_typed_of_a_patient(visits):
    """It would offer such text to the next person at the workstation."""
    remembered = {
        (each.name, field["name"])
        for each in visits
        for field in each.page.select("input[name]:not([autocomplete])")
        if field.get("type", "text") in ("text", "search") and not field.find_parent("form", autocomplete="off")
    }
    # None of these is about a patient.
    assert remembered <= {("users", "name"), ("import", "source"), ("care-unit", "name"), ("care-units", "name")}


def test_no_form_fails_on_odd_values(visits):
    replies = [reply for each in visits for reply in each.odd_replies]
    assert len(replies) > 120
    assert [reply for reply in replies if reply[-1] >= 500] == []
