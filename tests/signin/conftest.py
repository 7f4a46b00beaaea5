from dataclasses import replace

import pytest
from django.test import Client

from tests.signin.people import Person
from tests.signin.provider import running_provider


@pytest.fixture
def ann(db):
    return Person()


@pytest.fixture(scope="session")
def provider():
    with pytest.MonkeyPatch.context() as patch, running_provider() as running:
        patch.setenv("NO_PROXY", "localhost,127.0.0.1")
        yield running


@pytest.fixture
def configure(provider, settings, db):
    def change(**fields):
        settings.CCQA_OIDC = replace(settings.CCQA_OIDC, **fields)

    provider.spoil.clear()
    settings.CCQA_OIDC = provider.register("http://testserver/sign-in/sso/callback/")
    return change


@pytest.fixture
def arrive(provider, configure):
    def as_subject(subject="s-1", browser=None, start="/sign-in/sso/", **claims):
        browser = browser or Client()
        provider.knows(subject, **claims)
        return browser.get(provider.answers(browser.get(start)["Location"], sub=subject))

    return as_subject
