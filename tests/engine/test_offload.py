"""The placing of layers, on made-up cards. Nothing here runs on a GPU."""

import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccqa_core import progress
from qa.engine import loading
from qa.engine.bindings import ggml, log
from qa.engine.bindings.context import Context, dry_run
from qa.engine.bindings.model import Model
from qa.engine.errors import EngineError, OutOfMemory
from qa.engine.offload import MARGIN_BYTES, Gpu, Placement, Sizes, chosen_gpus, fits, place
from qa.engine.prefix_cache import APART_CELLS
from qa.engine.random_models.families import FAMILIES, write_random_model
from qa.engine.reader import carry_on
from qa.engine.requests import Choice, Prompt, Reading
from qa.engine.runtime_settings import DecodeSettings, Overrides, Workload, choose_settings
from tests.engine.tiny_model import write_tiny_model

NOTE, LONG_NOTE = Reading("Answer.", "The left wrist."), Reading("Answer.", "No change. " * 200)
QWEN3_4B = Workload(parameters=4_022_000_000, cache_values=36 * 8 * 256, attention_values=36 * 32 * 256)
SMOLLM2 = Workload(parameters=135_000_000, cache_values=30 * 3 * 128, attention_values=30 * 9 * 128)


def cards(*rooms):
    return [Gpu(f"GPU{n}", f"Card {n}", MARGIN_BYTES + room, 2**35) for n, room in enumerate(rooms)]


def counts(placement):
    return [count for _, count in placement.shares]


def dense(weights):
    return Sizes(weights, [0] * len(weights))


def test_as_many_layers_go_as_fit_and_are_shared_by_free_memory():
    sizes = dense([10] * 12)
    assert counts(place(sizes, cards(55), 0, 0)) == [5]
    assert counts(place(sizes, cards(55), cache=55, working=10)) == [3]
    assert counts(place(sizes, cards(300, 100), 0, 0)) == [9, 3]
    assert counts(place(sizes, cards(5), 0, 0)) == []
    assert counts(place(sizes, cards(5), 0, 0, layers=99)) == [12]


@pytest.mark.parametrize(("room", "layers", "host_experts"), [(45, 5, 0), (30, 5, 2), (13, 5, 4), (9, 3, 4)])
def test_experts_leave_a_card_before_layers_do(room, layers, host_experts):
    placement = place(Sizes([10, 10, 10, 10, 5], [8, 8, 8, 8, 0]), cards(room), 0, 0)
    assert (placement.layers, placement.host_experts) == (layers, host_experts)


@settings(derandomize=True)
@given(
    st.lists(st.tuples(st.integers(1, 50), st.integers(0, 50)), min_size=1, max_size=40),
    st.lists(st.integers(0, 600), min_size=1, max_size=4),
    st.integers(0, 5),
    st.integers(0, 50),
)
def test_no_card_is_given_more_than_it_has(layers, rooms, cache, working):
    sizes = Sizes([*map(sum, layers), 7], [*(experts for _, experts in layers), 0])
    placement = place(sizes, cards(*rooms), cache * len(layers), working)
    taken = [own + cache + experts * (n >= placement.host_experts) for n, (own, experts) in enumerate(layers)] + [7]
    start = len(taken) - placement.layers
    for gpu, count in placement.shares:
        assert sum(taken[start : start + count]) + working <= gpu.free - MARGIN_BYTES
        start += count
    assert fits(sizes, placement, cache * len(layers), working)


def test_a_layer_counts_with_its_cache_and_tied_embeddings_as_the_output():
    sizes = Sizes.of({"token_embd.weight": 100, "blk.0.a": 1, "blk.0.ffn_up_exps.weight": 2, "blk.1.a": 4}, 2)
    assert [sizes.on_gpu(20, host_experts) for host_experts in (0, 1)] == [[13, 14, 100], [11, 14, 100]]


