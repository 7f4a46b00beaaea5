import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.importers.files import InputFile
from qa.answers.models import LanguageModel
from qa.evaluation import follow_ups, question_runs, trial
from qa.evaluation.models import QuestionRun
from qa.evaluation.question_file import MAX_QUESTIONS, read_questions
from qa.facts.models import Case
from tests import factories


def line(question, answer, **more):
    return {"patient_id": "P1", "question": question, "answer": answer, **more}


LINES = [
    line("How large is the carcinoma?", "1.8 cm", evidence="ductal carcinoma, 18 mm"),
    line("What size is the carcinoma?", 18, evidence=["allergic to penicillin"]),
    line("What type is the carcinoma?", "ductal"),
    line("How far from the carcinoma is the margin?", "Not documented"),
    line("Does she smoke?", "Not documented"),
    line("Has she had an operation?", True),
]


def test_the_command_counts_each_kind_of_result(reader, patient, tmp_path, capsys):
    file = tmp_path / "questions.jsonl"
    file.write_bytes(factories.jsonl([*LINES, line("Who?", "x", patient_id="P9")]).content())
    call_command("evaluate", "--questions", file, "--json")
    report = json.loads(capsys.readouterr().out)
    counts = {"n": 6, "right": 3, "wrong": 2, "withheld": 1, "invented": 1, "evidence_right": 1, "with_evidence": 2}
    assert {key: report[key] for key in counts} == counts
    assert 0 <= report["ece"] <= 1
    assert [each["where"] for each in report["rejected"]] == ["line 7"]
    assert not Case.objects.exists()
    with pytest.raises(CommandError, match="--keys is for standard"):
        call_command("evaluate", "--questions", file, "--keys", "CQ3")


def test_a_curator_starts_a_run_and_reads_its_answers(reader, patient, curator, browse):
    upload = SimpleUploadedFile("questions.jsonl", factories.jsonl(LINES).content())
    client = browse(curator)
    address = client.post("/evaluation/questions/", {"file": upload, "model": "scripted"}).url
    assert "No item has been answered yet." in client.get(address).text
    factories.drain()
    assert "3 of 6" in client.get(address).text
    faults = client.get(f"{address}?faults").text
    assert ("Does she smoke?" in faults, "What size is" in faults, "Invented" in faults) == (False, True, True)
    first = QuestionRun.objects.get().items.earliest("pk")
    assert "Invasive ductal carcinoma, 18 mm.</mark>" in client.get(f"{address}answers/{first.pk}/").text
    assert LINES[0]["question"] not in client.get(f"/patients/{patient.public_id}/").text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(encoding):
    text = json.dumps(line("Mikä lääke?", ["a", 1.5]), ensure_ascii=False)
    content = f"\r\n{text}\r\n\r\n".encode(encoding)
    ((read,), rejected) = read_questions(InputFile("q.jsonl", len(content), lambda: content))
    assert (read.where, read.question, read.expected, rejected) == ("line 2", "Mikä lääke?", ["a", "1.5"], [])


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ("secret, not JSON", "not one JSON object"),
        ("[" * 5000, "not one JSON object"),
        (line("secret?", ""), "no answer"),
        (line("secret?", {"a": 1}), "Its answer must be"),
        (line("secret" * 101, "Yes"), "at most 600"),
    ],
)
def test_a_bad_line_is_named_and_never_repeated(model, patient, bad, reason):
    (rejected,) = question_runs.start(SYSTEM, factories.jsonl([LINES[0], bad])).rejected
    assert (rejected["where"], reason in rejected["reason"], "secret" in rejected["reason"]) == ("line 2", True, False)
    with pytest.raises(Refusal, match=reason):
        question_runs.start(SYSTEM, factories.jsonl([bad]))


def test_too_many_questions_are_refused(model):
    with pytest.raises(Refusal, match="at most"):
        question_runs.start(SYSTEM, factories.jsonl(LINES[:1] * (MAX_QUESTIONS + 1)))


@pytest.mark.parametrize(("patients", "knows", "on_trial"), [(6, True, False), (6, False, True), (3, True, True)])
def test_a_good_evaluation_ends_a_models_trial(study, monkeypatch, patients, knows, on_trial):
    monkeypatch.setattr(trial, "LEAST_ANSWERS", 5)
    monkeypatch.setattr(trial, "LEAST_PATIENTS", 5)
    monkeypatch.setattr(trial, "LEAST_QUESTIONS", 1)
    LanguageModel.objects.update(trial=True)
    study.run(study.patients("T", patients, "The carcinoma is in the {} breast." + ("" if knows else " misleading")))
    follow_ups.work_through()
    assert LanguageModel.objects.get().trial == on_trial
