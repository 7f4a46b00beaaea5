import os
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.engine.kept import disk
from qa.engine.kept.disk import StateFolder
from qa.engine.kept.memory import budget_beside
from qa.engine.kept.vectors import StoredVectors
from qa.engine.random_models.families import FAMILIES
from qa.engine.reader import carry_on
from qa.engine.requests import Reading
from tests.engine.conftest import EXACT
from tests.engine.test_reading import FIRST, PROMPT, SECOND, SIDES, Stop, scores_of, stop_after

KEY, OTHER_KEY = b"a" * 32, b"b" * 32
LONGER = Reading(FIRST.system, FIRST.record + "A new note. " * 40)


@pytest.fixture
def folder(tmp_path):
    return StateFolder(tmp_path / "kept", 2**28)


def files(folder):
    return sorted(path for path in folder.path.rglob("*") if path.is_file())


def read_and_store(reader, reading, locker):
    found = scores_of(reader, reading, keep=True, locker=locker)
    reader.store()
    reader.finish_writing()
    return found


@pytest.mark.parametrize("family", FAMILIES)
def test_after_a_restart_nothing_is_read_again_and_of_a_new_note_only_the_end(tiny, folder, family):
    first, before = read_and_store(tiny(family), FIRST, folder.locker(KEY))
    again, after = read_and_store(tiny(family), FIRST, folder.locker(KEY))
    assert again.reused == first.tokens
    assert after == pytest.approx(before, abs=1e-3)

    kept = len(files(folder))
    longer, scores = read_and_store(tiny(family), LONGER, folder.locker(KEY))
    assert longer.reused >= first.tokens - 32
    assert scores == pytest.approx(scores_of(tiny(family), LONGER)[1], abs=0.01)
    assert len(files(folder)) == kept


def test_records_and_parts_that_memory_cannot_hold_come_back_from_the_disk(tiny, folder):
    reader, locker = tiny(keep_bytes=0), folder.locker(KEY)
    assert (reader.can_keep(5000), reader.can_keep(5000, locker)) == (False, True)
    parts = [FIRST, SECOND, Reading("Answer.", "The last part.")]
    for part in parts:
        reader.read(part, [], carry_on, True, locker)
    for part in parts:
        result = reader.read(part, [PROMPT], stop_after(0), True, locker)
        assert result.reused == result.tokens
    assert len(files(folder)) == len(parts)


@pytest.mark.parametrize("restarted", [False, True])
def test_an_interrupted_reading_goes_on_from_the_disk(tiny, folder, restarted):
    reader = tiny(keep_bytes=0)
    with pytest.raises(Stop):
        reader.read(SECOND, [PROMPT], stop_after(3), True, folder.locker(KEY))
    if restarted:
        reader.store()
        reader.finish_writing()
        reader = tiny()
    else:
        scores_of(reader, FIRST, locker=folder.locker(OTHER_KEY))
    resumed, scores = read_and_store(reader, SECOND, folder.locker(KEY))
    assert resumed.reused == 3 * 256
    assert scores == pytest.approx(scores_of(tiny(), SECOND)[1], abs=1e-3)
    assert len(files(folder)) == 1


def test_a_reading_goes_to_its_own_patients_locker_and_to_no_other(tiny, folder):
    reader, own, other = tiny(), folder.locker(KEY), folder.locker(OTHER_KEY)
    scores_of(reader, FIRST, keep=True, locker=own)
    read_and_store(reader, SECOND, other)
    read_and_store(reader, Reading("Answer.", "Of an evaluation."), None)
    assert [path.parent for path in files(folder)] == sorted([own.path, other.path])
    assert scores_of(tiny(), FIRST, locker=other)[0].reused == 0
    assert scores_of(tiny(), FIRST, locker=own)[0].reused > 0


def test_a_locker_that_is_only_read_from_gains_nothing(tiny, folder):
    read_and_store(tiny(), FIRST, folder.locker(KEY))
    before = files(folder)
    assert read_and_store(tiny(), LONGER, folder.locker(KEY, writes=False))[0].reused > 0
    assert files(folder) == before


def test_a_state_serves_only_the_model_and_the_settings_that_made_it(tiny, folder):
    read_and_store(tiny("qwen3"), FIRST, folder.locker(KEY))
    for reader in (tiny(), tiny("qwen3", overrides=replace(EXACT, cache_type="f16"))):
        assert scores_of(reader, FIRST, locker=folder.locker(KEY))[0].reused == 0


def test_instructions_are_not_read_again_after_a_restart(tiny, folder):
    decoded = []
    for _ in range(2):
        reader = tiny(instructions=folder.locker(KEY))
        reader.score_apart(FIRST, [SIDES], lambda: None)
        reader.store()
        reader.finish_writing()
        decoded.append(reader._apart.context.decoded_tokens)
    assert decoded[0] - decoded[1] == len(reader.chat.prefix(FIRST))


def test_nothing_on_the_disk_is_readable_or_open_to_others(folder):
    state, tokens = np.frombuffer(b"left breast " * 100, np.uint8), tuple(range(100, 200))
    folder.locker(KEY).write(tokens, state)
    (path,) = files(folder)
    assert b"left breast" not in path.read_bytes()
    assert np.array(tokens[:3], "<i4").tobytes() not in path.read_bytes()
    assert [each.stat().st_mode & 0o077 for each in (path, path.parent, folder.path)] == [0, 0, 0]
    shutil.copytree(path.parent, folder.locker(OTHER_KEY).path)
    assert folder.locker(OTHER_KEY).contents() == {}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(size=st.integers(1, 300), at=st.integers(0, 10_000), cut=st.booleans())
