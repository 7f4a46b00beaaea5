from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("cohorts", "0002_tasks")]

    operations = [migrations.AddField(model_name="inquiry", name="noise", field=models.FloatField(default=0))]
