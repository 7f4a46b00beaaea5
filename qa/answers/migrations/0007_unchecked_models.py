from typing import Any

from django.db import migrations


def check_before_trusting(apps: Any, schema_editor: Any) -> None:
    """Size no longer makes a model trusted, or gives it the study's recipe. Calibrators and adapters need theirs."""
    models = apps.get_model("answers", "LanguageModel").objects
    calibrated = apps.get_model("answers", "Calibrator").objects.filter(in_use=True).values("model_sha256")
    models.update(trial=True)
    models.filter(recipe="study", base=None, tuned=None).exclude(sha256__in=calibrated).update(recipe="listed")


class Migration(migrations.Migration):
    dependencies = [("answers", "0006_checked_evidence")]

    operations = [migrations.RunPython(check_before_trusting, migrations.RunPython.noop)]
