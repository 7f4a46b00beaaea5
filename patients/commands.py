"""The base of commands that work on an installation, and the arguments that name a patient."""

from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from ccqa_core.commands import JsonCommand
from ccqa_core.errors import Refusal
from patients import access
from patients.audit import SYSTEM
from patients.audit.chain import signatures
from patients.importers.rows import UnreadableFile
from patients.models import Patient


class SiteCommand(JsonCommand):
    expected_errors: tuple[type[Exception], ...] = (Refusal, UnreadableFile)
    needs_home = True

    def check_ready(self) -> None:
        if not self.needs_home:
            return
        if not settings.CCQA_HOME.is_dir():
            raise Refusal(f"There is no CCQA installation in {settings.CCQA_HOME}. Run: ccqa init")
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            raise Refusal("The database is new, or from an older release. Run: ccqa init")
        signatures.require_key()


def add_patient_arguments(parser: CommandParser) -> None:
    parser.add_argument("id", help="the patient's identifier, as the source gave it")
    parser.add_argument("--source", help="needed where several sources have that identifier")


def patient_from(options: dict[str, Any], action: str) -> Patient:
    return access.open_patient(SYSTEM, access.identify(SYSTEM, options["id"], options["source"]), action)
