"""What an earlier release stored of second factors, identities and care units, by `ccqa init` and from its backup."""

import json
import secrets
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests import postgres
from tests.conftest import ROOT
from tests.operations.test_backup import new_site
from tests.operations.test_upgrade import HOME

pytestmark = pytest.mark.slow

# Taken with commit 5d2546a and the secret key SECRET, which it does not hold. Never make it anew.
BACKUP, SECRET = Path(__file__).with_name("enrolled-backup.zip"), "the key of a test's site"
SIGN_IN = """
import sys, django
django.setup()
from django.test import Client
from django_otp.oath import totp
browser = Client(SERVER_NAME="localhost")
browser.post("/sign-in/", {"username": "ann", "password": "a password for the test"})
assert browser.get("/session/").json()["user"] is None
browser.post("/sign-in/code/", {"code": totp(bytes(range(20)), drift=int(sys.argv[1]))})
sys.exit(0 if browser.get("/session/").json()["user"] else 3)
"""


def code_is_accepted(site, steps_ahead=0):
    environment = site.environment | {"DJANGO_SETTINGS_MODULE": "ccqa_site.settings"}
    status = subprocess.run([sys.executable, "-c", SIGN_IN, str(steps_ahead)], env=environment, cwd=ROOT).returncode
    assert status in (0, 3)
    return status == 0


def test_init_encrypts_the_keys_and_leaves_no_plain_one_in_the_files(tmp_path):
    site, keys = new_site(tmp_path / "site"), [secrets.token_hex(20) for _ in range(200)]
    with zipfile.ZipFile(HOME) as home:
        home.extractall(site.folder / "home")
    with closing(sqlite3.connect(site.folder / "home" / "ccqa.sqlite3")) as database, database:
        database.executemany(
            "INSERT INTO otp_totp_totpdevice (key, user_id, name, confirmed, step, t0, digits, tolerance, drift, "
            "last_t, throttling_failure_count) VALUES (?, 1, 'app', 1, 30, 0, 6, 1, 0, -1, 0)",
            [(key,) for key in keys],
        )
    site.json("init")
    stored = b"".join(file.read_bytes() for file in (site.folder / "home").glob("ccqa.sqlite3*"))
    assert not any(key.encode() in stored for key in keys)
    assert site.json("signin", "rekey") == {"encrypted": 200, "unreadable": []}


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_an_old_backup_keeps_its_second_factors_and_its_twin_units(tmp_path, database):
    url = {"DATABASE_URL": postgres.new_database()} if database == "postgresql" else {}
    site = new_site(tmp_path / "site", CCQA_SECRET_KEY=SECRET, **url)
    site.json("restore", BACKUP)
    assert code_is_accepted(site)
    members = {unit["name"]: unit["members"] for unit in site.json("units", "list")}
    assert members == {"Syöpä": ["ann"], "SYÖPÄ": ["bob"]}
    assert "could mean several" in site.run("users", "set", "bob", "--unit", "syöpä").stderr
    site.json("units", "rename", "Syöpä", "--to", "Rintasyöpä")
    assert "named SYÖPÄ already" in site.run("units", "add", "syöpä").stderr
    assert "could mean several" in site.run("users", "set", "ann", "--unit", "Syöpä").stderr


def test_an_old_backup_restored_with_another_key_keeps_its_second_factors(tmp_path):
    site = new_site(tmp_path / "site")
    site.json("restore", BACKUP, "--other-key")
    assert code_is_accepted(site)
    site.environment["CCQA_SECRET_KEY"] = "and yet another"
    assert json.loads(site.run("signin", "rekey", "--json").stdout)["unreadable"] == ["ann"]
    site.environment["CCQA_OLD_SECRET_KEYS"] = (site.folder / "home" / "secret_key").read_text()
    assert code_is_accepted(site, steps_ahead=1)
