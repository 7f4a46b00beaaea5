import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import StringIO

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.cohorts.errors import CohortError
from qa.cohorts.retrieval import files, web
from qa.cohorts.retrieval.chunks import PROSE_CHARACTERS, Chunk, chunk_markdown, split_prose
from qa.cohorts.retrieval.library import Library
from qa.cohorts.retrieval.pages import read_html
from qa.cohorts.retrieval.stores import FaissStore, LocalStore, PgvectorStore
from qa.engine.embedding import DIMENSIONS
from tests import postgres

PAGE = """<title>Wards</title><script>alert(1)</script><h1>Codes</h1><p>Syöpä  <b>wards</b> have codes.</p>
<table><tr><th>Ward</th><th colspan=2>Code</th></tr>
<tr><td rowspan=2>Oncology</td><td>7|a</td><td>day</td></tr><tr><td>8</td><td>night</td></tr></table>
<pre>SELECT 1

FROM person</pre>"""
TABLE = "| Ward | Code | Code |\n| --- | --- | --- |\n| Oncology | 7\\|a | day |\n| Oncology | 8 | night |"


def test_a_page_keeps_its_table_and_its_code():
    title, text = read_html(PAGE.encode())

    assert [(chunk.kind, chunk.title, chunk.text) for chunk in chunk_markdown(text, title, "")] == [
        ("prose", "Codes", "Syöpä wards have codes."),
        ("table", "Codes", TABLE),
        ("code", "Codes", "```\nSELECT 1\n\nFROM person\n```"),
    ]


def test_long_code_and_long_tables_are_never_cut():
    code, table = "````\n# no heading\n```\n" + "SELECT 1\n\n" * 300 + "````", "\n".join(["| a | b |"] * 300)

    assert [chunk.text for chunk in chunk_markdown(f"{code}\n{table}", "", "")] == [code, table]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(["word", "x" * 400, " ", ". ", "\n", "\n\n"]), max_size=80).map("".join))
