import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from hypothesis import given, settings
from hypothesis import strategies as st

from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from qa.answers import sets
from qa.answers.models import Answer
from qa.catalog.data import CatalogError
from qa.catalog.definitions import build_set, builtin_definition, read_definition
from qa.catalog.mentions import count_mentions
from qa.catalog.recipes import Variant, recipe
from qa.evaluation.calibration import calibrate_run
from qa.facts.resolver import fact_of
from qa.pipeline import submission
from qa.review.labels import import_labels
from qa.review.models import GoldLabel
from qa.review.set_edits import Verdict, save_edit
from qa.review.set_forms import QuestionForm
from tests import factories
from tests.factories import answered


def form_for(question, **changes):
    initial = {name: "" if value is None else value for name, value in QuestionForm.initial_of(question).items()}
    return initial | {"based_on": 1} | changes


def edit(client, key="CQ3", **changes):
    question = sets.current_set().question(key)
    response = client.post(f"/question-sets/breast/questions/{key}/", form_for(question, **changes))
    if response.status_code == 200 and "definition" in response.context:
        sent = {name: response.context[name] for name in ("definition", "based_on")}
        return client.post(reverse("confirm-set-edit", args=["breast"]), sent | {key: "new"})
    return response


def test_saving_a_question_unchanged_changes_nothing(browse, curator):
    for key in sets.current_set().questions:
        assert edit(browse(curator), key).status_code == 302
    assert sets.current_set().number == 1


@pytest.mark.parametrize("name", ["lung", "colorectal", "prostate", "any-cancer"])
def test_the_editor_gives_back_every_built_in_question_as_it_was(name):
    definition = builtin_definition(name)
    for key, question in build_set(name, definition).questions.items():
        sent = {field: str(value).replace("\n", "\r\n") for field, value in form_for(question).items()}
        form = QuestionForm(sent, initial=QuestionForm.initial_of(question))
        assert form.is_valid(), form.errors
        assert form.applied_to(definition["questions"][key]) == definition["questions"][key]


def test_words_codes_and_findings_are_edited_as_plain_text(browse, curator):
    client, options = browse(curator), {"options": "0\n1+\n2+\n3+\nUnknown", "finding": "2+\n3+", "all_clear": "0"}
    edit(client, "CQ24", **options, synonyms="0 = ultralow; null", codes="3+ = X3", terms="HER2; c-erbB-2")
    question = sets.current_set().question("CQ24")
    assert (question.synonyms, question.codes) == ({"0": ["ultralow", "null"]}, {"3+": "X3"})
    assert (question.terms, question.misses("3+", "0"), question.misses("1+", "0")) == (
        ["HER2", "c-erbB-2"],
        True,
        False,
    )
    for fields, message in [
        ({"codes": "Ductl = 8500/3"}, "“Ductl” is not one of the options."),
        ({"synonyms": "ILC"}, "Write each line as an option"),
        ({"finding": "Lobular"}, "needs both"),
        ({"staging": "lung T"}, "staging is for a code"),
    ]:
        assert message in edit(client, "CQ5", based_on=2, **fields).text


def test_another_type_keeps_the_all_clears_that_the_form_showed(browse, curator):
    edit(browse(curator), "CQ12", type="code")
    question = sets.current_set().question("CQ12")
    assert (question.type, question.misses("Yes", "No")) == ("code", True)


def test_an_all_clear_is_not_lost_with_its_options_name(db):
    definition = {
        "title": "Own",
        "questions": {"M": builtin_definition("breast")["questions"]["CQ12"] | {"not_when": {}}},
    }
    sets.save_set(SYSTEM, "own", definition)
    definition["questions"]["M"] |= {"options": ["Yes", "Absent", "Unknown"], "synonyms": {}}
    with pytest.raises(Refusal, match="name no option"):
        save_edit(SYSTEM, "own", definition, 1, {"M": Verdict(same_meaning=False)})
    save_edit(SYSTEM, "own", definition, 1, {"M": Verdict(same_meaning=True, renamed={"No": "Absent"})})
    assert sets.current_set("own").question("M").misses("Yes", "Absent")


