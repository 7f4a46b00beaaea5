"""A backup opens only with its key, and the site is told until it has shown a copy of that."""

import gzip
import io
import json
import os
import random
import tracemalloc
import zipfile
from contextlib import closing
from pathlib import Path

import pyrage
import pytest
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from pyrage.x25519 import Identity

from ccqa_core.errors import Refusal
from ccqa_site.operations.backup import archive, dump, key_files, keys, restore, sealing
from ccqa_site.operations.backup.findings import findings
from patients.audit import SYSTEM, Actor
from patients.models import AuditEvent
from qa.cohorts import library
from tests import factories
from tests.operations.test_backup import CHUNK, VECTOR, own_home  # noqa: F401

KEY = Identity.generate()
PUBLIC = str(KEY.to_public())
TOLD = "No copy of the backup key has been confirmed"
FACTS = {"release": "1", "taken_at": "", "key_fingerprint": "", "migrations": [], "tables": {}, "home": "/"}


@pytest.fixture
def site_home(db, settings, tmp_path):
    settings.CCQA_HOME = tmp_path / "home"
    settings.CCQA_HOME.mkdir()
    return settings.CCQA_HOME


def command(*arguments):
    call_command(*map(str, arguments), "--json", stdout=(printed := io.StringIO()), stderr=io.StringIO())
    return json.loads(printed.getvalue())


def written(path, content):
    with archive.writing(path, PUBLIC) as writer:
        writer.add("member", content)
        writer.finish(FACTS)
    return path


@pytest.mark.slow
def test_a_backup_shows_nothing_without_its_key(own_home, tmp_path, monkeypatch):  # noqa: F811
    def add_and_look(writer, *arguments):
        add(writer, *arguments)
        seen.update(folder.iterdir())

    factories.patient(name="Zqmarker")
    with closing(library.open_store()) as store:
        store.replace(CHUNK.origin, [CHUNK], VECTOR[None])
    add, seen, folder = archive.Writer.add, set(), tmp_path / "backups"
    folder.mkdir()
    monkeypatch.setattr(archive.Writer, "add", add_and_look)
    summary = command("backup", folder)
    assert (len(seen), list(folder.iterdir())) == (1, [Path(summary["file"])])
    assert TOLD in summary["notes"][-1]

    (key,) = key_files.held().values()
    assert key_files.own_file().stat().st_mode & 0o777 == 0o600
    with zipfile.ZipFile(summary["file"]) as file:
        members = {name: file.read(name) for name in file.namelist()}
    clear = json.loads(members.pop("manifest.json"))
    assert (clear["version"], clear["key"], len(clear)) == (2, summary["key"], 6)
    # With age and gzip alone, as the manual says.
    opened = {name: gzip.decompress(pyrage.decrypt(content, [key])) for name, content in members.items()}
    assert b"Zqmarker" in opened["tables/patients_patient.jsonl.gz.age"]
    assert opened["home/secret_key.gz.age"] == (own_home / "secret_key").read_bytes()


@pytest.mark.slow
def test_a_missing_or_wrong_key_is_named(own_home, tmp_path, monkeypatch):  # noqa: F811
    summary, copy = command("backup", tmp_path), tmp_path / "copy"
    check = ("restore", "--check", summary["file"])
    assert command(*check)["key"] == summary["key"]
    for text, message in [(str(KEY), f"wrong key: it is {PUBLIC}"), (str(KEY)[:-1], "or a mistyped one")]:
        copy.write_text(text)
        with pytest.raises(CommandError, match=message):
            command(*check, "--key", copy)
    key_files.own_file().replace(copy)
    with pytest.raises(CommandError, match=f"encrypted for the key {summary['key']}.*--key FILE"):
        command(*check)
    assert command(*check, "--key", copy)["rows"] == summary["rows"]
    monkeypatch.setattr("sys.stdin", io.StringIO(copy.read_text().lower()))
    assert command(*check, "--key", "-")["rows"] == summary["rows"]


@pytest.mark.slow
def test_a_plain_backup_must_be_asked_for_and_is_format_1(own_home, tmp_path):  # noqa: F811
    summary = command("backup", tmp_path, "--unencrypted")
    assert (restore.check(Path(summary["file"])).manifest["version"], keys.current()) == (1, None)
    assert "not encrypted" in summary["notes"][0]
    assert AuditEvent.objects.get(action="backup").subject == "not encrypted"


@pytest.mark.slow
def test_earlier_backups_open_after_a_new_key(own_home, tmp_path):  # noqa: F811
    first = dump.back_up(SYSTEM, tmp_path / "first.zip")
    keys.confirm(SYSTEM, key_files.held())
    assert dump.back_up(SYSTEM, tmp_path / "second.zip").notes == []
    assert command("backup_key", "new")["confirmed_at"] is None
    third = dump.back_up(SYSTEM, tmp_path / "third.zip")
    assert TOLD in third.notes[0]
    assert len({restore.check(each.file).manifest["key"] for each in (first, third)}) == 2


