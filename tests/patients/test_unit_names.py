import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccqa_core.errors import Refusal
from patients.access import accounts, units
from patients.audit import SYSTEM, Actor
from patients.models import CareUnit, fold_unit_name
from tests import factories


@pytest.mark.parametrize("typed", ["SYÖPÄ 2", "syöpä  2", unicodedata.normalize("NFD", "Syöpä 2")])
def test_another_spelling_means_the_same_unit_and_cannot_be_added(db, typed):
    unit, other = units.add_unit(SYSTEM, "Syöpä 2"), units.add_unit(SYSTEM, "Syopa 2")
    assert units.named(typed) == unit
    for twin in (lambda: units.add_unit(SYSTEM, typed), lambda: units.rename_unit(SYSTEM, other, typed)):
        with pytest.raises(Refusal, match="named Syöpä 2 already"):
            twin()
    assert units.rename_unit(SYSTEM, unit, typed).name == typed


def test_a_command_or_an_import_makes_no_twin(db):
    assert accounts.care_unit("Äitiys") == accounts.care_unit("äitiys")


def test_twins_of_an_earlier_release_stay_apart_until_they_are_renamed(browse, db):
    first, second = CareUnit.objects.create(name="Äitiys"), CareUnit.objects.create(name="äitiys", twin=1)
    pages = browse(Actor(factories.user("administrator")))
    assert "Äitiys, äitiys" in pages.get("/administration/units/").text
    assert [accounts.care_unit(name) for name in ("Äitiys", "äitiys")] == [first, second]
    with pytest.raises(Refusal, match="could mean several"):
        units.named("ÄITIYS")
    units.rename_unit(SYSTEM, second, "Neuvola")
    assert "Rename them apart" not in pages.get("/administration/units/").text
    assert units.once_named("äitiys") == second
    with pytest.raises(Refusal, match="Äitiys, Neuvola"):
        units.named("äitiys")


@settings(derandomize=True, max_examples=200)
@given(st.text("aAäÄöÖåÅßšŠ 2-", max_size=12))
def test_neither_case_nor_composition_changes_a_folded_name(name):
    spellings = (name, name.upper(), name.lower(), unicodedata.normalize("NFD", name), f" {name} ")
    assert len(set(map(fold_unit_name, spellings))) == 1
