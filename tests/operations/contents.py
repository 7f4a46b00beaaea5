"""Everything in a site's database as the application sees it, read without the backup's own code."""

import pickle
import sys
from pathlib import Path

import django
from django.apps import apps


def contents():
    return {
        model._meta.label: list(model._base_manager.order_by("pk").values())
        for model in apps.get_models(include_auto_created=True)
    }


def main():
    """As a program: writes that, and what the site can then do, to the file that is named."""
    django.setup()
    from django.db import DatabaseError, connection

    from patients.audit import SYSTEM
    from patients.audit.chain.verifier import verify
    from patients.search import across_patients
    from qa.answers.models import Calibrator
    from qa.cohorts import library
    from tests import factories

    found = {"tables": contents(), "audit_problems": verify().problems}
    found["json_nulls"] = Calibrator.objects.filter(parameters_without_model__isnull=False).count()
    found["hits"] = across_patients.search_records(SYSTEM, "penicillin").entries
    found["next_patient"] = factories.patient("newcomer").pk
    found["library"] = [(chunk, vector.tolist()) for chunk, vector in library.open_store().entries()]
    try:
        connection.cursor().execute("DELETE FROM patients_auditevent")
    except DatabaseError:
        found["audit_guarded"] = True
    Path(sys.argv[1]).write_bytes(pickle.dumps(found))


if __name__ == "__main__":
    main()
