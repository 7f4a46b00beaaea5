from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("facts", "0003_course")]

    operations = [
        migrations.AddField(model_name="courseevent", name="going_on", field=models.DateField(null=True)),
        migrations.AddField(model_name="courseevent", name="reopened", field=models.BooleanField(default=False)),
        migrations.AddField(model_name="courseevent", name="stands_alone", field=models.BooleanField(default=False)),
    ]
