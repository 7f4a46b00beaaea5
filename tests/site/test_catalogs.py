"""docs/languages.md says how to mend a failure here."""

import re
from string import Formatter

import polib
import pytest

from tests.site.catalogs import FOLDER, marked_messages, message_calls, source_texts

# Placeholders, and the markup that a translation must keep.
KEPT = re.compile(r"%\(\w+\)[sd]|%%|\{\w+(?=[:}])|<[^>]+>")


def entries(name):
    return polib.pofile(str(FOLDER / name))


def translations(entry):
    return list(entry.msgstr_plural.values()) or [entry.msgstr]


def test_the_catalog_holds_just_what_is_marked():
    assert {(entry.msgctxt, entry.msgid) for entry in entries("django.po")} == marked_messages()


def test_the_compiled_catalog_is_current():
    def contents(catalog):
        return {(entry.msgctxt, entry.msgid): translations(entry) for entry in catalog}

    assert contents(polib.mofile(str(FOLDER / "django.mo"))) == contents(entries("django.po"))


@pytest.mark.parametrize("name", ["django.po", "stored.po"])
def test_every_entry_is_translated_and_keeps_its_placeholders(name):
    for entry in entries(name):
        assert entry.translated(), entry.msgid
        for text in translations(entry):
            assert sorted(KEPT.findall(text)) == sorted(KEPT.findall(entry.msgid_plural or entry.msgid)), text
            # Django does not escape a translation, and some stand in attributes.
            assert '"' not in KEPT.sub("", text), text


def test_every_code_is_translated_and_given_its_parameters():
    translated = {entry.msgid: entry.msgstr for entry in entries("stored.po")}
    for code, given in message_calls():
        assert {name for _, name, _, _ in Formatter().parse(code) if name} == given, code
        # A number is formatted as its code says, before it goes into the translation.
        fields = {(name, spec) for _, name, spec, _ in Formatter().parse(translated[code]) if name}
        assert fields == {(name, "") for name in given}, code


def test_every_stored_message_is_still_one_that_the_code_makes():
    """Otherwise rewording a message would turn it back into English unnoticed."""
    assert {entry.msgid for entry in entries("stored.po")} - set(source_texts()) == set()
