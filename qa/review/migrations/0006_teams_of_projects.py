from typing import Any

from django.db import migrations


def fill(apps: Any, schema_editor: Any) -> None:
    """An annotator whose work was handed over has neither access nor anything left to label."""
    Grant, Task = apps.get_model("patients", "Grant"), apps.get_model("review", "Task")
    for project in apps.get_model("review", "Project").objects.all():
        project.keys = list(project.items.order_by("key").values_list("key", flat=True).distinct())
        project.save(update_fields=["keys"])
        granted = Grant.objects.filter(task=f"annotation project {project.pk}").values_list("user", flat=True)
        busy = Task.objects.filter(item__project=project, saved_at=None).values_list("annotator", flat=True)
        project.annotators.set({*granted.distinct(), *busy.distinct()})


class Migration(migrations.Migration):
    dependencies = [("review", "0005_one_pass_and_drafts")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