def test_administrators_are_told_until_one_gives_the_key(site_home, browse, curator):
    administrator, path = Actor(factories.user("administrator")), "/status/backup-key/"
    assert TOLD not in browse(administrator).get("/status/").text
    secret = command("backup_key", "show")["secret"]
    assert TOLD in browse(administrator).get("/account/").text
    status = browse(curator).get("/status/").text
    assert (TOLD in status, "No copy confirmed" in status) == (False, True)
    assert browse(curator).post(path, {"key": secret}).status_code == 403

    client = browse(administrator)
    assert secret not in client.get(path).text
    for typed, told in [(str(KEY), "another key"), (keys.current().public, "no backup key"), (secret[:-1], "mistyped")]:
        page = client.post(path, {"key": typed}).text
        assert told in page and secret[:-1] not in page
    assert keys.needs_copy()
    assert "A copy was confirmed" in client.post(path, {"key": f" {secret} "}, follow=True).text
    assert TOLD not in client.get("/status/").text
    logged = AuditEvent.objects.filter(action__contains="backup_key").exclude(username="curator").order_by("pk")
    assert [each.allowed for each in logged] == [True, True, False, False, False, True]


def test_only_a_copy_outside_the_home_confirms(site_home, tmp_path):
    command("backup_key", "export", copy := tmp_path / "safe")
    assert copy.stat().st_mode & 0o777 == 0o600
    (link := tmp_path / "link").symlink_to(key_files.own_file())
    for arguments, message in [(("export", copy), "exists"), (("confirm", link), "in the site's home")]:
        with pytest.raises(CommandError, match=message):
            command("backup_key", *arguments)
    assert command("backup_key", "status")["confirmed_at"] is None
    copy.write_text(copy.read_text(), encoding="utf-16")
    assert command("backup_key", "confirm", copy)["confirmed_at"]


def test_a_host_without_the_key_uses_it_only_once_a_copy_is_confirmed(site_home):
    first = keys.for_backups(SYSTEM)
    key_files.own_file().unlink()
    second = keys.for_backups(SYSTEM)
    assert second != first and list(key_files.held()) == [second.public]
    keys.confirm(SYSTEM, key_files.held())
    key_files.own_file().unlink()
    assert keys.for_backups(SYSTEM) == second
    with pytest.raises(Refusal, match="on the host that made it"):
        keys.reveal(SYSTEM)


@examples(max_examples=60, derandomize=True, deadline=None)
@given(share=st.floats(0, 1, exclude_max=True), bit=st.sampled_from([None, *range(8)]))
def test_damage_to_an_encrypted_file_is_refused_or_harmless(tmp_path_factory, share, bit):
    member = random.Random(0).randbytes(300)
    file = written(tmp_path_factory.getbasetemp() / "sealed.zip", [member])
    content = bytearray(file.read_bytes())
    place = int(share * len(content))
    content[place:] = b"" if bit is None else bytes([content[place] ^ 1 << bit]) + content[place + 1 :]
    file.write_bytes(content)
    try:
        with archive.reading(file, lambda _: KEY) as reader, reader.open("member") as opened:
            assert opened.read() == member
    except Refusal as refusal:
        assert "damaged" in str(refusal)


@examples(max_examples=30, derandomize=True, deadline=None)
@given(sizes=st.lists(st.sampled_from([0, 1, 8191, 65_536, 70_000]), max_size=4), compress=st.booleans())
def test_any_stream_comes_back_and_none_that_is_cut_short_passes(sizes, compress):
    blocks = [random.Random(size).randbytes(size) for size in sizes]
    sealing.seal(blocks, sealed := io.BytesIO(), PUBLIC, compress)
    with sealing.unsealed(io.BytesIO(sealed.getvalue()), KEY) as stream:
        assert stream.read() == b"".join(blocks)
    with pytest.raises((EOFError, OSError)), sealing.unsealed(io.BytesIO(sealed.getvalue()[:-1]), KEY) as stream:
        stream.read()


@pytest.mark.parametrize("room", [0, 250, 70_000])
def test_a_disk_that_fills_at_any_write_fails_the_backup(room):
    class Disk(io.BytesIO):
        def write(self, data):
            if self.tell() + len(data) > room:
                raise OSError(28, "No space left on device")
            return super().write(data)

    with pytest.raises(OSError, match="No space left"):
        sealing.seal([os.urandom(room + 100)], Disk(), PUBLIC)


def test_memory_does_not_grow_with_the_size(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "_LARGEST_MANIFEST", 2**16)  # reading sets that much aside
    block, count = os.urandom(2**18), 100
    tracemalloc.start()
    with archive.reading(written(tmp_path / "large.zip", [block] * count), lambda _: KEY) as reader:
        assert reader.manifest["members"]["member"]["bytes"] == len(block) * count
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(block) * count / 4


def test_the_doctor_warns_until_a_copy_is_confirmed(site_home):
    def states():
        return {check: state for check, state, _message in findings()}

    keys.for_backups(SYSTEM)
    assert states() == {"backup key": "warning", "removals": "ok"}
    keys.confirm(SYSTEM, key_files.held())
    assert states()["backup key"] == "ok"