def test_a_state_comes_back_whole_or_not_at_all(tmp_path_factory, size, at, cut):
    locker = StateFolder(tmp_path_factory.mktemp("kept"), 2**20).locker(KEY)
    state = np.random.default_rng(size).integers(0, 256, size, np.uint8)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(disk, "_CHUNK_BYTES", 64)
        locker.write((1, 2, 3), state)
        found = locker.contents()[1, 2, 3]
        assert (locker.load(found) == state).all()

        content = bytearray(found.path.read_bytes())
        content[at % len(content)] ^= 1
        found.path.write_bytes(content[: at % len(content)] if cut else content)
        assert locker.load(found) is None
    assert not found.path.exists()


def test_a_disk_that_cannot_be_written_costs_only_the_reading(tiny, tmp_path, caplog):
    (tmp_path / "file").write_text("")
    locker = StateFolder(tmp_path / "file" / "kept", 2**28).locker(KEY)
    assert read_and_store(tiny(), FIRST, locker)[1] == scores_of(tiny(), FIRST)[1]
    assert "could not be written to disk" in caplog.text


def test_the_state_used_longest_ago_makes_room(tmp_path):
    folder = StateFolder(tmp_path, 3500)
    lockers = [folder.locker(bytes([number]) * 32) for number in range(5)]
    for number, locker in enumerate(lockers[:3]):
        locker.write((1,), np.zeros(1000, np.uint8))
        os.utime(locker.contents()[1,].path, (time.time() - 100 + number,) * 2)
    lockers[0].load(lockers[0].contents()[1,])
    lockers[3].write((1,), np.zeros(1000, np.uint8))
    lockers[4].write((1,), np.zeros(4000, np.uint8))
    assert [bool(locker.contents()) for locker in lockers] == [True, False, True, True, False]
    assert folder.used() <= 3500


@pytest.mark.parametrize(("free", "limit", "budget"), [(100, None, 25), (4000, None, 256), (10, 50, 8), (1, None, 0)])
def test_the_disk_is_never_filled(tmp_path, monkeypatch, free, limit, budget):
    usage = shutil.disk_usage(tmp_path)._replace(free=free * 2**30)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert StateFolder(tmp_path / "new", limit and limit * 2**30).budget() == budget * 2**30


def test_a_sweep_leaves_only_recent_states_of_known_owners(folder):
    known, unknown = folder.locker(KEY), folder.locker(OTHER_KEY)
    for locker, tokens in ((known, (1,)), (known, (2,)), (unknown, (1,))):
        locker.write(tokens, np.zeros(10, np.uint8))
    os.utime(known.contents()[2,].path, (time.time() - disk.UNUSED_SECONDS - 1,) * 2)
    (folder.path / "notes.txt").write_text("Not ours.")
    folder.sweep([KEY])
    assert list(known.contents()) == [(1,)]
    assert sorted(folder.path.iterdir()) == [folder.path / "notes.txt", known.path]


@pytest.mark.parametrize(("available", "kept"), [(40, 10), (8, 0), (500, 32)])
def test_memory_for_kept_records_is_sized_from_the_machine(monkeypatch, available, kept):
    monkeypatch.setattr("qa.engine.machine.available_bytes", lambda: available * 2**30)
    assert budget_beside(10 * 2**30) == kept * 2**30


class Counting:
    def __init__(self):
        self.texts = []

    def embed(self, texts):
        self.texts += texts
        return np.array([np.random.default_rng(list(text.encode())).random(384, np.float32) for text in texts])


def test_vectors_are_made_once_and_kept_beside_the_states(tiny, folder):
    read_and_store(tiny(), FIRST, folder.locker(KEY))
    sentences, made = [f"Sentence {number}." for number in range(60)], []
    for count in (20, 20, 21, 60, 60):
        vectors = StoredVectors(embedder := Counting(), folder.locker(KEY).of_kind("vectors"))
        assert (vectors.embed(sentences[:count]) == Counting().embed(sentences[:count])).all()
        vectors.store()
        made.append(len(embedder.texts))
    assert (made, len(files(folder))) == ([20, 0, 1, 40, 0], 2)


def test_a_list_that_is_longer_than_the_disk_keeps_most_of_its_patients_through_the_morning(tmp_path):
    folder, keys, hits = StateFolder(tmp_path, 5500), [bytes([number]) * 32 for number in range(7)], 0
    for key in keys:
        folder.locker(key, ahead=True).write((1,), np.zeros(1000, np.uint8))
    for locker in map(folder.locker, keys):
        if found := locker.contents().get((1,)):
            hits += locker.load(found) is not None
        else:
            locker.write((1,), np.zeros(1000, np.uint8))
    assert hits == 4


def test_a_reading_about_one_tumour_leaves_the_whole_records(tiny, folder):
    first, _ = read_and_store(tiny("gemma3"), FIRST, folder.locker(KEY))
    read_and_store(tiny("gemma3"), LONGER, replace(folder.locker(KEY), replaces=False))
    assert scores_of(tiny("gemma3"), FIRST, locker=folder.locker(KEY))[0].reused == first.tokens
