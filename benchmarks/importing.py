"""Uploads a large table of short rows to a real site, and opens charts while it is imported. It needs no model.

python -m benchmarks.importing [--megabytes 500] [--postgres]
"""

import argparse
import os
import random
import re
import secrets
import statistics
import time
from contextlib import suppress
from pathlib import Path

import django
import httpx
import psutil

from benchmarks.stack.servers import Postgres, scratch_folder, wait_until
from benchmarks.stack.site import CCQA, DATABASE, Host

ROWS_A_PATIENT = 200
CHARTS = 8
THINKING_SECONDS = (1, 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--row-bytes", type=int, default=200, help="about how long a row is")
    parser.add_argument("--postgres", action="store_true", help="instead of SQLite")
    options = parser.parse_args()
    folder = scratch_folder("importing")
    for name in [name for name in os.environ if name.startswith(("CCQA_", "DATABASE_URL", "CELERY_"))]:
        del os.environ[name]
    if options.postgres:
        (postgres := Postgres(as_at_a_site=True)).execute(f"CREATE DATABASE {DATABASE}")
        os.environ["DATABASE_URL"] = postgres.url(DATABASE)
    os.environ.update(DJANGO_SETTINGS_MODULE="ccqa_site.settings", CCQA_HOME=str(folder / "home"))
    os.environ["CCQA_SECRET_KEY"] = secrets.token_urlsafe(50)
    django.setup()

    password, charts, words = prepare()
    rows = write_table(folder / "notes.csv", options.megabytes, options.row_bytes, words)
    host = Host(folder, [*CCQA, "serve", "--port", "0"])
    url = wait_until(lambda: re.search(r"running at (\S+)/", host.said()), 300, "the site")[1]
    with httpx.Client(base_url=url, timeout=600, trust_env=False) as client:
        client.get("/sign-in/")
        client.post("/sign-in/", data=_form(client, username="ann", password=password))
        measure(client, host, charts, folder / "notes.csv", rows)


def prepare() -> tuple[str, list[str], list[str]]:
    from ccqa_site import home
    from patients import synthetic
    from patients.access import accounts
    from patients.audit import SYSTEM
    from patients.importers.files import InputFile
    from patients.imports.runs import import_files
    from patients.models import DEFAULT_UNIT, Patient

    home.create_or_upgrade()
    password = accounts.add_user(SYSTEM, "ann", ["clinician"], [DEFAULT_UNIT])
    text = synthetic.export_csv(synthetic.generate(CHARTS))
    import_files(SYSTEM, [InputFile("charts.csv", len(text), text.encode)], "charts", accounts.care_unit(DEFAULT_UNIT))
    charts = [f"/patients/{each}/" for each in Patient.objects.values_list("public_id", flat=True)]
    return password, charts, re.findall(r"[^\W\d_]{3,}", text)


def write_table(path: Path, megabytes: int, row_bytes: int, words: list[str]) -> int:
    """Each patient's rows are scattered over the whole file."""
    chance, size, rows = random.Random(0), 0, 0
    patients = max(megabytes * 10**6 // row_bytes // ROWS_A_PATIENT, 1)
    with path.open("wb") as file:
        file.write(b"patient_id,date,text\n")
        while size < megabytes * 10**6:
            text = " ".join(chance.choices(words, k=row_bytes // 5))[: row_bytes - 35]
            day = f"{chance.randint(2005, 2025)}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
            size += file.write(f"B{chance.randrange(patients):07},{day},{text} ≥ {rows % 997}.\n".encode())
            rows += 1
    return rows


def measure(client: httpx.Client, host: Host, charts: list[str], table: Path, rows: int) -> None:
    from patients.models import CareUnit, ImportRun

    chance = random.Random(0)

    def open_chart() -> float:
        time.sleep(chance.uniform(*THINKING_SECONDS))
        return client.get(chance.choice(charts)).raise_for_status().elapsed.total_seconds()

    idle = [open_chart() for _ in range(40)][10:]
    started = time.monotonic()
    with table.open("rb") as file:
        form = _form(client, source="hospital", unit=CareUnit.objects.get().pk)
        reply = client.post("/import/", data=form, files={"uploads": file})
    uploaded = time.monotonic() - started
    run, busy, peaks = ImportRun.objects.get(public_id=reply.headers["Location"].split("/")[-2]), [], {}
    while run.is_pending:
        busy.append(open_chart())
        for process in host.processes():
            with suppress(psutil.Error, OSError, TypeError):
                role = "importer" if "imports" in process.cmdline() else "web" if "serve" in process.cmdline() else ""
                status = Path(f"/proc/{process.pid}/status").read_text()
                peaks[role] = max(peaks.get(role, 0), int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024)
        run.refresh_from_db()
    seconds = time.monotonic() - started
    print(f"{table.stat().st_size / 10**6:.0f} MB, {rows:,} rows, {run.patients:,} patients: {run.status}")
    print(f"Added {run.added:,}, unchanged {run.unchanged:,}, rejected {len(run.rejected):,}")
    print(f"The upload took {uploaded:.1f} s, and all {seconds:.0f} s: {rows / seconds:,.0f} rows a second")
    print(f"Peak memory: the importer {peaks.get('importer', 0) / 10**6:.0f} MB, the web {peaks['web'] / 10**6:.0f} MB")
    for name, times in (("idle", idle), ("during the import", busy)):
        median, slow = statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")[-1]
        print(f"A chart, {name}: median {median * 1000:.0f} ms, 95th percentile {slow * 1000:.0f} ms, n = {len(times)}")
    print(f"Load average at the end: {os.getloadavg()[2]:.1f}")


def _form(client: httpx.Client, **fields: object) -> dict[str, object]:
    return {"csrfmiddlewaretoken": client.cookies["csrftoken"], **fields}


if __name__ == "__main__":
    main()
