"""Figures through the real web server and worker."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.urls import reverse

from benchmarks.speed import home
from patients import synthetic
from patients.access import accounts
from patients.audit import SYSTEM
from patients.models import DEFAULT_UNIT, Patient
from qa.answers.models import Answer, Job
from qa.answers.queue import jobs, worker_names
from qa.catalog.questions import DEFAULT_SET
from qa.pipeline import submission

# Small, so that the kept records fill it early, and what follows shows whether anything else grows.
KEEP_MB = 256
PATIENCE_SECONDS = 1800
# Resolves, on the page's own clock, at the first frame that shows a new answer after the click.
_WATCH = """() => {
  const answers = () => document.querySelectorAll("#cards .card .value").length, before = answers();
  let clicked;
  document.addEventListener("click", () => { clicked = performance.now(); }, { capture: true, once: true });
  window.shown = new Promise((resolve) => new MutationObserver((_, observer) => {
    if (answers() > before) {
      observer.disconnect();
      requestAnimationFrame(() => resolve((performance.now() - clicked) / 1000));
    }
  }).observe(document.getElementById("cards"), { childList: true, subtree: true }));
}"""


def system_chromium() -> str | None:
    names = (os.environ.get("CCQA_TEST_BROWSER", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def clicks(keys: list[str]) -> dict[str, Any]:
    """Opens the chart, and asks standard questions one after another. The first meets the reading."""
    from playwright.sync_api import sync_playwright

    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"  # Playwright runs an event loop in this thread
    password = accounts.add_user(SYSTEM, "clinician", ["clinician"], [DEFAULT_UNIT])
    patient = Patient.objects.get(identifier=home.PATIENT)
    rows = []
    # With no reading ahead, the engine's time for the first question lies wholly after the click.
    with _serving(CCQA_READ_AHEAD="false") as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=system_chromium())
        page = browser.new_page(viewport={"width": 1360, "height": 820}, locale="en-GB")
        page.goto(address)
        page.get_by_label("Username").fill("clinician")
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(lambda url: reverse("sign-in") not in url)
        page.goto(address + reverse("chart", args=[patient.public_id]))
        for number, key in enumerate(keys):
            page.locator("#browse").click()
            page.wait_for_timeout(300 + 37 * number % 200)  # so as not to fall in step with any poll
            page.evaluate(_WATCH)
            page.locator(f"#suggest-{DEFAULT_SET}-{key}").click()
            seconds = page.evaluate(
                "(ms) => Promise.race([window.shown, new Promise((_, fail) => setTimeout(fail, ms, 'No answer.'))])",
                PATIENCE_SECONDS * 1000,
            )
            timings = _answer_to(Job.objects.filter(key=key, asked_by__username="clinician").latest("pk")).timings
            engine = timings["read_seconds"] + timings["answer_seconds"]
            rows.append({"key": key, "seconds": seconds, "engine": engine, "beyond": seconds - engine})
        browser.close()
    return {"clicks": rows}


def memory(count: int, progress: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
    """The worker's resident memory after each of `count` patients, asked one question as a clinician would."""
    patients = [each for each in synthetic.generate(2 * count, seed=1, language="en") if each.case != home.LONG_CASE]
    home.add_records(synthetic.export_csv(patients[:count]))
    found: dict[str, Any] = {"keep_mb": KEEP_MB, "megabytes": [], "record_tokens": []}
    with _serving(CCQA_KEEP_MB=str(KEEP_MB)):
        for each in patients[:count]:
            (job,) = submission.ask_standard(SYSTEM, Patient.objects.get(identifier=each.identifier).public_id, ["CQ3"])
            found["record_tokens"].append(_answer_to(job).record_tokens)
            found["megabytes"].append(_resident_megabytes(str(worker_names.local_pid(job.worker))))
            progress(found)
    return found


def _answer_to(job: Job) -> Answer:
    _until(lambda: not Job.objects.filter(pk=job.pk, status__in=Job.PENDING).exists())
    job.refresh_from_db()
    if job.status != Job.Status.DONE:
        raise RuntimeError(f"The question failed: {job.failure}")
    return job.answer


def _resident_megabytes(pid: str) -> float:
    listing = subprocess.run(["ps", "-o", "rss=", "-p", pid], capture_output=True, text=True, check=True)
    return round(int(listing.stdout) / 1024, 1)


def _until(condition: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("The server or its worker did not answer.")
        time.sleep(0.1)
    return result


@contextmanager
def _serving(**environment: str) -> Iterator[str]:
    command = [sys.executable, "-m", "ccqa_site", "serve", "--port", "0"]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, env=os.environ | environment, stdout=log, stderr=log) as server,
    ):

        def address() -> re.Match[str] | None:
            said = Path(log.name).read_text()
            if server.poll() is not None:
                raise RuntimeError(f"The server stopped: {said[-300:]}")
            return re.search(r"running at (\S+)/", said)

        try:
            _until(lambda: address() and any(each.engine for each in jobs.live_workers()))
            yield _until(address)[1]
        finally:
            server.send_signal(signal.SIGINT)
