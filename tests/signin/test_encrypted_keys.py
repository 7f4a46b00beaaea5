from base64 import b32encode, urlsafe_b64decode

import pytest
from django.core.management import CommandError, call_command

from ccqa_site.signin.models import AuthenticatorApp
from tests.signin.people import Person, is_in, let_pass


def test_the_database_does_not_hold_the_key(ann):
    ann.enrolled()
    stored = AuthenticatorApp.objects.get().key
    assert ann.key.hex() not in stored
    assert b32encode(ann.key).decode() not in stored
    assert ann.key not in urlsafe_b64decode(stored)
    assert len(stored) <= AuthenticatorApp._meta.get_field("key").max_length


def test_a_key_copied_to_another_users_row_does_not_work(ann):
    bob = Person("bob")
    ann.enrolled(), bob.enrolled()
    AuthenticatorApp.objects.update(key=AuthenticatorApp.objects.get(user__username="bob").key)
    assert not is_in(ann.types_both(bob.code(1)).client)


def test_after_a_change_of_secret_key_the_old_one_is_needed_until_rekey(ann, settings):
    ann.enrolled()
    settings.SECRET_KEY_FALLBACKS, settings.SECRET_KEY = [settings.SECRET_KEY], "a new key"
    assert is_in(ann.types_both(ann.code(1)).client)
    call_command("signin", "rekey")
    settings.SECRET_KEY_FALLBACKS = []
    assert AuthenticatorApp.objects.get().bin_key == ann.key


def test_with_the_secret_key_lost_a_recovery_code_lets_the_user_set_up_again(ann, settings):
    ann.enrolled()
    settings.SECRET_KEY = "a new key"
    with pytest.raises(CommandError, match="keys of ann cannot be read"):
        call_command("signin", "rekey")
    refused = ann.types_both(ann.code(1))
    assert ("Type a recovery code" in refused.text, is_in(refused.client)) == (True, False)

    browser = ann.types_both(ann.recovery_codes[0]).client
    assert "scan the new key" in browser.get("/account/").text
    ann.scans(browser.post("/account/", {"action": "enrol", "password": ann.password}, follow=True).text)
    browser.post("/account/second-factor/", {"code": ann.code()})
    let_pass(minutes=1)
    assert is_in(ann.types_both(ann.code(1)).client)