def test_a_change_makes_a_version_and_leaves_old_answers_as_they_were(browse, curator, reader, patient):
    reader.favours = ["Left"]
    (queued,) = submission.ask_standard(SYSTEM, patient.public_id, ["CQ3"], "fi")
    edit(browse(curator), first="Which side?", options="Sinister\nDexter\nUnknown")
    old = answered(queued)
    assert (old.shown, old.job.standard_question.options[0]) == ("Vasen", "Left")
    reader.favours = ["Sinister"]
    new = answered(submission.ask_standard(SYSTEM, patient.public_id, ["CQ3"])[0])
    assert (new.value, new.job.text, reader.prompts[-1].stem) == ("Sinister", "Which side?", "Answer:")
    assert new.question_version != old.question_version
    assert "Vasen" in browse(curator).get(f"/patients/{patient.public_id}/").text


def test_a_changed_question_loses_its_calibration_and_the_others_keep_theirs(browse, curator, study):
    run = study.run(study.patients("F", 12))
    calibrate_run(SYSTEM, run.pk)
    patient_id = run.jobs.first().version.patient.public_id
    edit(browse(curator), "CQ5", first="Which type?")
    assert answered(submission.ask_standard(SYSTEM, patient_id, ["CQ3"])[0]).calibrated
    edit(browse(curator), first="Which side?", based_on=2)
    assert not answered(submission.ask_standard(SYSTEM, patient_id, ["CQ3"])[0]).calibrated
    assert study.report(run)["accuracy"] == 1.0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"based_on": 0, "title": "Laterality"}, "changed or made meanwhile"),
        ({"options": "Left\nleft"}, "an option twice"),
        ({"type": "number"}, "needs a range"),
        ({"not_when": "CQ4 = Perhaps"}, "which it cannot be"),
        ({"key": "CQ4", "remove": ""}, "A rule names CQ4"),
    ],
)
def test_a_bad_edit_is_refused_with_its_cause(browse, curator, changes, message):
    changes = dict(changes)
    assert message in edit(browse(curator), changes.pop("key", "CQ3"), **changes).text
    assert sets.current_set().number == 1


def test_a_set_goes_out_and_comes_back_as_a_file(browse, curator, clinician):
    client = browse(curator)
    sets.current_set()
    exported = client.get("/question-sets/breast/versions/1.json").content
    for content in (exported, exported.decode().encode("utf-16")):
        client.post("/question-sets/", {"name": "ours", "file": SimpleUploadedFile("set.json", content)})
    ours = sets.current_set("ours")
    assert (ours.number, ours.questions) == (1, sets.current_set().questions)
    assert browse(clinician).post("/question-sets/", {"name": "theirs"}).status_code == 403


def test_a_set_made_in_the_browser_is_offered_and_answered(browse, curator, reader):
    client, patient = browse(curator), factories.patient(text="Adenocarcinoma (EGFR+) of the lung.")
    client.post("/question-sets/", {"name": "thoracic", "title": "Lung cancer"})
    question = {"key": "l1", "title": "Driver", "type": "choice", "first": "Which driver?", "second": "Which mutation?"}
    client.post("/question-sets/thoracic/new/", question | {"options": "EGFR+\nALK+\nUnknown", "based_on": 1})
    client.post("/question-sets/thoracic/", {"title": "Lung cancer", "offered": "on", "based_on": 2})
    assert 'data-set="thoracic" data-key="L1"' in client.get(f"/patients/{patient.public_id}/").text
    reader.favours = ["EGFR+"]
    client.post(f"/patients/{patient.public_id}/ask/", {"set": "thoracic", "key": "L1"})
    factories.drain()
    answer = Answer.objects.get()
    assert (answer.value, answer.scores["mentions"], len(answer.quotes)) == ("EGFR+", [1, 0, 0], 1)


