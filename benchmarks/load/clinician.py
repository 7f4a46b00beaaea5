"""One user of the load run: opens a chart, asks and waits, and looks around between the questions."""

import re
import threading
import time
from dataclasses import dataclass, field
from random import Random

from benchmarks.stack.visitor import Visitor, is_answer

ANSWER_PATIENCE_SECONDS = 900
PAGES_BETWEEN_QUESTIONS = 3
WORDS = ("carcinoma", "lymph node", "margin", "grade", "biopsy")


@dataclass(frozen=True)
class Visit:
    patient_id: str
    identifier: str
    document_id: int
    questions: list[str]


@dataclass
class Clinician:
    visitor: Visitor
    visits: list[Visit]
    think_seconds: float
    # From the click to the answer on the page, by the job's id.
    waits: dict[str, float] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    asked_all: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self._random, self._quote = Random(self.visitor.name), ""

    def work(self, over: threading.Event) -> None:
        """Goes on browsing until everyone has their answers, so that all the users are there to the end."""
        try:
            over.wait(self._random.uniform(0, self.think_seconds))
            for visit in self.visits:
                self.visitor.request("Patient list", "/patients/")
                self.visitor.request("Find a patient", "/patients/", {"search": visit.identifier}, htmx=True)
                self.visitor.request("Chart", f"/patients/{visit.patient_id}/")
                for number, question in enumerate(visit.questions):
                    self._look_around(visit, over, PAGES_BETWEEN_QUESTIONS if number else 1)
                    self._ask(visit, question)
        finally:
            self.asked_all.set()
        while not over.is_set():
            self._look_around(self.visits[-1], over, 1)

    def _ask(self, visit: Visit, question: str) -> None:
        started = time.perf_counter()
        job_id, card = self.visitor.ask(visit.patient_id, question)
        card = self.visitor.await_card(card, ANSWER_PATIENCE_SECONDS)
        if job_id and is_answer(card):
            self.waits[job_id] = time.perf_counter() - started
        else:
            self.errors.append(f"A question got no answer: the last reply had the status {card.status}.")
        self._quote = found[1] if (found := re.search(r'hx-get="([^"]+/quotes/\d+/)"', card.text)) else ""

    def _look_around(self, visit: Visit, over: threading.Event, pages: int) -> None:
        chart = f"/patients/{visit.patient_id}/"
        for _ in range(pages):
            if over.wait(self._random.uniform(0, 2 * self.think_seconds / PAGES_BETWEEN_QUESTIONS)):
                return
            word = {"search": self._random.choice(WORDS)}
            choices = [
                ("Search all records", "/search/", word, True),
                ("Search the record", f"{chart}record/", word, True),
                ("Document", f"{chart}documents/{visit.document_id}/", None, False),
                ("Notices", "/notices/", None, False),
            ]
            page, path, form, htmx = ("Quote", self._quote, None, True) if self._quote else self._random.choice(choices)
            self._quote = ""
            self.visitor.request(page, path, form, htmx=htmx)
