from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from ccqa_site.api import tokens
from ccqa_site.api.scopes import TokenScope, scopes_for
from patients.models import AuditEvent
from tests import factories


class Caller:
    """A program with a token of the actor's. It has every scope that the roles allow, unless given some."""

    def __init__(self, actor=None, scopes=None, secret=None):
        if secret is None:
            self.token, secret = tokens.issue(actor, actor.user, "test", scopes or scopes_for(actor.user), 1)
        self.secret = secret
        self.client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret}"})

    def with_every_scope(self):
        """As a token whose user has since lost roles."""
        self.token.scopes = TokenScope.values
        self.token.save()
        return self

    def get(self, path, **query):
        return self.client.get(f"/api/v1{path}", query)

    def post(self, path, body=None, key=None):
        headers = {"Idempotency-Key": key} if key else {}
        return self.client.post(f"/api/v1{path}", body or {}, content_type="application/json", headers=headers)

    def send(self, path, **fields):
        return self.client.post(f"/api/v1{path}", fields)

    def ask(self, patient, **body):
        """The path of the first question."""
        response = self.post(f"/patients/{patient.public_id}/questions", body)
        assert response.status_code == 202, response.content
        return response["Location"].removeprefix("/api/v1")


def upload(rows, name="notes.csv"):
    return SimpleUploadedFile(name, factories.table(rows).read())


def failure(response, status):
    assert response.status_code == status, response.content
    assert response.json()["error"].keys() == {"code", "message", "details"}
    return response.json()["error"]["message"]


def logged(**fields):
    return list(AuditEvent.objects.filter(**fields).order_by("pk").values_list("action", "patient_id"))
