"""Import time and memory at several sizes, and at the largest how long pages take.

    python benchmarks/scale.py [--sizes 1000 3000 10000] [--requests 100] [--postgres URL] [--json]

It runs the real commands on synthetic patients, in homes of its own, and asks `ccqa serve` for the pages over
loopback, one at a time. This process stays small, because a child's peak memory counts its parent's.
"""

import argparse
import json
import math
import os
import platform
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.cookiejar import CookieJar
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

GOAL_MS = 200
FEW = 50
SEARCHES = {
    "common words": ["breast", "rinta", "carcinoma", "oikea", "left", "karsinooma", "mm"],
    "several words": ["left breast carcinoma", "vasen rinta", "invasive ductal carcinoma grade"],
    "a marker with its result": ["HER2 negative", "HER2+", "ER+", "ER+ HER2-"],
    "phrases": ['"left breast"', '"of the"', '"invasive ductal carcinoma"', '"oikean rinnan"'],
    "rare words": ["penicillin", "penisilliini", "pT3", "metformin", "3.5.2019", "zebrafinch"],
    "years and beginnings": ["2021", "2019", "mam*", "rin*", "C50"],
}
CHART = re.compile(r"/patients/[0-9a-f-]{36}/")
HIT = re.compile(CHART.pattern + r"\?kept=[\w=-]+")


class Site:
    def __init__(self, folder: Path, database: str) -> None:
        self.folder = folder
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("CCQA_", "CELERY_"))}
        self.environment = inherited | {"CCQA_HOME": str(folder / "home"), "DATABASE_URL": database}
        self.environment["DJANGO_SETTINGS_MODULE"] = "ccqa_site.settings"
        self.run("init")

    def start(self, *arguments: object, **streams: Any) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "ccqa_site", *map(str, arguments)]
        return subprocess.Popen(command, env=self.environment, **streams)

    def run(self, *arguments: object) -> tuple[Any, dict[str, float]]:
        """The command's result, and what it cost."""
        started = time.perf_counter()
        with self.start(*arguments, "--json", stdout=subprocess.PIPE) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"ccqa {arguments[0]} failed.")
        return json.loads(output), {
            "seconds": time.perf_counter() - started,
            "cpu_seconds": usage.ru_utime + usage.ru_stime,
            "peak_mb": usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
        }

    def load(self, count: int, seed: int, unit: str) -> dict[str, float]:
        written, _ = self.run("generate_patients", self.folder / unit, "--count", count, "--seed", seed)
        result, cost = self.run("import_records", written["records"], "--unit", unit)
        if result["patients"] != count or result["rejected"]:
            sys.exit(f"Only {result['patients']} of {count} patients were imported whole.")
        size = Path(written["records"]).stat().st_size / 2**20
        return {"patients": count, "entries": result["documents_added"], "input_mb": size} | cost

    @contextmanager
    def serving(self) -> Iterator[str]:
        log = self.folder / "server.log"
        with log.open("w") as file, self.start("serve", "--no-worker", "--port", 0, stderr=file) as server:
            try:
                while not (address := re.search(r"running at (\S+)/ ", log.read_text())):
                    if server.poll() is not None:
                        sys.exit(log.read_text())
                    time.sleep(0.1)
                yield address[1]
            finally:
                server.send_signal(signal.SIGINT)


class Visitor:
    def __init__(self, address: str, name: str, password: str) -> None:
        self.address, self.cookies = address, CookieJar()
        self.opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(self.cookies)
        )
        self.open("/sign-in/")
        self.open("/sign-in/", username=name, password=password)

    def open(self, path: str, **form: object) -> str:
        token = {"csrfmiddlewaretoken": next((each.value for each in self.cookies if each.name == "csrftoken"), "")}
        with self.opener.open(self.address + path, urlencode(form | token).encode() if form else None) as response:
            if path != "/sign-in/" and response.url != self.address + path:
                sys.exit(f"{path} led to {response.url}.")
            return response.read().decode()


