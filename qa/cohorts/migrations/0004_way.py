from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("cohorts", "0003_noise")]

    operations = [
        migrations.AddField(model_name="inquiry", name="way", field=models.CharField(blank=True, max_length=10))
    ]
