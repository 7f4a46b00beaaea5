import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("review", "0003_tables_for_facts"), ("facts", "0001_initial")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="notice",
                    name="verification",
                    field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="facts.verification"),
                ),
                migrations.DeleteModel("ShownAnswer"),
                migrations.DeleteModel("Verification"),
                migrations.DeleteModel("Flag"),
                migrations.DeleteModel("Case"),
            ]
        ),
        migrations.RemoveConstraint(
            model_name="goldlabel",
            name="one_current_label",
        ),
        migrations.AddField(
            model_name="goldlabel",
            name="meaning",
            field=models.CharField(blank=True, max_length=20),
        ),
        migrations.AddField(
            model_name="goldlabel",
            name="tumour",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="projectitem",
            name="tumour",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="goldlabel",
            name="value",
            field=models.CharField(max_length=500),
        ),
        migrations.AlterField(
            model_name="projectitem",
            name="published_value",
            field=models.CharField(blank=True, max_length=500),
        ),
        migrations.AlterField(
            model_name="projectitem",
            name="settled_value",
            field=models.CharField(blank=True, max_length=500),
        ),
        migrations.AlterField(
            model_name="task",
            name="value",
            field=models.CharField(blank=True, max_length=500),
        ),
        migrations.AddConstraint(
            model_name="goldlabel",
            constraint=models.UniqueConstraint(
                condition=models.Q(("current", True)),
                fields=("version", "question_set", "key", "tumour", "from_review"),
                name="one_current_label",
            ),
        ),
    ]
