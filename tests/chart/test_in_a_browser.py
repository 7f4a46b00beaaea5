"""A long record, and answers that arrive while someone is busy: in Chromium at 1024 px, with a scripted model."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from patients.audit import Actor
from qa.answers.models import Job
from qa.pipeline import submission
from qa.review.models import Task
from tests import factories
from tests.chart.long_record import OLDEST, long_patient
from tests.review.test_annotation import project_of
from tests.signin.test_in_a_browser import browser, database_beside_playwright, page, tab, url  # noqa: F401
from tests.system.accessibility import serious_findings

pytestmark = pytest.mark.slow


@pytest.fixture
def patient(transactional_db):
    return long_patient()


@pytest.fixture
def visit(tab, url, browse, clinician, patient, reader):  # noqa: F811
    reader.favours = ["Left"]
    tab.set_viewport_size({"width": 1024, "height": 768})

    def go(route, actor=clinician, to=patient):
        cookies = browse(actor).cookies
        tab.context.add_cookies([{"name": name, "value": each.value, "url": url} for name, each in cookies.items()])
        tab.goto(url + reverse(route, args=[to.public_id]))
        return tab

    return go


def note(window, number):
    return window.locator(".entry", has_text=f"n{number}x")


def ask_the_side(window):
    window.get_by_label("Ask about this patient").fill("which side")
    window.keyboard.press("ArrowDown")
    window.keyboard.press("Enter")
    expect(window.locator(".card.pending")).to_be_visible()


def let_answers_arrive(window):
    factories.drain()
    expect(window.locator(".card.pending")).to_have_count(0)
    window.wait_for_function("() => !document.querySelector('.htmx-request, .htmx-settling')")


def test_paging_by_keyboard_and_coming_back(visit):
    window = visit("chart")
    number, older = window.locator("#page-number"), window.get_by_role("button", name="Older", exact=True)
    older.press("Enter")
    expect(note(window, 89)).to_be_in_viewport()
    expect(older).to_be_focused()
    window.keyboard.press("Alt+PageDown")
    expect(number).to_have_value("3")
    window.get_by_role("button", name="Go on to older entries").press("Enter")
    expect(number).to_have_value("4")
    expect(window.locator("#record")).to_be_focused()
    expect(older).to_be_disabled()
    number.fill("2")
    number.press("Enter")
    expect(note(window, 89)).to_be_in_viewport()
    assert serious_findings(window) == []

    with window.expect_event("load"):
        note(window, 70).get_by_role("link", name="Document").click()
    window.go_back()
    expect(number).to_have_value("2")
    expect(note(window, 70)).to_be_in_viewport()
    window.reload()
    expect(note(window, 119)).to_be_in_viewport()


def test_a_quote_a_search_and_the_timeline_reach_other_pages(visit):
    window = visit("chart")
    ask_the_side(window)
    let_answers_arrive(window)
    expect(window.locator("#record mark")).to_have_text(OLDEST)
    expect(window.locator("#record mark")).to_be_in_viewport()
    window.get_by_label("Search this record").fill("n100x")
    expect(window.locator("#record mark")).to_have_text("n100x")
    expect(window.locator("#pager")).to_be_hidden()
    window.get_by_role("button", name="Show all").click()
    expect(note(window, 119)).to_be_in_viewport()
    mark = window.locator("#timeline circle").nth(30)
    entry = window.locator(f"#entry-{mark.get_attribute('data-shows-entry')}.target")
    mark.dispatch_event("click")
    expect(entry).to_be_in_viewport()


@pytest.mark.parametrize("typed_first", [True, False])
def test_an_arriving_answer_leaves_a_search(visit, typed_first):
    window = visit("chart")
    search = window.get_by_label("Search this record")
    if typed_first:
        search.fill("n100x")
    ask_the_side(window)
    if not typed_first:
        search.fill("n100x")
    let_answers_arrive(window)
    expect(search).to_have_value("n100x")
    expect(window.locator("#record mark")).to_have_text("n100x")


def test_a_passage_that_is_on_its_way_leaves_a_search_begun_meanwhile(visit):
    window, held = visit("chart"), []
    window.route("**/quotes/0/", lambda route: held.append(route))
    ask_the_side(window)
    with window.expect_request("**/quotes/0/"):
        factories.drain()
    window.get_by_label("Search this record").press_sequentially("n100x")
    held[0].continue_()
    let_answers_arrive(window)
    expect(window.locator("#record mark")).to_have_text("n100x")


def test_an_arriving_answer_leaves_a_flag_being_typed_on_a_card_that_it_redraws(visit, clinician, patient, reader):
    factories.answered(submission.ask_free(clinician, patient.public_id, "How large is the carcinoma?"))
    factories.patient(text="A later note.", date="2024-01-01")
    window = visit("chart")
    window.get_by_role("button", name="Ask again").dblclick()
    expect(window.locator(".card.pending")).to_have_count(1)
    earlier = window.locator(".card").last
    drawn = earlier.element_handle()
    earlier.get_by_role("button", name="Flag", exact=True).click()
    window.keyboard.type("See the ")
    let_answers_arrive(window)
    assert not drawn.evaluate("card => card.isConnected")
    window.keyboard.type("addendum.")
    earlier.get_by_role("button", name="Flag for review").click()
    expect(earlier).to_contain_text("Disputed by clinician: See the addendum.")
    expect(earlier.get_by_label("What is wrong")).to_be_hidden()

    with window.expect_response("**/ask/"):
        earlier.get_by_role("button", name="Ask again").click()
    expect(window.locator(".card")).to_have_count(3)


def test_a_double_click_or_a_second_enter_asks_once(visit):
    window = visit("chart")
    box = window.get_by_label("Ask about this patient")
    box.fill("When was the operation?")
    window.get_by_role("button", name="Ask", exact=True).hover()
    for clicks in (1, 2):
        window.mouse.down(click_count=clicks)
        window.mouse.up(click_count=clicks)
        expect(box).to_have_value("")
    box.press("Enter")
    let_answers_arrive(window)
    expect(window.locator("#ask-error")).to_be_empty()
    assert Job.objects.count() == 1
    box.fill("When was the operation?")
    box.press("Enter")
    expect(window.locator(".card")).to_have_count(2)


def test_a_question_that_is_too_long_is_refused_whole_and_not_cut(visit):
    window, pasted = visit("chart"), "Was there a recurrence " * 30 + "before 2015?"
    window.keyboard.insert_text(pasted)
    window.keyboard.press("Enter")
    expect(window.locator("#ask-error")).to_contain_text("at most 600 characters")
    expect(window.get_by_label("Ask about this patient")).to_have_value(pasted)


def test_a_card_that_is_sent_twice_stands_once(visit, clinician, patient):
    job = submission.ask_free(clinician, patient.public_id, "When was the operation?")
    submission.cancel_question(clinician, patient.public_id, job.public_id)
    window = visit("chart")
    for _ in range(2):
        with window.expect_response("**/ask/"):
            window.get_by_role("button", name="Ask again").press("Enter")
    let_answers_arrive(window)
    assert (window.locator(".card").count(), Job.objects.count()) == (2, 2)


@pytest.mark.parametrize("editing", [True, False])
def test_the_end_of_a_search_for_tumours_leaves_what_is_typed(visit, editing):
    window = visit("tumours")
    expect(window.locator("#search .waiting")).to_be_visible()
    search, day = window.get_by_label("Search this record"), window.locator("[name=diagnosed]").last
    search.fill("n100x")
    if editing:
        window.get_by_text("Add a tumour").click()
        day.fill("2019")
    factories.drain()
    if editing:
        expect(window.get_by_text("The search for tumours has ended.")).to_be_visible()
        expect(day).to_have_value("2019")
        window.get_by_role("button", name="Show what it found").click()
    expect(window.locator("#tumour-1")).to_be_visible()
    expect(search).to_have_value("n100x")


def test_a_summary_that_fills_leaves_a_search_and_the_text_that_is_open(visit):
    window = visit("summary", to=factories.patient("P2"))
    window.evaluate("Object.defineProperty(navigator, 'clipboard', { value: undefined })")
    expect(window.locator("#summary .waiting")).to_contain_text("Looking for tumours")
    factories.drain()
    expect(window.locator("#summary .waiting")).to_contain_text("0 of 27 answered")
    expect(window.locator("#sets [aria-current]")).to_have_text("Breast cancer")
    window.get_by_role("button", name="Copy as text").click()
    expect(window.locator("#summary-text")).to_be_visible()
    window.get_by_label("Search this record").fill("penicillin")
    factories.drain()
    expect(window.locator("#summary .waiting")).to_have_count(0)
    expect(window.locator("#summary-text")).to_be_visible()
    expect(window.get_by_label("Search this record")).to_be_focused()


def test_an_annotator_marks_a_passage_on_another_page_and_finds_it_again(visit, patient):
    ann, bea = (Actor(factories.user(name, "annotator", "Elsewhere")) for name in ("ann", "bea"))
    project_of([ann, bea], [patient], keys=("CQ3", "CQ5"))
    task = Task.objects.get(annotator=ann.user, item__key="CQ3")
    window = visit("task", ann, task)
    marked, number, find = (window.locator(each) for each in ("[data-row=CQ3] .quote", "#page-number", "#find"))
    window.keyboard.type("11")
    window.get_by_label("Left").focus()
    window.keyboard.press("/")
    window.keyboard.type("zebrafinch")
    expect(window.get_by_text("No sentence of the record has this.")).to_be_visible()
    find.fill("n90x")
    find.press("Enter")
    expect(marked).to_have_text("Visit n90x.")
    window.locator("[data-passage]").last.click()
    window.keyboard.press("Alt+ArrowDown")
    expect(marked).to_have_text("Visit n89x.")
    find.fill("carcinoma")
    expect(window.locator(".is-found")).to_be_in_viewport()
    find.press("Enter")
    expect(marked).to_have_text(OLDEST)
    find.press("Escape")
    window.keyboard.press("Alt+PageUp")
    expect(number).to_have_value("3")
    expect(marked).to_have_text(OLDEST)
    assert serious_findings(window) == []
    # Not any navigation: the record's pane notes its place in the history, which Playwright counts as one.
    with window.expect_event("load"):
        window.keyboard.press("Control+Enter")
    task.refresh_from_db()
    assert (task.value, task.quote["text"]) == ("Left", OLDEST)
    window.get_by_role("link", name="Mend the last one").click()
    expect(window.locator(".is-marked")).to_be_in_viewport()
