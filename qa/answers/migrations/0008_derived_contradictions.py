from typing import Any

from django.db import migrations


def drop_stored_contradictions(apps: Any, schema_editor: Any) -> None:
    """They are worked out from the values that stand, so a stored one would outlive a correction."""
    answers = apps.get_model("answers", "Answer").objects
    for pk, reasons in list(
        answers.filter(review_reasons__icontains="contradiction").values_list("pk", "review_reasons")
    ):
        answers.filter(pk=pk).update(review_reasons=[each for each in reasons if each["code"] != "contradiction"])


class Migration(migrations.Migration):
    dependencies = [("answers", "0007_unchecked_models")]

    operations = [migrations.RunPython(drop_stored_contradictions, migrations.RunPython.noop)]
