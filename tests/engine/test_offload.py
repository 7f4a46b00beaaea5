"""The placing of layers, on made-up cards. Nothing here runs on a GPU."""

from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.engine import loading
from qa.engine.bindings import log
from qa.engine.bindings.model import Model
from qa.engine.errors import EngineError, OutOfMemory
from qa.engine.offload import MARGIN_BYTES, Gpu, chosen_gpus, layer_bytes, place
from qa.engine.runtime_settings import Overrides, Workload, choose_settings
from tests.engine.tiny_model import write_tiny_model

QWEN3_4B = Workload(parameters=4_022_000_000, cache_values=36 * 8 * 256, attention_values=36 * 32 * 256)
SMOLLM2 = Workload(parameters=135_000_000, cache_values=30 * 3 * 128, attention_values=30 * 9 * 128)


def cards(*rooms):
    return [Gpu(f"GPU{n}", f"Card {n}", MARGIN_BYTES + room, 2**35) for n, room in enumerate(rooms)]


def counts(placement):
    return [count for _, count in placement]


def test_as_many_layers_go_as_fit_and_are_shared_by_free_memory():
    assert counts(place([10] * 12, cards(55))) == [5]
    assert counts(place([10] * 12, cards(300, 100))) == [9, 3]
    assert counts(place([10] * 12, cards(5))) == []
    assert counts(place([10] * 12, cards(5), layers=99)) == [12]


@settings(derandomize=True)
@given(st.lists(st.integers(1, 50), min_size=1, max_size=40), st.lists(st.integers(0, 600), min_size=1, max_size=4))
def test_no_card_is_given_more_than_it_has(sizes, rooms):
    placement = place(sizes, cards(*rooms))
    start = len(sizes) - sum(counts(placement))
    for gpu, count in placement:
        assert sum(sizes[start : start + count]) <= gpu.free - MARGIN_BYTES
        start += count


def test_a_layer_counts_with_its_cache_and_tied_embeddings_as_the_output():
    tensors = {"token_embd.weight": 100, "blk.0.a": 1, "blk.0.b": 2, "blk.1.a": 4}
    assert layer_bytes(tensors, 2, 10) == [13, 14, 100]


def test_one_card_is_used_unless_more_are_asked_for():
    found = cards(1, 2, 3)
    assert chosen_gpus(found, []) == found[:1]
    assert chosen_gpus(found, ["all"]) == found
    assert chosen_gpus(found, ["2", "0"]) == [found[2], found[0]]
    with pytest.raises(EngineError, match=r"names GPU 3.*2 \(Card 2\)"):
        chosen_gpus(found, ["3"])


def test_fewer_layers_are_tried_when_a_card_runs_out(tmp_path, monkeypatch):
    tried = []

    def load(path, placement=(), *, weights=True):
        if weights:
            tried.append(sum(counts(placement)))
        if sum(counts(placement)) > 1:
            raise OutOfMemory("load it")
        return Model(path, weights=weights)

    monkeypatch.setattr(loading.ggml, "gpus", lambda: cards(2**30))
    monkeypatch.setattr(loading, "Model", load)
    path = write_tiny_model(tmp_path / "tiny.gguf")
    with closing(loading.load_model(path, -1, [], None, "f16")):
        assert tried == [3, 2, 1]
    with pytest.raises(OutOfMemory):
        loading.load_model(path, 3, [], None, "f16")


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
    on_gpu = choose_settings(two, replace(QWEN3_4B, on_gpu=True), 30_000)
    assert (on_gpu.batch, on_gpu.attention) == (1024, "auto")
    fixed = choose_settings(Overrides(3, 512, "plain", "bf16"), QWEN3_4B, 6000)
    assert str(fixed) == "threads 3, batch 512, attention plain, cache bf16"
