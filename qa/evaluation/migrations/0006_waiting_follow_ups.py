from typing import Any

from django.db import migrations


def queue_follow_ups(apps: Any, schema_editor: Any) -> None:
    for step in ("adjudicate", "calibrate", "vouch"):
        for run in apps.get_model("evaluation", "Run").objects.filter(**{f"{step}_when_done": True}):
            apps.get_model("evaluation", "FollowUp").objects.create(run=run, step=step)


class Migration(migrations.Migration):
    dependencies = [("evaluation", "0005_follow_ups")]

    operations = [
        migrations.RunPython(queue_follow_ups, migrations.RunPython.noop),
        migrations.RemoveField(
            model_name="run",
            name="adjudicate_when_done",
        ),
        migrations.RemoveField(
            model_name="run",
            name="calibrate_when_done",
        ),
        migrations.RemoveField(
            model_name="run",
            name="vouch_when_done",
        ),
    ]