@contextmanager
def new_site(postgres: str | None) -> Iterator[Site]:
    with tempfile.TemporaryDirectory(prefix="ccqa-scale-") as folder:
        if not postgres:
            yield Site(Path(folder), "")
            return
        import psycopg

        name = f"ccqa_scale_{uuid.uuid4().hex}"
        with psycopg.connect(postgres, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
            try:
                yield Site(Path(folder), urlsplit(postgres)._replace(path=name).geturl())
            finally:
                connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def visits(visitor: Visitor, patients: int) -> dict[str, Callable[[], str]]:
    choose = random.Random(0).choice
    pages = range(1, math.ceil(patients / 50) + 1)
    charts = [chart for _ in range(10) for chart in CHART.findall(visitor.open("/patients/", page=choose(pages)))]
    hits = [hit for word in SEARCHES["common words"] for hit in HIT.findall(visitor.open("/search/", search=word))]
    if not charts or not hits or "<mark>" not in visitor.open(hits[0]):
        sys.exit("The pages show no patients, so there is nothing to time.")
    return {
        "list": lambda: visitor.open("/patients/", page=choose(pages)),
        "list, narrowed": lambda: visitor.open("/patients/", search=choose(["a", "nen", "syn en 01", "1961", "xyz"])),
        "chart": lambda: visitor.open(choose(charts)),
        "chart, from a search": lambda: visitor.open(choose(hits)),
    } | {
        f"search, {kind}": lambda words=words: visitor.open("/search/", search=choose(words), page=choose([1, 2, 9]))
        for kind, words in SEARCHES.items()
    }


def timed(visit: Callable[[], str], requests: int) -> dict[str, float]:
    times = []
    for _ in range(requests):
        started = time.perf_counter()
        visit()
        times.append((time.perf_counter() - started) * 1000)
    times.sort()
    return {"median_ms": times[len(times) // 2], "p95_ms": times[math.ceil(len(times) * 0.95) - 1], "max_ms": times[-1]}


def time_pages(site: Site, patients: int, requests: int) -> list[dict[str, Any]]:
    site.load(FEW, 1, "Few")
    rows = []
    with site.serving() as address:
        for seen, units in ((patients + FEW, ["--unit=Many", "--unit=Few"]), (FEW, ["--unit=Few"])):
            user, _ = site.run("users", "add", f"sees{seen}", "--role=clinician", *units)
            for page, visit in visits(Visitor(address, user["name"], user["password"]), seen).items():
                rows.append({"page": page, "patients_seen": seen} | timed(visit, requests))
    return rows


def table(rows: list[dict[str, Any]]) -> str:
    cells = [[f"{value:.1f}" if isinstance(value, float) else str(value) for value in row.values()] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in (list(rows[0]), ["---"] * len(rows[0]), *cells))


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sizes", type=positive, nargs="+", default=[1000, 3000, 10000], help="numbers of patients")
    parser.add_argument("--requests", type=positive, default=100, help="for each page and user")
    parser.add_argument("--postgres", metavar="URL", help="a server on which to create databases, and drop them after")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    imports, pages = [], []
    for size in sorted(set(options.sizes)):
        print(f"{size:,} patients…", file=sys.stderr)
        with new_site(options.postgres) as site:
            imports.append(site.load(size, 0, "Many"))
            if size == max(options.sizes):
                pages = time_pages(site, size, options.requests)
    database = "PostgreSQL" if options.postgres else "SQLite"
    machine = f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"
    growth = {key: imports[-1][key] / imports[0][key] for key in ("input_mb", "seconds", "cpu_seconds", "peak_mb")}
    if options.json:
        print(
            json.dumps({"database": database, "machine": machine, "imports": imports, "growth": growth, "pages": pages})
        )
        return
    slow = sum(row["p95_ms"] >= GOAL_MS for row in pages)
    print(f"Synthetic patients on {database}; {machine}.", table(imports), sep="\n\n", end="\n\n")
    print("Largest over smallest:", ", ".join(f"{key} ×{ratio:.1f}" for key, ratio in growth.items()), end="\n\n")
    print(table(pages), f"{slow} of {len(pages)} take {GOAL_MS} ms or more at the 95th percentile.", sep="\n\n")


if __name__ == "__main__":
    main()
