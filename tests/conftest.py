import gc
from pathlib import Path

import pytest
from django.conf import settings

from patients.audit import Actor
from qa.answers.language_models import engines
from qa.engine import embedding
from qa.engine.sources import KNOWN_MODELS, fetch
from tests import factories
from tests.flushing import flush_the_audit_log_too  # noqa: F401
from tests.scripted import ScriptedReader
from tests.sockets import only_local_sockets  # noqa: F401
from tests.study import Study

ROOT = Path(__file__).parent.parent


def pytest_configure():
    # At the default of 700 the collector keeps walking every loaded module and collected test.
    gc.set_threshold(50_000)


def pytest_itemcollected(item):
    if "browser" in item.fixturenames:
        item.add_marker("browser")
    if {"model_file", "vector_folder"} & set(item.fixturenames):
        item.add_marker("slow")


def pytest_collection_modifyitems(items):
    """Those that drive a whole site mostly wait. Left to the end, they would keep the cores idle."""
    items.sort(key=lambda item: "system" not in item.path.parts[-2:])


@pytest.fixture(scope="session")
def model_file():
    return fetch(KNOWN_MODELS["smollm2-135m"], "Q8_0", ROOT / ".cache" / "models")


@pytest.fixture(scope="session")
def vector_folder():
    for vectors in (embedding.ENGLISH, embedding.MULTILINGUAL):
        vectors.fetch(ROOT / ".cache" / "models")
    return ROOT / ".cache" / "models"


@pytest.fixture(scope="session")
def public_reports():
    folder = ROOT.parent / "shared" / "data" / "tcga"
    if not folder.is_dir():
        pytest.skip("The TCGA pathology reports are not beside this checkout.")
    return folder


@pytest.fixture(autouse=True)
def _no_earlier_audit_head():
    """Each test has a new database, which the head of an earlier test's log would show as tampered with."""
    settings.CCQA_AUDIT_HEAD.unlink(missing_ok=True)


@pytest.fixture
def clinician(db):
    return Actor(factories.user("clinician"))


@pytest.fixture
def colleague(db):
    return Actor(factories.user("colleague", role="clinician"))


@pytest.fixture
def stranger(db):
    return Actor(factories.user("stranger", role="clinician", unit="Elsewhere"))


@pytest.fixture
def curator(db):
    return Actor(factories.user("curator"))


@pytest.fixture
def patient(db):
    return factories.patient()


@pytest.fixture
def model(db):
    return factories.model()


@pytest.fixture
def reader(model, monkeypatch):
    scripted = ScriptedReader()
    monkeypatch.setattr(engines, "reader_for", lambda _: scripted)
    return scripted


@pytest.fixture
def browse(client):
    def as_user(actor):
        client.force_login(actor.user)
        return client

    return as_user


@pytest.fixture
def study(reader):
    return Study(reader)


@pytest.fixture
def reviewer(db):
    return Actor(factories.user("reviewer"))


@pytest.fixture
def second_reviewer(db):
    return Actor(factories.user("reviewer2", "reviewer"))