def test_another_cancer_goes_from_labels_to_calibration(study):
    sites = {f"C{n}": ("Colon", "Rectum")[n % 2] for n in range(12)}
    factories.load([{"patient_id": name, "text": f"An adenocarcinoma of the {site}."} for name, site in sites.items()])
    rows = [{"patient_id": name, "question": "CR1", "answer": site} for name, site in sites.items()]
    assert import_labels(SYSTEM, factories.table(rows), "colorectal").added == 12
    study.reader.favours = lambda record, _: ["Colon" if "Colon" in record else "Rectum"]
    run = study.run(question_set="colorectal")
    assert study.report(run)["accuracy"] == 1.0
    assert list(calibrate_run(SYSTEM, run.pk).covers) == ["CR1"]
    assert not any("breast" in (each.question + each.stem).lower() for each in study.reader.prompts)


def test_an_answer_to_a_question_that_does_not_apply_goes_to_review(reader, patient):
    reader.favours = ["DCIS", "Ductal"]
    submission.ask_standard(SYSTEM, patient.public_id, ["CQ4", "CQ5"])
    factories.drain()
    assert "does not apply when CQ4 is DCIS" in fact_of(Answer.objects.get(job__key="CQ5")).reasons[-1]["message"]


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 99)
    | st.sampled_from(["", "(", "yp", "code", "number", "CR1", "None", "\ud83d", "a{99999999999}"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["CR1", "fi", "Colon"]), inner),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(["CR1", "CR2", "CR3"]),
    st.sampled_from(["type", "options", "range", "mentions", "wordings", "not_when", "x"]),
    VALUES,
)
def test_a_damaged_definition_is_refused_or_works(key, field, value):
    definition = read_definition(json.dumps(builtin_definition("colorectal")).encode())
    definition["questions"][key][field] = value
    try:
        question = build_set("damaged", definition).question(key)
    except CatalogError:
        return
    assert all(question.option_named(option) == option and option.encode() for option in question.options)
    assert len(recipe("study").choice(question, Variant()).wordings) == 2
    assert len(count_mentions(question, question.options, "pT3 of the colon")) == len(question.options)


def remove(client, key):
    """Up to the confirmation. Returns what confirms it."""
    asked = client.post(f"/question-sets/breast/questions/{key}/", {"remove": ""})
    assert "can put it back" in asked.text
    sent = {name: asked.context[name] for name in ("definition", "based_on")}
    return lambda: client.post(reverse("confirm-set-edit", args=["breast"]), sent, follow=True)


def test_removing_a_question_asks_first_and_can_be_undone(study, browse, curator):
    study.patients("P", 1)
    study.label({"P0": "Ductal"}, key="CQ5")
    client, before = browse(curator), sets.current_set()
    confirm = remove(client, "CQ5")
    assert sets.current_set().number == 1
    for _click in range(2):
        assert "Put it back" in confirm().text
    assert (sets.current_set().number, "CQ5" in sets.current_set().questions) == (2, False)
    for _click in range(2):
        assert "Put it back" not in client.post("/question-sets/breast/", {"put_back": "CQ5"}, follow=True).text
    after = sets.current_set()
    assert (after.number, list(after.questions.items())) == (3, list(before.questions.items()))
    assert study.report(study.run(keys=["CQ5"]))["n"] == 1
    assert "never had" in client.post("/question-sets/breast/", {"put_back": "CQ99"}).text


def test_a_new_question_does_not_inherit_the_labels_of_a_removed_one(study, browse, curator):
    study.patients("P", 1)
    study.label({"P0": "Ductal"}, key="CQ5")
    GoldLabel.objects.update(meaning="")  # as the first release stored them
    client, old = browse(curator), sets.current_set().question("CQ5")
    remove(client, "CQ5")()
    definition = sets.current_version().definition
    other = {"title": "Earlier", "wordings": ["An earlier cancer?", "Which before?"], "options": list(old.options)}
    definition["questions"]["CQ5"] = other | {"guidance": ""}
    sets.save_set(SYSTEM, "breast", definition)
    assert not GoldLabel.objects.get(key="CQ5").answers(sets.current_set().question("CQ5"))
