"""A backup from before an erasure is restored, into a new home and database, while the site goes on."""

import json

import psycopg

from benchmarks.stack.visitor import Visitor
from ccqa_site.api import tokens
from ccqa_site.api.scopes import scopes_for
from patients.access import accounts
from patients.audit import SYSTEM, Actor
from patients.models import Patient
from tests.faults.causes import _ccqa, fault
from tests.faults.drill import expect

MARKER = "zqerased"


@fault("A restore after an erasure")
def restore_after_erasure(drill):
    site = drill.site
    (records := site.folder / "erased.csv").write_text(f"patient_id,text\n{MARKER}1,A note of {MARKER}.\n")
    _json("import_records", records)
    site.add_users(["officer"], "privacy_officer")
    site.add_users(["leaver", "stayer"], "clinician")
    stayer = accounts.named("stayer")
    revoked, kept = (tokens.issue(Actor(stayer), stayer, name, scopes_for(stayer), 1)[0] for name in "ab")
    drill.ask("CQ3")
    backup = _json("backup", site.folder)["file"]

    # The erasure is made on the web host, and the rest on the host that took the backup.
    officer, patient = Visitor(site.url, "officer", lambda _: None), Patient.objects.get(identifier=f"{MARKER}1")
    officer.sign_in(site.password)
    form = {"erase-reason": "Case 12", "erase-identifier": patient.identifier}
    accounts.set_enabled(SYSTEM, "leaver", False)
    tokens.revoke(SYSTEM, revoked.public_id)
    reply = officer.request("Erase", f"/privacy/{patient.public_id}/erase/", form)
    expect(reply.status == 302, f"The erasure gave the status {reply.status}.")

    homes = [file.parent for file in site.folder.glob("*/home/removals.jsonl")]  # of hosts that have left too
    result, there = _restore(site, "restored", backup, *(f"--removals={home}" for home in homes))
    expect(result["removals"]["complete"], f"A list of removals was missed: {result['notes']}")
    expect(not _rows(there, f"SELECT 1 FROM patients_document WHERE text LIKE '%{MARKER}%'"), "The patient came back.")
    expect(_rows(there, "SELECT username FROM patients_user WHERE NOT is_active") == [("leaver",)], "A user came back.")
    expect(_live_tokens(there) == [(kept.public_id,)], "The revoked token came back, or the other was ended.")
    again = json.loads(_ccqa("import_records", str(records), "--json", **there).stdout)
    expect("has been erased" in str(again["rejected"]) and not again["added"], "An import brought the patient back.")
    _json("audit_log", "--verify", **there)

    result, there = _restore(site, "restored_blind", backup)
    told = not result["removals"]["complete"] and "repeat what was taken away" in " ".join(result["notes"])
    expect(told and not _live_tokens(there), "Without the other hosts' lists, tokens were kept or nothing was said.")
    drill.ask("CQ3")


def _restore(site, name, backup, *options):
    site.postgres.execute(f"CREATE DATABASE {name}")
    there = {"CCQA_HOME": str(site.folder / name), "DATABASE_URL": site.postgres.url(name)}
    return _json("restore", backup, *options, **there), there


def _json(*arguments, **settings):
    result = _ccqa(*map(str, arguments), "--json", **settings)
    expect(result.returncode == 0, f"`ccqa {arguments[0]}` failed: {result.stderr[-300:]}")
    return json.loads(result.stdout)


def _live_tokens(there):
    return _rows(there, "SELECT public_id FROM api_token WHERE revoked_at IS NULL")


def _rows(there, query):
    with psycopg.connect(there["DATABASE_URL"]) as database:
        return database.execute(query).fetchall()
