"""Questions that people type into a table: trying, running, sorting, filtering, settling and sampling."""

import json

import pytest
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError
from django.urls import reverse

from ccqa_core.errors import Refusal
from qa.answers.models import Job
from qa.answers.sets import current_set
from qa.catalog.data import CatalogError
from qa.catalog.fields import Field
from qa.facts.models import Case, Verification
from qa.registry import batches, row_index, scheduler, sign_offs
from qa.registry.columns import editing, samples, settling, trials
from qa.registry.columns.editing import new_column
from qa.registry.models import Batch
from qa.review import flags, review_queue
from qa.review.verifications import Decision
from tests import factories
from tests.registry.helpers import ccqa, csv_rows, exported, groups_of, line_of, logged, many, sign, work, writing_sizes

SIZE = "How large is the carcinoma?"


def table_of(actor, patients, *columns, set_name="", keys=(), **options):
    table = batches.start_table(
        actor, "Own", [each.pk for each in patients], set_name, keys, columns=columns, **options
    )
    work()
    return table


def sized(*sizes):
    return [factories.patient(f"S{n}", f"The carcinoma measures {size}.") for n, size in enumerate(sizes)]


def settle(actor, table, patient, value="", key="Q1"):
    cell = next(each for each in line_of(table, patient).cells if each.question.key == key)
    settling.settle(actor, table, patient.public_id, key, Decision(value, "significant", state=cell.fingerprint))


@pytest.mark.parametrize(
    ("column", "favours", "reply", "value"),
    [
        (("Is she allergic to penicillin?", "yes_no"), ["Yes"], "", "Yes"),
        (("Is she allergic to penicillin?",), ["Unknown"], "", "Unknown"),
        (("Which breast?", "choice", ["Left", "Right", "Not documented"]), ["Left"], "", "Left"),
        (("Which T class?", "code", ["T1c", "T2"]), ["T1c"], "", "T1c"),
        (("How many nodes were involved?", "ratio"), ["2/14"], "", "2/14"),
        ((SIZE, "number", (), "cm"), [], "18 mm", "1.8"),
        ((SIZE, "number", (), "kg"), [], "18 mm", "Unknown"),
        (("When was the resection?", "date"), [], "4 March 2021", "2021-03-04"),
        (("What is she allergic to?", "text"), [], "penicillin.", "penicillin"),
        (("What is she allergic to?", "list"), [], "penicillin\n- carcinoma", "carcinoma; penicillin"),
    ],
)
def test_a_column_of_each_type(clinician, reader, column, favours, reply, value):
    reader.favours, reader.reply = favours, reply
    patient = factories.patient(text=f"{factories.NOTE} Class pT1c, with 2/14 nodes involved.")
    (cell,) = line_of(table_of(clinician, [patient], new_column(*column)), patient).cells
    assert (cell.value, bool(cell.quotes), cell.state) == (value, value != "Unknown", "needs_review")
    assert not Case.objects.exists()


def test_an_option_with_no_passage_and_a_request_for_advice_give_no_value(clinician, patient, reader):
    reader.quotes, reader.form = False, "advice"
    columns = new_column("Which breast?", "choice", ["Left", "Right"]), new_column("Should we operate?")
    side, advice = line_of(table_of(clinician, [patient], *columns), patient).cells
    assert (side.value, side.answer.withheld) == ("Unknown", 1)
    assert (advice.value, advice.state, "no treatment advice" in advice.failure) == ("", "failed", True)


@pytest.mark.parametrize(
    ("text", "asked", "value"),
    [
        ("6 cycles", "How many cycles?", "6"),
        ("6 weeks", "How many cycles?", None),
        ("over 6", "", None),
        ("100", "", "100"),
    ],
)
def test_a_number_is_read_only_where_it_is_what_was_asked(text, asked, value):
    assert Field("number").read(text, asked) == value


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((" ",), "Type a question"),
        (("Q?", "colour"), "one of choice"),
        (("Q?", "choice", ["A"]), "2 to 99"),
        (("Q?", "choice", ["A", "a"]), "given once"),
    ],
)
def test_a_column_that_cannot_be_asked_is_refused(arguments, words):
    with pytest.raises(Refusal, match=words):
        new_column(*arguments)


def test_a_question_is_tried_on_five_and_their_answers_are_used_in_the_run(clinician):
    table = table_of(clinician, many(8))
    first = editing.try_out(clinician, table, new_column("How large?"))
    draft = editing.try_out(clinician, table, new_column(SIZE), first.number)
    work()
    assert [cell.value for cell in trials.cells_of(clinician, draft)] == ["18 mm"] * 5
    assert set(Job.objects.filter(text="How large?").values_list("status", flat=True)) == {"cancelled"}
    assert table.questions == []
    other = editing.try_out(clinician, table, new_column(SIZE), draft.number, others=True)
    assert trials.tried_rows(clinician, other) != trials.tried_rows(clinician, draft)

    editing.run(clinician, table, new_column(SIZE), draft.number)
    work()
    assert [row["Q1"] for row in csv_rows(exported(table, "csv"))] == ["18 mm"] * 8
    assert (Job.objects.filter(text=SIZE).count(), table.columns.count(), Case.objects.count()) == (8, 1, 0)


