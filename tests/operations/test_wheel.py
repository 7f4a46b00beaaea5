"""The wheel, away from the checkout. Its libraries are those of this environment."""

import re
import shutil
import subprocess
import sys
import zipfile

import pytest
import requests

from tests import factories
from tests.conftest import ROOT
from tests.system.installation import Installation


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site-packages")
    return folder / "site-packages"


@pytest.fixture
def site(unpacked, tmp_path):
    installation = Installation(tmp_path)
    installation.environment["PYTHONPATH"] = str(unpacked)
    yield installation
    installation.stop()


def test_the_wheel_holds_every_file(unpacked):
    places = dict.fromkeys(["ccqa_core", "ccqa_site", "patients", "qa"], "") | dict.fromkeys(
        ["templates", "static"], "ccqa_site"
    )
    for top, place in places.items():
        files = [path for path in (ROOT / top).rglob("*") if path.is_file() and "__pycache__" not in path.parts]
        assert [path for path in files if not (unpacked / place / path.relative_to(ROOT)).exists()] == []


def test_the_wheel_does_the_main_job(site, unpacked, model_file):
    (site.folder / "notes.csv").write_text(f'patient_id,text\nP1,"{factories.NOTE}"\n')
    site.json("init")
    site.json("models", "add", model_file, "--recipe", "opened")
    site.json("import_records", "notes.csv")
    password = site.json("users", "add", "jdoe", "--role", "clinician")["password"]
    (answer,) = site.json("ask", "P1", "--key", "CQ3")
    assert answer["answer"] in answer["probabilities"]

    (unpacked / "ccqa_site" / "static" / "probe.txt").write_text("from the wheel")
    site.start("serve", "--no-worker")
    with requests.Session() as browser:
        browser.trust_env = False
        browser.headers["Accept-Language"] = "fi"
        assert browser.get(f"{site.url}/static/probe.txt").text == "from the wheel"
        browser.get(f"{site.url}/sign-in/")
        form = {"username": "jdoe", "password": password, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        patients = browser.post(f"{site.url}/sign-in/", form).text
        chart = browser.get(site.url + re.search(r"/patients/[0-9a-f-]{36}/", patients)[0]).text
        assert "penicillin" in chart
        assert "Potilaat" in chart
        assert {browser.get(site.url + path).status_code for path in re.findall(r'"(/static/[^"]+)"', chart)} == {200}


def test_a_damaged_bundle_installs_nothing(tmp_path):
    shutil.copy(ROOT / "offline" / "install", tmp_path)
    (tmp_path / "models.tsv").write_text("changed")
    (tmp_path / "SHA256SUMS").write_text(f"{'0' * 64}  models.tsv\n")
    result = subprocess.run([tmp_path / "install", tmp_path / "program"], capture_output=True, text=True)
    assert (result.returncode, result.stderr.splitlines()[-1]) == (1, "The bundle is damaged. Copy it again.")
    assert not (tmp_path / "program").exists()
