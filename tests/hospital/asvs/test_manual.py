"""Where the standard asks for a rule to be written down, the manual has it, with the figures that the code uses."""

import re

from django.conf import settings

from ccqa_site.signin import password_words, throttle
from patients.importers import limits
from patients.roles import Role
from tests.conftest import ROOT


def lacking(page, *statements):
    text = " ".join((ROOT / "docs" / f"{page}.md").read_text().split())
    return [each for each in statements if each not in text]


def default(name, value=None):
    return f"| `{name}` | {getattr(settings, name) if value is None else value} |"


def test_it_gives_the_limits_on_guessing():
    counts = (throttle.PER_ACCOUNT_AND_PLACE, throttle.PER_ACCOUNT, throttle.PER_ADDRESS)
    spans = (f"over {throttle.WINDOW_MINUTES} minutes", f"within {throttle.KNOWN_FOR.days} days")
    assert lacking("signing-in", *(f"| {count} f" for count in counts), *spans) == []


def test_it_gives_the_words_that_a_password_cannot_rest_on():
    assert lacking("signing-in", *(f"`{word}`" for word in password_words.WORDS)) == []


def test_it_gives_every_way_to_sign_in():
    assert lacking("signing-in", "## Single sign-on", "## The second factor", "`CCQA_FALLBACK_ACCOUNTS`") == []
    assert lacking("api", "## Tokens", "no second factor") == []


def test_it_gives_how_long_a_session_outlasts_the_providers():
    assert lacking("signing-in", "### When someone is removed", default("CCQA_OIDC_SESSION_MINUTES")) == []


def test_it_gives_a_sessions_lifetimes_which_are_within_nists():
    minutes, hours = settings.CCQA_IDLE_SECONDS // 60, settings.SESSION_COOKIE_AGE // 3600
    assert lacking("signing-in", default("CCQA_IDLE_MINUTES", minutes), default("CCQA_SESSION_HOURS", hours)) == []
    assert (minutes <= 30, hours <= 12) == (True, True)


def test_it_gives_each_roles_rights_and_what_is_hidden_from_whom():
    hidden = ("they see no answers or labels", "counts only", "opens no chart")
    assert lacking("access-and-audit", *(f"| `{role}` |" for role in Role.values), *hidden) == []


def test_it_gives_the_formats_and_limits_of_files():
    statements = (
        "| Format | Gives |",
        f"| {limits.MAX_FILE_BYTES // 2**20} MB |",
        f"{limits.MAX_PACKING_RATIO} times its size",
        f"{limits.MAX_UNPACKED_BYTES // 2**30} GB, {limits.MAX_ARCHIVE_FILES:,} files",
    )
    assert lacking("importing", *statements) == []


def test_it_gives_the_limits_on_use_and_what_waits_in_the_queue():
    assert lacking("access-and-audit", default("CCQA_EMERGENCIES_A_DAY"), default("CCQA_EMERGENCY_MINUTES")) == []
    assert lacking("cohorts", *map(default, ("CCQA_QUERY_SECONDS", "CCQA_QUERY_MB", "CCQA_QUERY_ROWS"))) == []
    assert lacking("api", f"`CCQA_API_MAX_PENDING`, {settings.CCQA_API_MAX_PENDING}") == []
    assert lacking("engine", "## The queue") == []


def test_it_gives_every_setting_that_names_another_machine():
    source = "".join(path.read_text() for path in (ROOT / "ccqa_site").rglob("*.py"))
    names = set(re.findall(r'env\.\w+\("(\w+_(?:URL|HOSTS|ISSUER|STORE))"', source))
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    assert len(names) >= 8
    assert [name for name in names if f"`{name}`" not in manual] == []
