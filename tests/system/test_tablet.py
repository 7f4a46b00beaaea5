"""Every kind of page that a role can reach by links, in Finnish, on an upright tablet."""

import shutil
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.test import Client
from django.urls import resolve, reverse

from patients.audit import Actor
from qa.answers.models import Job
from qa.cohorts import database, inquiry_queue
from qa.evaluation import adjudication, calibration
from qa.pipeline import submission
from qa.review import claims, flags, projects, review_queue
from qa.review.verifications import Decision
from tests import factories, omop
from tests.factories import ensure_summary
from tests.registry.helpers import run_table
from tests.system import accessibility
from tests.system.browsers import launched_browser

ROLES = ("clinician", "reviewer", "annotator", "curator", "analyst", "privacy_officer", "administrator")
MAIN_PAGES = {
    "sign-in", "patients", "search", "chart", "summary", "import", "table", "review", "case", "notices", "judgement",
    "task", "project", "runs", "run", "compare-runs", "calibrator", "question-set", "cohorts", "inquiry", "status",
}  # fmt: skip
UPLOAD = {"name": "poiminta.csv", "mimeType": "text/csv", "buffer": b"potilasnumero;teksti\nP1;Kontrolli.\n;Soitto.\n"}
# A wide table may scroll within its panel. Nothing else may.
SIDEWAYS = """() => [...document.querySelectorAll("html, body, main, main *")]
    .filter((each) => each.scrollWidth > each.clientWidth + 1 && !each.matches("input, textarea, select, pre, .unseen"))
    .filter((each) => each.matches("html, body") || ["auto", "scroll"].includes(getComputedStyle(each).overflowX))
    .filter((each) => !each.querySelector(":scope > table"))
    .map((each) => each.cloneNode().outerHTML)"""


@pytest.fixture
def people(transactional_db):
    return {role: Actor(factories.user(role)) for role in ROLES}


@pytest.fixture
def addresses(people, study):
    """Fills the site, and gives by role further pages to start from."""
    clinician, reviewer, curator = people["clinician"], people["reviewer"], people["curator"]
    fitted, measured = study.patients("A", 12), study.patients("B", 3, text="A misleading report on the {} breast.")
    calibration.calibrate_run(curator, study.run(fitted).pk)
    first, second = study.run(measured), study.run(measured)
    adjudication.adjudicate_run(curator, second.pk)

    patient = factories.patient("0-1", name="Aino Esimerkki", birth_date="1960-05-06")
    factories.patient("0-1", "Sädehoito vasempaan rintaan alkoi.", "2021-09-01", name="Aino Esimerkki")
    side, grade = submission.ask_standard(clinician, patient.public_id, ["CQ3", "CQ7"], "fi")
    ensure_summary(clinician, patient.public_id, Job.Priority.SUMMARY)
    run_table(clinician, [patient])
    for job in (grade, side):
        flags.flag_answer(clinician, patient.public_id, job.public_id, "Lausunnossa lukee toisin.")
    corrected = claims.claim_first(reviewer, review_queue.queue_for(reviewer))
    review_queue.decide(reviewer, corrected.public_id, Decision("Bilateral", "significant"))
    annotators = [people["annotator"].user, factories.user("annotator2", "annotator")]
    projects.create_project(curator, projects.ProjectPlan("Puolet", fitted[:2], annotators, keys=["CQ3", "CQ7"]))

    shutil.copy(omop.database("duckdb").location, database.duckdb_file())
    query = "SELECT year_of_birth > 1960 AS young, count(*) AS patients FROM person GROUP BY 1"
    signed_in(people["analyst"]).post(reverse("cohort-sql"), {"sql": query})
    inquiry_queue.work_once()

    case = claims.claim_first(reviewer, review_queue.queue_for(reviewer))
    judgement = claims.claim_first(reviewer, adjudication.queue_for(reviewer))
    yield {
        "clinician": [reverse("chart", args=[patient.public_id])],
        "reviewer": [reverse("case", args=[case.public_id]), reverse("judgement", args=[judgement.public_id])],
        "curator": [f"{reverse('compare-runs')}?run={first.pk}&run={second.pk}"],
    }
    database.duckdb_file().unlink()


def signed_in(actor):
    client = Client()
    client.force_login(actor.user)
    return client


def route_of(address):
    return resolve(urlsplit(address).path).url_name


def walk(page, waiting, seen):
    """Opens one page of each route that has not been seen, and stops at each."""
    while waiting:
        address = waiting.pop(0)
        route = route_of(address)
        if "export" in route or address.endswith(".json") or (route in seen and route != "home"):
            continue
        assert page.goto(address).status == 200, address
        if route_of(page.url) not in seen:
            yield route_of(page.url)
        seen |= {route, route_of(page.url)}
        links = page.eval_on_selector_all("a[href]:not([download])", "(links) => links.map((link) => link.href)")
        waiting += [link for link in links if route_of(link) != "home"]


@pytest.mark.browser
def test_every_page_is_accessible_and_fits_in_finnish(live_server, people, addresses):
    cookies = {"": []} | {
        role: [{"name": settings.SESSION_COOKIE_NAME, "value": signed_in(actor).session.session_key}]
        for role, actor in people.items()
    }
    seen, faults = set(), []
    with launched_browser() as browser:
        context = browser.new_context(viewport={"width": 768, "height": 1024}, locale="fi-FI", has_touch=True)
        context.set_default_timeout(120_000)
        page = context.new_page()
        # A decimal comma in an SVG attribute is an error on the console.
        page.on("console", lambda message: message.type == "error" and faults.append((page.url, message.text)))
        page.on("pageerror", lambda error: faults.append((page.url, error)))
        for role, own in cookies.items():
            context.add_cookies([cookie | {"url": live_server.url} for cookie in own])
            for route in walk(page, [live_server.url + path for path in ["/", *addresses.get(role, [])]], seen):
                if route == "import":
                    page.set_input_files("[type=file]", UPLOAD)
                    page.get_by_text("rivi 3: Sarakkeen potilasnumero tunniste on tyhjä.").wait_for()
                assert page.get_attribute("html", "lang") == "fi"
                faults += [(route, fault) for fault in accessibility.serious_findings(page) + page.evaluate(SIDEWAYS)]
    assert faults == []
    assert MAIN_PAGES - seen == set()