def test_prose_is_split_without_loss(text):
    pieces = split_prose(text)

    assert all(0 < len(piece) <= PROSE_CHARACTERS for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_data_dictionary_gives_a_chunk_for_each_table(tmp_path, encoding):
    (path := tmp_path / "fields.CSV").write_bytes(
        "table;field\r\nPERSON;ikä\r\nDEATH;day\r\nPERSON;sex\r\n".encode(encoding)
    )

    chunks = files.read_file(path, "duckdb")

    assert [chunk.title for chunk in chunks] == ["person", "death"]
    assert chunks[0].text.endswith("| PERSON | ikä |\n| PERSON | sex |")


@pytest.fixture(params=["local", "faiss", "pgvector"])
def open_store(request, tmp_path):
    if request.param == "faiss":
        pytest.importorskip("faiss")
    place = postgres.new_database("vector") if request.param == "pgvector" else tmp_path / "library"
    kind, opened = {"local": LocalStore, "faiss": FaissStore, "pgvector": PgvectorStore}[request.param], []
    yield lambda: opened.append(kind(place)) or opened[-1]
    for store in opened:
        store.close()


def test_a_store_keeps_replaces_and_finds_the_nearest(open_store):
    vectors = np.random.default_rng(0).normal(size=(20, DIMENSIONS)).astype(np.float32)
    chunks = [Chunk("prose", f"it's {n}", "ä%s", "one") for n in range(20)]
    wordy = Chunk("table", "no vector", "", "two")
    open_store().replace("one", chunks, vectors)
    store = open_store()
    store.replace("two", [wordy, wordy], None)
    ids = [chunk.id for chunk in chunks]

    assert store.chunks() == sorted([*chunks, wordy], key=lambda chunk: chunk.id)
    assert store.unembedded() == {"two"}
    assert store.nearest(vectors[3], [*ids, wordy.id], 5) == [ids[i] for i in np.argsort(-vectors @ vectors[3])[:5]]
    assert store.nearest(vectors[3], ids[:1], 5) == ids[:1]
    assert store.nearest(vectors[3], [], 5) == []
    store.replace("one", [], None)
    assert store.chunks() == [wordy]


def test_words_and_vectors_each_find_what_the_other_misses(open_store, embedder):
    texts = ["Myocardial infarction is coded at discharge.", "Bicycles go in the shed.", "Column zq7x holds the ward."]
    chunks = [Chunk("prose", "", text, "notes") for text in texts]
    by_words = Library(open_store(), None)
    by_words.keep("notes", chunks)
    assert by_words.search("heart attack", ["prose"], "duckdb", 1) == []
    assert by_words.search("zq7x", ["prose"], "duckdb", 3) == chunks[2:]

    both = Library(by_words.store, embedder)
    both.embed_the_rest()

    assert both.search("heart attack", ["prose"], "duckdb", 1) == chunks[:1]
    assert both.search("zq7x", ["prose"], "duckdb", 1) == chunks[2:]
    assert not both.keep("notes", chunks)


@pytest.fixture
def server():
    """On loopback. As `localhost` it stands for a host that is not listed."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.asked.append(self.path)
            unlisted = f"http://localhost:{httpd.server_port}/secret"
            hits = [{"url": f"{httpd.url}/page"}, {"url": unlisted, "title": "Far", "content": "A summary."}]
            status, kind, body = {
                "/page": (200, "text/html; charset=iso-8859-1", PAGE.encode("latin-1")),
                "/search": (200, "application/json", json.dumps({"results": hits}).encode()),
                "/away": (302, "text/html", b""),
                "/image": (200, "image/png", b"png"),
                "/large": (200, "text/plain", b"x" * 2000),
            }.get(self.path.partition("?")[0], (404, "text/plain", b""))
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Location", unlisted)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.url, httpd.asked = f"http://127.0.0.1:{httpd.server_port}", []
        threading.Thread(target=httpd.serve_forever, args=[0.01]).start()
        yield httpd
        httpd.shutdown()


@pytest.mark.parametrize(
    ("path", "reason"), [("away", "not listed"), ("image", "image/png"), ("large", "larger"), ("gone", "404")]
)
def test_a_page_that_cannot_be_used_is_refused(server, monkeypatch, path, reason):
    monkeypatch.setattr(web, "MAX_BYTES", 1000)

    with pytest.raises(CohortError, match=reason):
        web.Web(["127.0.0.1"]).page(f"{server.url}/{path}")
    assert server.asked == [f"/{path}"]


@pytest.fixture
def ingest(db, settings, tmp_path, vector_folder):
    settings.CCQA_HOME, settings.CCQA_MODELS = tmp_path, vector_folder

    def run(*arguments):
        output = StringIO()
        try:
            call_command("cohorts", "ingest", *map(str, arguments), "--json", stdout=output)
        except CommandError as error:
            return json.loads(output.getvalue() or "{}") | {"failure": str(error)}
        return json.loads(output.getvalue())

    return run


def test_the_web_is_off_by_default(ingest, server):
    assert "Web pages are off" in ingest(f"{server.url}/page")["rejected"][0]["reason"]
    assert "Searching is off" in ingest("--search", "wards")["failure"]
    assert server.asked == []


def test_search_hits_are_read_only_from_listed_hosts(ingest, server, settings):
    settings.CCQA_COHORT_WEB_HOSTS, settings.CCQA_COHORT_SEARCH_URL = ["127.0.0.1"], f"{server.url}/search"

    sources = ingest("--search", "ward & code")["sources"]

    assert sources == {f"{server.url}/page": 3, f"http://localhost:{server.server_port}/secret": 1}
    assert server.asked == ["/search?q=ward+%26+code&format=json", "/page"]


def test_every_file_is_added_unchanged_or_rejected(ingest, tmp_path):
    (folder := tmp_path / "documents").mkdir()
    (folder / "notes.md").write_text("# Wards\nOncology is ward 7.")
    (folder / "good.jsonl").write_text('{"question": "How many?", "sql": "SELECT 1"}\n')
    (folder / "bad.jsonl").write_text('{"question": "Empty it", "sql": "DELETE FROM person"}\n')
    (folder / "scan.png").write_bytes(b"\0")

    first, second = (
        ingest(folder),
        ingest(folder / "notes.md", folder / "missing.md", "--remove", folder / "good.jsonl"),
    )

    assert first["added"] == 2
    assert [each["reason"][:21] for each in first["rejected"]] == ["Line 1: Only a SELECT", "Only these kinds of f"]
    assert (second["unchanged"], second["removed"], len(second["rejected"])) == (1, 1, 1)
    assert list(second["sources"]) == [str(folder / "notes.md")]


def test_an_ingested_document_is_among_a_questions_sources(asker):
    asker.library.keep("notes", chunk_markdown("# Asthma\nAsthma is coded at the clinic.", "", "notes"))

    assert "notes" in {source.origin for source in asker.draft("How many patients have asthma?").sources}
