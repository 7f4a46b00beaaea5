"""One clinician's day on a real installation with no network, errors included, and all the traces that it leaves."""

import json
import sqlite3
import subprocess
from base64 import b64decode
from contextlib import closing, contextmanager
from pathlib import Path

from playwright.sync_api import expect

from tests.system.installation import CCQA, Installation

IN_NOTE, IN_QUESTION, IDENTIFIER, NAME = MARKERS = ("zebrafinch", "quokka", "MRN-70413-X", "Wombatsson")
NOTES = f"""patient_id,name,date,text
{IDENTIFIER},Tess {NAME},2021-03-04,"Invasive ductal carcinoma of the left breast, 18 mm. She keeps a {IN_NOTE}."
{IDENTIFIER},Tess {NAME},{IN_NOTE},"A row with no date, about the {IN_NOTE}."
"""
QUESTION = f"Does she keep a {IN_QUESTION}?"


class WorkingDay:
    def __init__(self, folder):
        self.site, self.worker_log, self.refused = Installation(folder), folder / "worker.log", folder / "refused.log"
        self.addresses, self.titles, self.error_pages, self.messages = [], [], [], []
        self.refused.touch()
        library = folder / "closed_network.so"
        source = Path(__file__).with_name("closed_network.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
        # A proxy on loopback would be a way out, and an offline switch would hide an attempt.
        kept = {k: v for k, v in self.site.environment.items() if not k.lower().endswith(("_proxy", "_offline"))}
        self.site.environment = kept | {
            "LD_PRELOAD": str(library),
            "REFUSED_LOG": str(self.refused),
            "CCQA_LOG_FORMAT": "json",
            "CCQA_LOG_REQUESTS": "true",
        }

    @property
    def logs(self):
        return self.site.log.read_text() + self.worker_log.read_text()

    def query(self, sql):
        with closing(sqlite3.connect(self.site.folder / "home" / "ccqa.sqlite3", timeout=60)) as database, database:
            return database.execute(sql).fetchall()

    def spend(self, page, model_file):
        self.site.json("init")
        self.site.json("models", "add", model_file, "--recipe", "opened")
        password = self.site.json("users", "add", "ann", "--role", "clinician")["password"]
        self.site.start("serve", "--no-worker")
        page.context.on("request", lambda request: self.addresses.append(request.url))

        page.goto(f"{self.site.url}/import/")
        page.get_by_label("Username").fill("ann")
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_label("Files").set_input_files({"name": f"{NAME}.csv", "mimeType": "", "buffer": NOTES.encode()})
        page.get_by_role("button", name="Import").click()
        page.wait_for_url("**/import/*-*/")
        assert self.site.run("imports", "work").returncode == 0
        self._search(page, "search", IN_NOTE, "mark")
        self._search(page, "patients", IDENTIFIER, "tbody a")
        page.locator("#results tbody a").click()
        page.wait_for_url("**/patients/*-*/")
        self.titles.append(page.title())

        self._ask(page)
        page.locator(".card .waiting").wait_for()
        self._read_the_queue()
        with self._worker():
            page.locator(".card .provenance").wait_for()
            self.answer = page.locator(".card").inner_text()
            self._meet_errors(page)

    def _search(self, page, where, words, found):
        page.goto(f"{self.site.url}/{where}/")
        page.locator("main input[type=search]").fill(words)
        with page.expect_response(lambda response: response.url.endswith(f"/{where}/")):
            page.keyboard.press("Enter")
        page.locator(f"#results {found}").first.wait_for()
        self.titles.append(page.title())

    def _ask(self, page, question=QUESTION):
        page.get_by_label("Ask about this patient").fill(question)
        with page.expect_response("**/ask/") as asked:
            page.keyboard.press("Enter")
        return asked.value

    def _read_the_queue(self):
        for file in (self.site.folder / "home" / "queue").glob("*.msg"):
            self.messages.append(file.read_text() + b64decode(json.loads(file.read_text())["body"]).decode())

    def _meet_errors(self, page):
        with self._failing("answers_job"):
            self.error_pages.append(self._text_of(self._ask(page, f"Why a {IN_QUESTION}?")))
        with self._failing("patients_auditevent"):
            self.error_pages.append(self._text_of(page.request.get(page.url)))
        for unusual in (
            page.request.post(f"{page.url}ask/", form={"text": QUESTION}),  # with no token against forgery
            page.request.get(f"{self.site.url}/patients/{IDENTIFIER}/?text={IN_QUESTION}"),
            page.request.get(page.url, headers={"Host": "misspelt"}),
        ):
            self.error_pages.append(self._text_of(unusual))
        with self._failing("answers_answer"):
            self._ask(page, f"Which {IN_QUESTION} is it?")
            expect(page.locator(".card").first).to_contain_text("Failed: no answer")

    def _text_of(self, response):
        return response.status, f"{response.headers} {response.text()}"

    @contextmanager
    def _failing(self, table):
        """The error quotes the patient's data, as a database's complaint about a row does."""
        complaint = " ".join(MARKERS)
        self.query(f"CREATE TRIGGER failing BEFORE INSERT ON {table} BEGIN SELECT RAISE(ABORT, '{complaint}'); END")
        yield
        self.query("DROP TRIGGER failing")

    @contextmanager
    def _worker(self):
        with self.worker_log.open("w") as log:
            command, pipes = [CCQA, "worker", "--stop-with-input"], {"stdout": log, "stderr": log}
            worker = subprocess.Popen(
                command, env=self.site.environment, stdin=subprocess.PIPE, process_group=0, **pipes
            )
            try:
                yield
            finally:
                worker.communicate(timeout=60)
