"""Pages and search hits. Nothing is fetched from a host that the site has not listed, not even by a redirect."""

import json
import time
from collections.abc import Collection
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPException
from typing import Any
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from qa.cohorts.errors import CohortError
from qa.cohorts.retrieval.chunks import Chunk, chunk_markdown
from qa.cohorts.retrieval.files import MAX_BYTES, decode
from qa.cohorts.retrieval.pages import read_html

SECONDS = 20
MOST_HITS = 5


@dataclass(frozen=True)
class Hit:
    url: str
    title: str
    summary: str


@dataclass(frozen=True)
class Web:
    """`search_url` answers `?q=…&format=json` with `{"results": [{"url", "title", "content"}]}`, as SearXNG does."""

    hosts: Collection[str] = ()
    search_url: str = ""

    def page(self, url: str) -> list[Chunk]:
        if not self.hosts:
            raise CohortError("Web pages are off. List the hosts that may be read in CCQA_COHORT_WEB_HOSTS.")
        data, headers = _get(url, self.hosts)
        if headers.get_content_type() in ("text/html", "application/xhtml+xml"):
            title, text = read_html(data, headers.get_content_charset())
        elif headers.get_content_maintype() == "text":
            title, text = "", decode(data)
        else:
            raise CohortError(f"It is {headers.get_content_type()}, not a page of text.")
        return chunk_markdown(text, title or url, url)

    def search(self, words: str) -> list[Hit]:
        if not self.search_url:
            raise CohortError("Searching is off. Name a search endpoint in CCQA_COHORT_SEARCH_URL.")
        url = self.search_url + ("&" if "?" in self.search_url else "?") + urlencode({"q": words, "format": "json"})
        data, _ = _get(url, [_host(url)])
        try:
            results = json.loads(data)["results"][:MOST_HITS]
            return [Hit(str(hit["url"]), str(hit.get("title", "")), str(hit.get("content", ""))) for hit in results]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise CohortError("The search endpoint did not answer with a JSON list of results.") from None

    def hit(self, hit: Hit) -> list[Chunk]:
        """The page if its host is listed, and otherwise what the endpoint says of it."""
        return (
            self.page(hit.url) if _is_listed(hit.url, self.hosts) else chunk_markdown(hit.summary, hit.title, hit.url)
        )


class _ListedRedirects(HTTPRedirectHandler):
    def __init__(self, hosts: Collection[str]) -> None:
        self._hosts = hosts

    def redirect_request(self, req: Request, fp: Any, code: int, msg: str, headers: Any, newurl: str) -> Request | None:
        if not _is_listed(newurl, self._hosts):
            fp.close()
            raise CohortError("It redirects to a host that is not listed.")
        return super().redirect_request(req, fp, code, msg, headers, newurl)


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        return (parts.hostname or "") if parts.scheme in ("http", "https") else ""
    except ValueError:
        return ""


def _is_listed(url: str, hosts: Collection[str]) -> bool:
    return bool(_host(url)) and _host(url) in {host.lower() for host in hosts}


def _get(url: str, hosts: Collection[str]) -> tuple[bytes, Message]:
    if not _is_listed(url, hosts):
        raise CohortError("Its host is not listed in CCQA_COHORT_WEB_HOSTS.")
    data, deadline = bytearray(), time.monotonic() + SECONDS
    try:
        with build_opener(_ListedRedirects(hosts)).open(url, timeout=SECONDS) as response:
            while piece := response.read1(2**16):
                data += piece
                if len(data) > MAX_BYTES:
                    raise CohortError(f"It is larger than {MAX_BYTES // 2**20} MB.")
                if time.monotonic() > deadline:
                    raise CohortError(f"It did not arrive in {SECONDS} seconds.")
            return bytes(data), response.headers
    except (OSError, HTTPException, ValueError) as error:
        raise CohortError(f"It could not be fetched: {error}.") from None
