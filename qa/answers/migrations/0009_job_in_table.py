from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("answers", "0008_derived_contradictions")]

    operations = [migrations.AddField(model_name="job", name="in_table", field=models.BooleanField(default=False))]