def test_one_card_is_used_unless_more_are_asked_for():
    found = cards(1, 2, 3)
    assert chosen_gpus(found, []) == found[:1]
    assert chosen_gpus(found, ["all"]) == found
    assert chosen_gpus(found, ["2", "0"]) == [found[2], found[0]]
    with pytest.raises(EngineError, match=r"names GPU 3.*2 \(Card 2\)"):
        chosen_gpus(found, ["3"])


@pytest.fixture
def made_up_needs(monkeypatch):
    """With part of the model on a card, working memory is larger than with all of it."""

    def measure(path, placement, most_cells, overrides):
        return loading.Needs(most_cells, 2**20 if placement.layers == 3 else 2**22, cache_a_cell=3072)

    monkeypatch.setattr(loading, "_measure", measure)


@pytest.mark.parametrize(
    ("mib", "layers", "cells"), [(30, 3, 8192), (20, 3, 6144), (18, 2, 8192), (12, 1, 8192), (3, 0, 0)]
)
def test_weights_come_before_a_long_records_cache(made_up_needs, tmp_path, monkeypatch, mib, layers, cells):
    monkeypatch.setattr(loading, "RESERVED_CELLS", 6144)
    placement = loading.fit(write_tiny_model(tmp_path / "tiny.gguf"), cards(mib * 2**20), -1, None, Overrides())
    assert (placement.layers, placement.cache_cells) == (layers, cells)


def test_fewer_layers_are_tried_when_a_card_runs_out(made_up_needs, tmp_path, monkeypatch):
    tried = []

    def load(path, placement=None, *, weights=True):
        if placement:
            tried.append(placement.layers)
        if placement and placement.layers:
            raise OutOfMemory("load it")
        return Model(path, weights=weights)

    monkeypatch.setattr(loading.ggml, "gpus", lambda: cards(2**25))
    monkeypatch.setattr(loading, "Model", load)
    path = write_tiny_model(tmp_path / "tiny.gguf")
    with closing(loading.load_model(path, -1, [], None, Overrides())):
        assert tried == [3, 0]
    with pytest.raises(OutOfMemory):
        loading.load_model(path, 3, [], None, Overrides())


@pytest.mark.parametrize("family", ["qwen3-moe", "gemma3", "hybrid", "recurrent"])
def test_a_dry_run_tells_the_cache_that_a_context_takes(family, tmp_path, monkeypatch):
    monkeypatch.setattr(log, "_ON_HOST", re.compile("nothing"))
    path, plan = write_random_model(tmp_path / "model.gguf", *FAMILIES[family]), DecodeSettings(1)
    with closing(Model(path, Placement(host_experts=1), dry=True)) as model:
        need = dry_run(model, 4096, plan, cache_on_host=False)
    with closing(Model(path, Placement(host_experts=1))) as model, closing(Context(model, 4096, plan)) as context:
        assert context.gpu_bytes == pytest.approx(need.cache + need.working, rel=0.01)
    assert min(need) > 0


def test_dry_runs_on_a_device_give_the_cache_of_any_length(tmp_path):
    path, (cpu,) = write_tiny_model(tmp_path / "tiny.gguf"), ggml.devices(0)
    needs = loading._measure(path, Placement(((cpu, 3),)), 8192, Overrides())
    with closing(Model(path)) as model:
        assert needs.cache(4096) == pytest.approx(model.workload.cache_bytes(4096 + APART_CELLS, "f16"), rel=0.1)


def as_if_on_gpu(reader, cache_cells):
    reader.cache.close()
    reader.model.workload = replace(reader.model.workload, on_gpu=True)
    reader.model.placement = Placement(cache_cells=cache_cells)
    return reader


def test_only_a_long_record_has_its_cache_on_the_host(tiny):
    reader, on_host = as_if_on_gpu(tiny(), 4096), []
    for reading in (NOTE, LONG_NOTE, NOTE):
        reader.read(reading, [], carry_on)
        on_host.append(reader.cache.context.cache_on_host)
    assert on_host == [False, True, False]


