"""A user as the web server sees one: the requests that the pages make, with their cookies and headers."""

import html
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import httpx

PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Reply:
    """A request that got no reply has the status 0."""

    page: str
    status: int
    seconds: float
    text: str


@dataclass(frozen=True)
class Poll:
    path: str
    seconds: float

    @classmethod
    def within(cls, text: str) -> "Poll | None":
        found = re.search(r'hx-get="([^"]+/questions/[^"]+)" hx-trigger="every (\d+)ms"', text)
        return cls(html.unescape(found[1]), int(found[2]) / 1000) if found else None


class Visitor:
    def __init__(self, url: str, name: str, note: Callable[[Reply], None]) -> None:
        self.name, self._note = name, note
        self._client = httpx.Client(base_url=url, timeout=PATIENCE_SECONDS, trust_env=False)

    def request(self, page: str, path: str, form: dict[str, Any] | None = None, *, htmx: bool = False) -> Reply:
        headers = {"X-CSRFToken": self._client.cookies.get("csrftoken") or ""} | (
            {"HX-Request": "true"} if htmx else {}
        )
        started = time.perf_counter()
        try:
            response = self._client.request("GET" if form is None else "POST", path, data=form, headers=headers)
            status, text = response.status_code, response.headers.get("Location") or response.text
        except httpx.TransportError as error:
            status, text = 0, type(error).__name__
        self._note(reply := Reply(page, status, time.perf_counter() - started, text))
        return reply

    def sign_in(self, password: str) -> None:
        self.request("Sign-in form", "/sign-in/")
        reply = self.request("Sign in", "/sign-in/", {"username": self.name, "password": password})
        if reply.status != 302 or reply.text != "/":
            raise RuntimeError(f"{self.name} could not sign in: status {reply.status}.")

    def ask(self, patient_id: object, question: str) -> tuple[str | None, Reply]:
        """A key such as CQ3, or any other text. Gives the job's id if the question was accepted."""
        form = {"key": question} if re.fullmatch(r"CQ\d+", question) else {"text": question, "standalone": "true"}
        reply = self.request("Ask", f"/patients/{patient_id}/ask/", form, htmx=True)
        found = re.search(r'id="question-([0-9a-f-]{36})"', reply.text) if reply.status == 200 else None
        return found[1] if found else None, reply

    def await_card(self, card: Reply, seconds: float) -> Reply:
        """Polls as often as the card says, until it is final. Gives the last reply, whatever that is."""
        poll, deadline = Poll.within(card.text), time.monotonic() + seconds
        while poll and time.monotonic() < deadline:
            time.sleep(max(0, poll.seconds - card.seconds))
            card = self.request("Poll", poll.path, htmx=True)
            if card.status != 204:
                poll = Poll.within(card.text)
        return card


def is_answer(card: Reply) -> bool:
    return card.status == 200 and "data-arrived" in card.text and 'class="card failed"' not in card.text
