from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("patients", "0007_imports_as_tasks"), ("imports", "0002_earlier_imports")]
    operations = [migrations.RemoveField("importrun", name) for name in ("rejected", "unread", "kept_apart")]