def test_a_context_that_would_leave_a_card_no_room_is_refused(tiny, monkeypatch):
    reader, free = as_if_on_gpu(tiny(), 4096), [2**30, 0, 0, 0]
    reader.model.placement = Placement(((cards(0)[0], 3),), cache_cells=4096)
    monkeypatch.setattr(ggml, "memory", lambda _: (free.pop(), 2**35))
    with pytest.raises(OutOfMemory):
        reader.read(NOTE, [], carry_on)
    reader.read(NOTE, [], carry_on)
    assert reader.cache.context.cache_on_host


def test_more_outputs_than_a_gpu_holds_at_once_score_the_same(tiny):
    wide = Overrides(threads=2, batch=1024, attention="plain", cache_type="f32")
    choice = Choice((Prompt("\n\nWhich?"),), {str(n): (f" {n} and so on",) for n in range(60)}, "mean")
    readers = tiny(overrides=wide), as_if_on_gpu(tiny(overrides=wide), 4096)
    for reader in readers:
        reader.read(NOTE, choice.wordings, carry_on)
    whole, split = (reader.score([choice])[0][0].options for reader in readers)
    assert [reader.cache.context.outputs for reader in readers] == [1024, 256]
    assert split == pytest.approx(whole, abs=1e-4)


def test_the_drivers_reason_outlives_an_abort_and_nothing_else_does(tmp_path, monkeypatch):
    script = """
import ctypes
from ccqa_core import progress
from qa.engine.bindings import ggml, log
progress.join_parent()
for line in (b"invalid token[3] = 4711", b"CUDA error: an illegal memory access was encountered", b"  in function x"):
    log._listen(4, line, None)
ggml.function("ggml_abort", None, ctypes.c_char_p, ctypes.c_int, ctypes.c_char_p)(b"/src/cuda.cu", 9, b"CUDA error")
"""
    monkeypatch.setattr(progress, "signs", progress.signs)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    progress.share_by_file()
    no_core = partial(resource.setrlimit, resource.RLIMIT_CORE, (0, 0))
    ended = subprocess.run([sys.executable, "-c", script], env=os.environ, capture_output=True, preexec_fn=no_core)
    reason = b"CUDA error: an illegal memory access was encountered"
    assert (ended.returncode, progress.signs.last_words) == (-signal.SIGABRT, reason)
    assert ended.stderr == b"llama.cpp ends the process: " + reason + b" (cuda.cu:9: CUDA error)\n"


def test_what_was_offloaded_is_read_from_the_log():
    log.forget()
    for line in (
        b"load_tensors: offloaded 30/37 layers to GPU\n",
        b"load_tensors:   CPU_Mapped model buffer size =   394.12 MiB\n",
        b"load_tensors:        CUDA0 model buffer size =  3000.00 MiB\n",
        b"llama_kv_cache:      CUDA0 KV buffer size =    72.00 MiB\n",
        b"sched_reserve:  CUDA_Host compute buffer size =    21.01 MiB\n",
    ):
        log._listen(2, line, None)
    assert (log.layers_offloaded(), log.bytes_on_gpus()) == (30, 3072 * 2**20)


def test_batches_shrink_as_decodes_grow_slow_and_a_sites_settings_win():
    two = Overrides(threads=2)
    assert [choose_settings(two, SMOLLM2, length).batch for length in (1000, 6000, 30_000)] == [256, 256, 64]
    assert choose_settings(two, QWEN3_4B, 1000).batch == 64
    assert choose_settings(two, replace(QWEN3_4B, has_kernels=True, product_gain=5), 1000).batch == 128
    on_gpu = choose_settings(two, replace(QWEN3_4B, on_gpu=True), 30_000)
    assert (on_gpu.batch, on_gpu.attention) == (1024, "flash")
    fixed = choose_settings(Overrides(3, 512, "plain", "bf16"), QWEN3_4B, 6000)
    assert str(fixed) == "threads 3, batch 512, attention plain, cache bf16"
