import runpy

import pytest
from django.test import Client

from tests.conftest import ROOT
from tests.signin.conftest import ann, provider  # noqa: F401
from tests.signin.test_settings import PRODUCTION


@pytest.fixture
def production(settings, monkeypatch):
    """What the manual's three variables for HTTPS make of the settings."""
    for name, value in (PRODUCTION | {"CCQA_ALLOWED_HOSTS": "testserver"}).items():
        monkeypatch.setenv(name, value)
    for name, value in runpy.run_path(f"{ROOT}/ccqa_site/settings/transport.py").items():
        if name.isupper():
            setattr(settings, name, value)


@pytest.fixture
def over_https(production, db):
    return Client(headers={"X-Forwarded-Proto": "https"})
