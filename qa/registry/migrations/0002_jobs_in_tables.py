from typing import Any

from django.db import migrations


def mark_jobs(apps: Any, schema_editor: Any) -> None:
    held = apps.get_model("registry", "Row").jobs.through.objects.filter(row__batch__kind="table")
    apps.get_model("answers", "Job").objects.filter(pk__in=held.values("job")).update(in_table=True)


class Migration(migrations.Migration):
    dependencies = [("registry", "0001_initial"), ("answers", "0009_job_in_table")]

    operations = [migrations.RunPython(mark_jobs, migrations.RunPython.noop)]
