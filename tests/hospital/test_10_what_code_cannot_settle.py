import pytest

from tests.conftest import ROOT


@pytest.mark.parametrize("words", ["not a certified medical device", "must validate it", "register it"])
def test_the_readme_says_what_a_site_must_do_itself(words):
    assert words in " ".join((ROOT / "README.md").read_text().split())
