import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("review", "0001_initial")]

    operations = [
        migrations.RenameModel("Sighting", "ShownAnswer"),
        migrations.AlterField(
            model_name="shownanswer",
            name="answer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="shown_to", to="answers.answer"
            ),
        ),
    ]
