import io
import json

import pytest
from django.core.management import CommandError, call_command

from qa.answers.models import Job
from qa.registry.models import Batch
from tests.registry.helpers import csv_rows, many


def registry(*arguments):
    output = io.StringIO()
    call_command("registry", *map(str, arguments), "--json", stdout=output)
    return json.loads(output.getvalue())


def test_a_table_is_run_and_exported_without_a_worker(tmp_path):
    many(7)
    (tmp_path / "audit.txt").write_text("M6\nM0\nM1\nM2\nM3\n")
    result = registry("run", "--patients", tmp_path / "audit.txt", "--keys", "CQ5,CQ3", "--to", tmp_path / "out.csv")
    assert result | {"name": "audit", "state": "finished", "patients": 5, "done": 5, "in_review": 5} == result
    rows = csv_rows((tmp_path / "out.csv").read_bytes())
    assert (len(rows), rows[0]["patient_id"], rows[0]["CQ3"]) == (5, "M6", "Left")
    registry("export", result["table"], "--to", tmp_path / "out.json")
    assert len(json.loads((tmp_path / "out.json").read_text())["entry"]) == 6
    assert sorted(each.name for each in tmp_path.iterdir()) == ["audit.txt", "out.csv", "out.json"]


def test_ctrl_c_cancels_and_resume_goes_on(reader):
    def interrupt():
        if len(reader.readings) == 2:
            raise KeyboardInterrupt

    many(5)
    reader.while_reading = interrupt
    with pytest.raises(CommandError, match="registry resume"):
        registry("run", "--all", "--keys", "CQ3")
    (table,) = registry("list")
    assert (table["state"], table["done"], Job.objects.filter(status__in=Job.PENDING).count()) == ("cancelled", 1, 0)
    assert registry("resume", table["table"])["done"] == 5


def test_a_failed_patient_fails_the_command(patient, reader):
    reader.while_reading = lambda: 1 / 0
    with pytest.raises(CommandError, match="1 of 1 patients failed"):
        registry("run", "--all", "--keys", "CQ3")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "--patients FILE or --all"),
        (["run", "--all", "--to", "out.pdf"], "ends in"),
        (["run", "--all", "--to", "no/such/out.csv"], "folder that exists"),
        (["run", "--all", "--set", "spleen"], "no question set"),
        (["run", "--patients", "missing.csv"], "cannot be read"),
        (["export", 10**30, "--to", "out.csv"], "number of a table"),
        (["cancel"], "number of a table"),
    ],
)
def test_a_mistake_is_named_before_any_work(patient, arguments, message):
    with pytest.raises(CommandError, match=message):
        registry(*arguments)
    assert not Batch.objects.exists()
