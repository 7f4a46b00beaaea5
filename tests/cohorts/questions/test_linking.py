import pytest

from qa.cohorts.linking.links import Override
from qa.cohorts.linking.vocabulary import Vocabulary


def linked(asker, words, **options):
    draft = asker.draft(f"How many patients had {words}?", **options)
    return [(link.basis, [concept.name for concept in link.concepts]) for link in draft.links]


@pytest.mark.parametrize(
    ("words", "basis", "names"),
    [
        ("childhood asthma", "name", ["Childhood asthma"]),
        ("Marevan", "name", ["Warfarin"]),
        ("strokes", "name", ["Cerebrovascular accident"]),
        ("a history of asthma", "name", ["Asthma"]),
        ("aspirin 81 mg oral tablet", "name", ["Aspirin 81 MG Oral Tablet"]),
        ("ICD-10 code D64.9", "code", ["Anemia"]),
        ("concept id 13", "code", ["Anemia"]),
        ("rib fractures", "words", ["Fracture of rib"]),
        ("a hip fracture", "words", ["Closed fracture of hip"]),
        ("a fracture", "words", ["Fracture of rib", "Closed fracture of hip", "Fracture of spine without cord injury"]),
    ],
)
def test_a_term_is_linked(asker, words, basis, names):
    assert linked(asker, words) == [(basis, names)]


def test_what_a_name_rules_out_is_not_linked_to_it(asker):
    assert linked(asker, "a spine cord injury") == []


def test_plain_wording_is_no_term(asker):
    assert [link.term for link in asker.draft("What is the mean age at first asthma?").links] == ["asthma"]


def test_the_analyst_can_leave_descendants_out_and_change_or_add_a_link(asker):
    assert asker.draft("How many had asthma?").links[0].narrower == 1
    assert asker.rows("How many had asthma?") == [[3]]
    assert asker.rows("How many had asthma?", overrides={"asthma": Override((11,), descendants=False)}) == [[2]]
    assert asker.rows("How many took blood thinners?", overrides={"Blood thinners": Override((21, 23))}) == [[3]]


@pytest.mark.parametrize(
    ("ids", "reason"), [((999,), "no standard concept 999"), ((11, 21), "several domains"), ((), "“asthma”")]
)
def test_a_link_that_cannot_be_used_is_declined(asker, ids, reason):
    assert reason in asker.draft("How many had asthma?", overrides={"asthma": Override(ids)}).refusal


def test_a_name_in_two_domains_is_settled_by_the_wording_or_by_the_model(asker):
    assert asker.draft("How many patients took glucose?").links[0].domain == "Drug"
    assert "“glucose”" in asker.draft("How many patients had glucose?").refusal

    asker.reader.prefers = "measurement"
    assert asker.rows("How many patients had glucose?") == [[2]]


def test_a_misspelling_is_declined_with_a_suggestion(asker):
    draft = asker.draft("How many patients took warfrin?")

    assert not draft.sql
    assert [(each.term, each.suggestions[0].name) for each in draft.unlinked] == [("warfrin", "Warfarin")]


@pytest.mark.parametrize(
    ("text", "names"), [("d64.9", ["Anemia"]), ("23", ["Warfarin"]), ("%", []), ("q'_\\", []), ("zzz", [])]
)
def test_concepts_are_searched(small_session, text, names):
    found = [concept.name for concept in Vocabulary(small_session).search(text)]

    assert found == names