def test_a_column_that_is_added_while_a_patient_is_being_asked_is_not_missed(clinician, patient):
    table, ask_about = table_of(clinician, [patient]), scheduler.ask_about

    def overtaken(*arguments):
        work_before = ask_about(*arguments)
        patch.setattr(scheduler, "feed", lambda batch: None)
        editing.run(clinician, Batch.objects.get(), new_column("What is she allergic to?"))
        return work_before

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scheduler, "ask_about", overtaken)
        editing.run(clinician, table, new_column(SIZE))
    work()
    assert [bool(cell.answer) for cell in line_of(table, patient).cells] == [True, True]


def test_own_columns_stand_beside_a_set_in_every_format_and_end_a_sign_off(clinician, patient):
    table = table_of(clinician, [patient], set_name="breast", keys=["CQ3"], queues_doubts=False)
    assert (Case.objects.count(), groups_of(table, patient)) == (0, {"review"})
    settle(clinician, table, patient, key="CQ3")
    sign(clinician, table, patient)
    editing.run(clinician, table, new_column(SIZE, "number", unit="mm", title="Size"))
    work()
    assert groups_of(table, patient) == {"review", "lapsed"}
    assert [(row["question"], row["answer"]) for row in csv_rows(exported(table, "csv-long"))] == [
        ("CQ3", "Left"),
        ("Q1", "18"),
    ]
    assert json.loads(exported(table, "fhir"))["entry"][1]["resource"]["item"][1]["answer"] == [{"valueString": "18"}]
    assert exported(table, "xlsx").startswith(b"PK")


def test_a_table_is_sorted_and_filtered_by_what_people_have_corrected(clinician, reader, browse):
    writing_sizes(reader)
    patients = sized("18 mm", "9 mm", "a few", "120 mm")
    table, client = (
        table_of(clinician, patients, new_column(SIZE, "number", unit="mm"), new_column(SIZE)),
        browse(clinician),
    )

    def shown(address=None, **query):
        lines = client.get(address or table.get_absolute_url(), query or None).context["lines"]
        return [line.cells[0].value for line in lines]

    assert shown(sort="Q1") == shown(sort="Q2") == ["9", "18", "120", "Unknown"]
    settle(clinician, table, patients[1], "20 cm")
    assert shown(sort="-Q1") == ["200", "120", "18", "Unknown"]
    assert shown(only="Q1:between:18:150") == ["18", "120"]
    assert shown(only=["Q1:stated", "Q1:unsure"]) == ["18", "120"]
    assert shown(only="Q1:is:0") == ["Unknown"]
    address = client.post(reverse("filter-column", args=[table.public_id, "Q2"]), {"has": "120 MM"}).url
    assert ("MM" not in address, shown(address)) == (True, ["120"])
    assert "no longer fits" in client.get(table.get_absolute_url(), {"only": "Q1:between:x:", "sort": "Q9"}).text
    assert "Give a number" in client.post(reverse("filter-column", args=[table.public_id, "Q1"]), {"to": "big"}).text
    export, wanted = reverse("export-table", args=[table.public_id]), {"format": "csv", "filtered": "on"}
    file = client.get(export, wanted | {"only": "Q1:between:18:150"})
    assert [row["patient_id"] for row in csv_rows(b"".join(file.streaming_content))] == ["S0", "S3"]
    assert set(logged("export_table")) == {None, patients[0].public_id, patients[3].public_id}
    assert client.get(export, wanted | {"only": "Q2:has:forgotten"}).status_code == 422
    page = client.get(reverse("table-row", args=[table.public_id, patients[3].public_id]), {"sort": "-Q1"})
    assert page.context["next_patient"] == patients[0].public_id


def test_a_curator_settles_their_own_question_and_not_a_sets(curator, patient, reader):
    reader.favours = ["Left", "Unknown"]
    table = table_of(curator, [patient], new_column("Does she smoke?"), set_name="breast", keys=["CQ3"])
    settle(curator, table, patient, "unknown")
    assert (line_of(table, patient).cells[1].state, Verification.objects.get().significance) == ("verified", "")
    with pytest.raises(PermissionDenied):
        settle(curator, table, patient, key="CQ3")


