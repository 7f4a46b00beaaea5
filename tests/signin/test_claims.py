"""What is believed of a provider's token: its audiences, its time, its second factor and its groups."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccqa_site.signin.claims import rights_from
from ccqa_site.signin.failures import GroupsUnknown
from ccqa_site.signin.provider_settings import Provider, parse_groups
from patients.access import units
from patients.audit import SYSTEM
from patients.models import CareUnit, User
from tests.signin.people import Person, is_in, logged, recovery_codes_in, rights
from tests.signin.provider import GROUPS

OVERAGE = {"_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {"endpoint": "https://graph.test/groups"}}}


def test_a_second_audience_passes_only_when_it_is_listed(arrive, configure, provider, caplog):
    provider.spoil["/token"] = lambda reply: provider.with_claims(reply, aud=["ccqa", "portal"], azp="ccqa")
    assert not is_in(arrive().client)
    assert "also meant for 'portal'" in caplog.text
    configure(trusted_audiences=("portal",))
    assert is_in(arrive().client)


@pytest.mark.parametrize(("age", "clock_behind", "admitted"), [(0, 0, True), (0, 90, True), (30, 0, False)])
def test_after_a_sign_out_the_provider_must_have_asked_again(arrive, client, provider, age, clock_behind, admitted):
    arrive(browser=client)
    client.post("/sign-out/")
    now = int(time.time()) - clock_behind
    provider.spoil["/token"] = lambda reply: provider.with_claims(reply, iat=now, auth_time=now - age)
    assert ("did not check who you are" in arrive(browser=client).text, is_in(client)) == (not admitted, admitted)


def test_auth_time_is_needed_only_when_it_was_asked_for(arrive, client, provider, caplog):
    provider.spoil["/token"] = lambda reply: provider.with_claims(reply, auth_time=None)
    assert is_in(arrive(browser=client).client)
    client.post("/sign-out/")
    assert not is_in(arrive(browser=client).client)
    assert "no auth_time" in caplog.text
    assert logged("sign_in", "allowed", "subject")[-1] == (False, "not asked again")


@pytest.mark.parametrize(
    ("claims", "site", "admitted"),
    [
        ({}, {}, False),
        ({"amr": ["pwd", "pin"], "acr": "1"}, {"second_factor_acr": ("gold",)}, False),
        ({"amr": ["pwd", "otp"]}, {}, True),
        ({"acr": "gold"}, {"second_factor_acr": ("gold",)}, True),
        ({}, {"trust_second_factor": True}, True),
    ],
)
def test_a_required_second_factor_is_not_taken_for_granted(arrive, configure, settings, claims, site, admitted):
    settings.CCQA_REQUIRE_SECOND_FACTOR = True
    configure(**site)
    assert is_in(arrive(**claims).client) == admitted


def test_without_one_at_the_provider_the_user_enrols_and_types_a_code_here(arrive, settings):
    settings.CCQA_REQUIRE_SECOND_FACTOR, settings.CCQA_PASSWORD_SIGN_IN = True, False
    phone, first = Person("unused"), arrive()
    phone.scans(first.client.get(first["Location"]).text)
    codes = recovery_codes_in(first.client.post("/sign-in/enrol/", {"code": phone.code()}).text)
    assert is_in(first.client)

    second = arrive(start="/sign-in/sso/?next=/account/")
    assert not is_in(second.client)
    assert second.client.post(second["Location"], {"code": phone.code(1)})["Location"] == "/account/"
    assert logged("sign_in", "subject") == [("single_sign_on",)] * 2
    assert len(recovery_codes_in(second.client.post("/account/", {"action": "renew", "code": codes[0]}).text)) == 10


def test_a_path_matches_the_group_that_it_spells_out(arrive, configure, caplog):
    configure(groups=GROUPS | parse_groups('{"/it/admins": {"roles": ["administrator"]}}'))
    arrive(groups=["/breast", "/it/admins", "/guests/review"])
    assert rights("s-1") == (["clinician", "administrator"], ["Breast unit"])
    assert "'/guests/review'" in caplog.text


@pytest.mark.parametrize(
    ("claims", "shown", "explained"),
    [
        (OVERAGE, "more groups than", "too many groups"),
        ({"hasgroups": True}, "more groups than", "too many groups"),
        ({}, "named no group", "gave no claim 'groups'"),
        ({"groups": [{"name": "review"}]}, "named no group", "not a list of names"),
        ({"groups": ["/staff/review"]}, "named no group", "'/staff/review'"),
    ],
)
def test_groups_that_cannot_be_told_neither_strip_roles_nor_admit(arrive, configure, caplog, claims, shown, explained):
    configure(groups=GROUPS)
    earlier = arrive(groups=["review"]).client
    refused = arrive(**claims)
    assert (refused.status_code, shown in refused.text, explained in caplog.text) == (403, True, True)
    assert (rights("s-1"), is_in(refused.client), is_in(earlier)) == ((["reviewer"], []), False, False)
    assert logged("sign_in")[-1] == ("s-1", False)
    arrive("s-2", **claims)
    assert User.objects.count() == 1


def test_the_map_follows_a_renamed_unit(arrive, configure):
    configure(groups=GROUPS)
    arrive(groups=["breast"])
    units.rename_unit(SYSTEM, units.named("Breast unit"), "Breast centre")
    arrive(groups=["breast"])
    assert (rights("s-1"), CareUnit.objects.count()) == ((["clinician"], ["Breast centre"]), 1)
    assert len(logged("sync_user")) == 1


def test_a_name_that_could_mean_two_units_gives_neither(arrive, configure, caplog):
    configure(groups=GROUPS)
    CareUnit.objects.create(name="BREAST UNIT"), CareUnit.objects.create(name="breast unit", twin=1)
    arrive(groups=["breast"])
    assert (rights("s-1"), "could mean several" in caplog.text) == ((["clinician"], []), True)


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.lists(st.sampled_from(["/", "review", "Review", "x"]), max_size=4).map("".join), max_size=4))
def test_no_other_spelling_gives_a_groups_rights(groups):
    try:
        roles = rights_from(Provider("https://id.test", "ccqa", groups=GROUPS), {"groups": groups}).roles
    except GroupsUnknown:
        roles = frozenset()
    assert ("reviewer" in roles) == bool({"review", "/review"} & set(groups))
