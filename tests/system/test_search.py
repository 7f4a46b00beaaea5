"""Searching in Chromium, through the real web server."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

MARKER = "zebrafinch"


@pytest.fixture(scope="module")
def password(site):
    rows = [f"S-{n},Patient {n},2020-01-{n:02},Oikea rinta on siisti." for n in range(1, 25)]
    rows.append(f"S-99,Aino Äijälä,2023-02-01,Kyhmy vasemmassa rinnassa. <script>alert(1)</script> {MARKER}")
    (site.folder / "notes.csv").write_text("\n".join(["patient_id,name,date,text", *rows]), encoding="utf-8")
    site.json("init")
    site.json("import_records", "notes.csv")
    user = site.json("users", "add", "clinician", "--role", "clinician")
    site.start("serve", "--no-worker")
    return user["password"]


def serious_findings(page):
    violations = Axe().run(page).response["violations"]
    return [each["id"] for each in violations if each["impact"] in ("serious", "critical")]


def test_a_clinician_searches_turns_the_page_and_opens_a_hit(site, password, page):
    urls = []
    page.context.on("request", lambda request: urls.append(request.url))
    page.goto(f"{site.url}/search/")
    page.get_by_label("Username").fill("clinician")
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    box = page.get_by_label("Search the records")

    def search(text):
        box.fill(text)
        box.press("Enter")

    search("ri*")
    expect(page.locator("#results").get_by_role("alert")).to_contain_text("at least 3 letters")

    search("rinta")
    expect(page.locator(".totals")).to_contain_text("25 patients, 25 entries")
    expect(page.locator(".found").first).to_contain_text("Aino Äijälä")
    expect(page.locator(".found").first).to_contain_text("<script>alert(1)</script>")
    expect(page.locator("mark").first).to_have_text("rinnassa")
    assert serious_findings(page) == []

    box.fill("half-typed")
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".found")).to_have_count(5)
    expect(page.locator(".totals")).to_be_focused()

    search(f"vasen {MARKER}")
    expect(page.locator("mark")).to_have_text(["vasemmassa", MARKER])
    with page.context.expect_page() as opened:
        page.locator(".hit").click()
    expect(opened.value.locator("#record mark")).to_have_text(["vasemmassa", MARKER])
    assert opened.value.reload().request.method == "GET"
    expect(opened.value.locator("#record mark")).to_have_text(["vasemmassa", MARKER])

    search("maksa")
    expect(page.locator(".empty")).to_contain_text("No entry in your care units matches “maksa”")
    assert MARKER not in " ".join(urls) + site.log.read_text()


def test_back_returns_to_a_search_until_signing_out(site, password, page):
    urls = []
    page.context.on("request", lambda request: urls.append(request.url))

    def sign_in():
        page.get_by_label("Username").fill("clinician")
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()

    page.goto(f"{site.url}/search/")
    sign_in()
    page.get_by_label("Search the records").fill(MARKER)
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text(MARKER)
    page.goto(f"{site.url}/patients/")
    page.get_by_label("Search patients").fill("aijala aino")
    expect(page.locator("#results tbody tr")).to_have_count(1)
    kept = page.url
    page.get_by_role("link", name="Aino Äijälä").click()
    expect(page.locator("#record")).to_be_visible()

    page.go_back()
    expect(page.get_by_label("Search patients")).to_have_value("aijala aino")
    expect(page.locator("#results tbody tr")).to_have_count(1)
    page.go_back()
    expect(page.get_by_label("Search the records")).to_have_value(MARKER)
    expect(page.locator("mark")).to_have_text(MARKER)

    page.get_by_role("button", name="Sign out").click()
    page.goto(kept)
    sign_in()
    expect(page.locator("#results tbody tr")).to_have_count(25)
    expect(page.get_by_label("Search patients")).to_have_value("")
    stored = page.evaluate("JSON.stringify([localStorage, sessionStorage, history.state, document.cookie])")
    assert not re.search(f"aijala|{MARKER}", " ".join([*urls, stored, site.log.read_text()]))