def test_the_accuracy_counts_in_the_order_of_drawing_whatever_was_settled_first(clinician):
    table = batches.start_table(clinician, "Own", [p.pk for p in many(5)], "", columns=[new_column(SIZE)])
    with pytest.raises(Refusal, match="Wait until"):
        samples.draw(clinician, table, "Q1")
    work()
    samples.draw(clinician, table, "Q1")
    drawn = [table.rows.get(pk=each.row).patient for each in samples.accuracy_of(clinician, table, "Q1").unchecked]
    for patient, value in zip(drawn[1:], ["", "20 mm", ""], strict=False):
        settle(clinician, table, patient, value)
    assert samples.accuracy_of(clinician, table, "Q1").counted == 0
    settle(clinician, table, drawn[0])
    accuracy = samples.accuracy_of(clinician, table, "Q1")
    assert (accuracy.right, accuracy.counted, accuracy.interval) == (3, 4, pytest.approx((0.194, 0.994), abs=0.001))
    row_index.refresh(table)
    assert [each.row for each in settling.unsure_places(clinician, table, "Q1")] == [accuracy.unchecked[0].row]

    editing.run(clinician, table, new_column("How large is it now?"), 1)
    assert samples.accuracy_of(clinician, table, "Q1").drawn == 0


def test_a_reviewers_round_of_a_row_puts_no_own_question_in_the_queue(clinician, abstractor, patient):
    table = table_of(clinician, [patient], new_column(SIZE), set_name="breast", keys=["CQ3"])
    sign_offs.take_for_review(abstractor, table, patient.public_id)
    assert list(Case.objects.values_list("answer__job__key", flat=True)) == ["CQ3"]


def test_a_question_is_saved_to_a_set_of_ones_own_and_by_a_curator_to_any(clinician, colleague, curator, patient):
    column = new_column("Which breast?", "choice", ["Left", "Right"], title="Side")
    version, key = editing.save_to_set(clinician, column, new_title="My audit")
    assert (version.name, current_set("my-audit").question(key).options) == ("my-audit", ["Left", "Right", "Unknown"])
    assert editing.save_to_set(clinician, new_column(SIZE, "number", unit="mm"), "my-audit")[1] == "Q2"
    for actor, name in ((colleague, "my-audit"), (clinician, "breast")):
        with pytest.raises(Refusal, match="Only a curator"):
            editing.save_to_set(actor, new_column("Allergies?"), name)
    assert editing.save_to_set(curator, new_column("Allergies?"), "my-audit")[1] == "Q3"
    assert logged("change_question_set", allowed=False) == [None, None]
    table = table_of(clinician, [patient], new_column("Does she smoke?"), set_name="my-audit", keys=["Q1"])
    assert [(cell.question.key, bool(cell.answer)) for cell in line_of(table, patient).cells] == [
        ("Q1", True),
        ("Q4", True),
    ]


def test_the_command_asks_only_the_typed_questions(patient, tmp_path):
    (listed := tmp_path / "patients.txt").write_text("P1\n")
    run = ("registry", "run", "--patients", listed, "--question", SIZE, "--question", "Which breast?")
    facts = ccqa(*run, "--type", "number:cm", "--type", "choice:Left,Right", "--to", tmp_path / "table.csv")
    assert (facts["done"], facts["in_review"], facts["question_set"], facts["questions"]["Q1"]) == (1, 1, None, SIZE)
    assert [csv_rows((tmp_path / "table.csv").read_bytes())[0][key] for key in ("Q1", "Q2")] == ["1.8", "Left"]
    assert Job.objects.count() == 2
    with pytest.raises(CommandError, match="one for each"):
        ccqa(*run, *["--type", "date"] * 3)


def test_a_sign_off_does_not_hold_for_another_question_with_the_same_answer(clinician, patient):
    table = table_of(clinician, [patient], new_column(SIZE))
    settle(clinician, table, patient)
    sign(clinician, table, patient)
    editing.run(clinician, table, new_column(SIZE, title="Size"), 1)
    assert groups_of(table, patient) == {"signed"}
    with pytest.raises(Refusal, match="has this question already"):
        editing.run(clinician, table, new_column(SIZE))
    editing.run(clinician, table, new_column("How large is the margin?"), 1)
    work()
    settle(clinician, table, patient)
    assert line_of(table, patient).lapse == "answer_changed"


def test_a_flagged_cell_is_reviewed_within_its_type_and_opens_in_the_chart(clinician, abstractor, patient, browse):
    table = table_of(clinician, [patient], new_column(SIZE, "number", unit="mm"))
    job = line_of(table, patient).cells[0].job
    flags.flag_answer(clinician, patient.public_id, job.public_id, "Too small.")
    case = review_queue.take_case(abstractor, Case.objects.get().public_id)
    assert SIZE in browse(abstractor).get(reverse("case", args=[case.public_id])).text
    with pytest.raises(CatalogError, match="not one that this question takes"):
        review_queue.decide(abstractor, case.public_id, Decision("large", "significant"))
    review_queue.decide(abstractor, case.public_id, Decision("2 cm", "significant"))
    assert line_of(table, patient).cells[0].label == "20 mm"
    assert SIZE in browse(clinician).get(reverse("chart", args=[patient.public_id]), {"question": job.public_id}).text
