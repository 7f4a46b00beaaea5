import io
import json

from django.core.management import call_command

from patients.audit import SYSTEM
from qa.answers.language_models.registry import model_named
from qa.evaluation.calibration import calibrate_run

# Counting words finds no side in this, and the words that are learnt are cut before it.
CODED = "The carcinoma is in the breast that has the code zzzzzz{}."


def command(*words):
    output = io.StringIO()
    call_command(*words, "--json", stdout=output, stderr=io.StringIO())
    return json.loads(output.getvalue())


def printed(*words):
    output = io.StringIO()
    call_command(*words, stdout=output, stderr=output)
    return output.getvalue()


def calibrate(site, name, patients):
    return calibrate_run(SYSTEM, site.study.run(patients, model=name).pk, max_error=0.4)


def in_use():
    return model_named().name


def codes(comparison):
    return {each["code"] for each in comparison["concerns"]}
