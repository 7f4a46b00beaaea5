import json
import shutil
from collections import Counter
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.cohorts.cdm.loading import create_empty
from qa.cohorts.generation.model import Model
from qa.cohorts.guard.running import Query
from qa.cohorts.guard.session import Database, Limits, Session
from qa.cohorts.linking.slots import fill_query, slots_in
from qa.cohorts.retrieval.library import Library
from qa.cohorts.retrieval.stores import LocalStore
from qa.cohorts.scoring.results import same_rows
from qa.cohorts.scoring.running import Bench, with_gold
from qa.cohorts.scoring.tasks import Task, family, own_tasks, split
from qa.cohorts.tasks_bank.bank import TIERS, templates
from tests import omop
from tests.scripted import ScriptedReader

pytestmark = pytest.mark.slow


def test_every_task_runs_on_an_empty_database_of_the_specification(tmp_path):
    create_empty(tmp_path / "empty.duckdb", "test")
    assert len(templates()) >= 120

    with Session(Database("duckdb", str(tmp_path / "empty.duckdb")), Limits()) as session:
        for template in templates():
            assert slots_in(template.sql) == {term.slot for term in template.terms}
            query = Query(fill_query(template.sql, dict.fromkeys(slots_in(template.sql), "1")), session)
            query.verify_aggregate()
            assert query.rows().columns


@pytest.mark.parametrize("dialect", omop.DIALECTS)
def test_composed_queries_agree_with_the_tasks_own_on_the_demo(dialect):
    with Session(omop.database(dialect), Limits()) as session:
        bench = Bench(session, Library(LocalStore(), None), Model(ScriptedReader), fills=False)
        golds = list(with_gold(own_tasks(templates(), session), bench, zero_is_empty=True))
        scored = [bench.score(task, gold, "full") for task, gold in golds if not isinstance(gold, str)]

    assert [gold for _, gold in golds if isinstance(gold, str) and "fails" in gold] == []
    assert [each.task.question for each in scored if each.outcome == "wrong"] == []
    assert [each.draft.attempts for each in scored if any(attempt.stage for attempt in each.draft.attempts)] == []
    assert sum(each.outcome == "right" for each in scored) > 0.8 * len(scored) > 50


@pytest.mark.parametrize("dialect", omop.DIALECTS)
def test_the_demos_own_question_is_answered(dialect):
    own = (
        "SELECT COUNT(DISTINCT p.person_id) FROM person p JOIN drug_exposure d ON d.person_id = p.person_id "
        "JOIN concept c ON c.concept_id = d.drug_concept_id WHERE c.concept_name = 'Tamoxifen' "
        "AND p.gender_concept_id = 8532 AND EXTRACT(YEAR FROM d.drug_exposure_start_date) - p.year_of_birth > {}"
    )
    with Session(omop.database(dialect), Limits()) as session:
        bench = Bench(session, Library(LocalStore(), None), Model(ScriptedReader), fills=False)
        tasks = [Task("", f"How many women over {age} were given tamoxifen?", own.format(age)) for age in (40, 60)]

        assert [bench.score(task, bench.gold(task), "full").outcome for task in tasks] == ["right", "right"]
        assert bench.gold(tasks[0]).rows > bench.gold(tasks[1]).rows


def test_the_halves_are_stratified_and_share_no_paraphrase():
    indexed, scored = split(templates())

    assert Counter([*indexed, *scored]) == Counter(templates())
    assert not set(map(family, indexed)) & set(map(family, scored))
    assert all(abs(sum(t.tier == tier for t in indexed) - sum(t.tier == tier for t in scored)) <= 1 for tier in TIERS)
    assert set(split(templates()[::-1])[1]) == set(scored)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 5), st.floats(1, 99), st.none()), min_size=1),
    st.randoms(),
)
def test_order_and_rounding_do_not_matter(rows, random):
    order = random.sample(range(4), 4)
    other = [[round(row[i], 2) if i == 2 else row[i] for i in order] for row in random.sample(rows, len(rows))]

    assert same_rows(rows, other)
    assert not same_rows(rows, other[1:])


@pytest.mark.parametrize(
    ("gold", "given"),
    [([[100]], [[101]]), ([[0]], [[0.4]]), ([[50]], [[0.5]]), ([[1]], [[1, 1]]), ([[0]], [[None]]),
     ([["a", 1], ["b", 2]], [["a", 2], ["b", 1]]), ([[1], [1], [2]], [[1], [2], [2]])],
)  # fmt: skip
def test_other_results_differ(gold, given):
    assert not same_rows(gold, given)


@pytest.fixture
def evaluate(reader, settings, tmp_path, small_file, vector_folder):
    settings.CCQA_HOME, settings.CCQA_MODELS = tmp_path, vector_folder
    shutil.copy(small_file, tmp_path / "omop.duckdb")

    def run(content, *arguments):
        (tmp_path / "tasks.jsonl").write_text(content, encoding="utf-8-sig")
        output = StringIO()
        call_command(
            "cohorts", "evaluate", tmp_path / "tasks.jsonl", "--json", *arguments, stdout=output, stderr=StringIO()
        )
        return json.loads(output.getvalue())

    return run


TASKS = "\r\n".join(
    json.dumps({"question": question, "sql": sql})
    for question, sql in [
        ("How many patients are there?", "SELECT 6"),
        ("How many patients have asthma?", "SELECT 4"),
        ("How many patients wheeze?", "SELECT 1"),
        ("Count the patients by sex", "SELECT 3, 'MALE' UNION SELECT 3, 'FEMALE'"),
        ("Who died?", "SELECT person_id FROM death"),
    ]
)


def test_a_file_is_scored_by_execution_and_a_second_run_goes_on_from_the_first(evaluate, reader):
    reader.reply = "COUNT(*) FROM person"

    report = evaluate(TASKS, "--modes", "full,zero-shot")

    assert (report["n"], report["accuracy"], report["other"]["right"]) == (4, 0.5, 1)
    assert [report["single_value"][outcome] for outcome in ("right", "wrong", "declined")] == [1, 1, 1]
    assert report["skipped"] == [{"id": "5", "reason": "Its result is empty here."}]
    assert report["mcnemar"] == [{"a": "full", "b": "zero-shot", "only_a": 1, "only_b": 0, "p": 1.0}]

    reader.prompts.clear()
    assert evaluate(TASKS, "--modes", "full,zero-shot") == report
    assert not [prompt for prompt in reader.prompts if "SELECT" in prompt.stem]


def test_the_parser_the_models_plan_its_sql_and_a_given_plan_are_scored_side_by_side(evaluate, reader):
    reader.reply = "COUNT(*) FROM person"
    asthma = {"rows": [{"kind": "Condition", "concepts": [[11, "Asthma"]]}]}
    tasks = [
        {"question": "How many patients are there?", "sql": "SELECT 6"},
        {"question": "How many patients are troubled by asthma?", "sql": "SELECT 3", "plan": asthma},
    ]

    report = evaluate("\n".join(map(json.dumps, tasks)), "--modes", "full,parser,plan,retrieval,form")

    right = {mode: figures["right"] for mode, figures in report["modes"].items()}
    assert right == {"full": 1, "parser": 1, "plan": 2, "retrieval": 1, "form": 1}
    assert (report["declined"], report["proposals"]["right"]) == (1, 1)


@pytest.mark.parametrize(
    ("content", "reason"), [("", "no task"), ("{", "Line 1 .* not JSON"), ('\n{"sql": 1}', "Line 2 .* needs")]
)
def test_a_bad_file_is_refused(evaluate, content, reason):
    with pytest.raises(CommandError, match=reason):
        evaluate(content)
