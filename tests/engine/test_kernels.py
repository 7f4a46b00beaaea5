import platform
from dataclasses import replace

import gguf
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccqa_site import doctor
from qa.engine.bindings import kernels
from qa.engine.bindings.context import Context
from qa.engine.errors import BadModelFile, OutOfMemory
from qa.engine.reader import carry_on
from tests.engine.conftest import EXACT
from tests.engine.ggml_steps import Steps
from tests.engine.test_reading import FIRST, PROMPT, scores_of

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64" or not kernels.suited(), reason="needs AVX2")
Q8_0 = gguf.GGMLQuantizationType.Q8_0


def by_definition(queries, keys, values, mask, scale):
    group = queries.shape[1] // keys.shape[1]
    keys, values = (np.repeat(each.astype(float), group, axis=1) for each in (keys, values))
    scores = np.einsum("qhw,khw->hqk", queries.astype(float), keys, optimize=True) * scale + mask
    weights = np.exp(scores - scores.max(axis=2, keepdims=True))
    return np.einsum("hqk,khw->qhw", weights / weights.sum(axis=2, keepdims=True), values, optimize=True)


@pytest.mark.parametrize("variant", kernels.suited())
@settings(derandomize=True, max_examples=80, deadline=None)
@given(
    tokens=st.sampled_from([1, 3, 17, 40, 130]),
    blocks=st.integers(1, 12),
    key_heads=st.sampled_from([1, 2, 3, 8]),
    group=st.sampled_from([1, 3, 4]),
    widths=st.sampled_from([(16, 16), (64, 64), (128, 128), (96, 32)]),
    threads=st.sampled_from([1, 2, 3, 7]),
    offset=st.sampled_from([0, 0, 70, 300, -300]),  # the last three would overflow or vanish with no shift
    seed=st.integers(0, 99),
)
def test_attention_equals_the_definition(variant, tokens, blocks, key_heads, group, widths, threads, offset, seed):
    random, cells = np.random.default_rng(seed), 64 * blocks
    queries = random.normal(size=(tokens, key_heads * group, widths[0])).astype(np.float32)
    keys, values = (random.normal(size=(cells, key_heads, width)).astype(np.float16) for width in widths)
    queries[:, :, 0], keys[:, :, 0] = 2, offset
    mask = np.zeros((tokens, cells), np.float16)
    start, end = sorted(random.integers(0, cells + 1, 2))
    mask[:, start:end] = -np.inf
    mask[:, end:] = random.choice([0, -np.inf, -2.5], (tokens, cells - end))
    mask[np.arange(tokens), random.integers(0, cells, tokens)] = 0
    with Steps(variant, threads) as steps:
        found = steps.attention(queries, keys, values, mask, 0.5)
    np.testing.assert_allclose(found, by_definition(queries, keys, values, mask, 0.5), atol=1e-3)


@pytest.mark.parametrize(("width", "cells", "cap"), [(20, 64, 0), (16, 70, 0), (16, 64, 50)])
def test_attention_of_another_kind_is_left_to_llama_cpp(width, cells, cap):
    queries, cache = np.ones((2, 1, width), np.float32), np.ones((cells, 1, width), np.float16)
    with Steps(kernels.best(), 1) as steps:
        assert steps.attention(queries, cache, cache, np.zeros((2, cells), np.float16), 1, cap) is None


@pytest.mark.parametrize("variant", kernels.suited())
@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    tokens=st.integers(2, 70),
    rows=st.integers(16, 200),
    blocks=st.integers(1, 9),
    threads=st.sampled_from([1, 2, 3, 7]),
    size=st.sampled_from([1e-6, 1, 1e6]),
    seed=st.integers(0, 99),
)
def test_a_product_is_that_of_the_rounded_factors(variant, tokens, rows, blocks, threads, size, seed):
    random = np.random.default_rng(seed)
    weights = gguf.quantize(random.standard_t(2, (rows, 32 * blocks)).astype(np.float32), Q8_0)
    weights[0, 2:4] = 127, 128  # the largest byte and the smallest
    # Off whole steps by less than half a step, so that the rounding is known. The first block is empty.
    largest = 2**7 - 1 if "vnni" in variant else 2**15 - 1
    whole = random.integers(1 - largest, largest, (tokens, blocks, 32)).astype(float)
    inputs, steps_of = whole + random.uniform(-0.45, 0.45, whole.shape), size * random.random((tokens, blocks, 1))
    whole[..., 5] = inputs[..., 5] = random.choice([-largest, largest], (tokens, blocks))
    steps_of[0, 0] = 0
    with Steps(variant, threads) as steps:
        found = steps.product(weights, (inputs * steps_of).reshape(tokens, -1).astype(np.float32))
    expected = (whole * steps_of).reshape(tokens, -1) @ gguf.dequantize(weights, Q8_0).T
    np.testing.assert_allclose(found, expected, atol=1e-5 * abs(expected).max())


@pytest.mark.parametrize(
    ("weights", "tokens"),
    [(np.ones((32, 32), np.float16), 8), (np.zeros((7, 34), np.uint8), 8), (np.zeros((32, 34), np.uint8), 1)],
)
def test_other_products_are_left_to_llama_cpp(weights, tokens):
    with Steps(kernels.best(), 1) as steps:
        assert steps.product(weights, np.ones((tokens, 32), np.float32)) is None


@pytest.mark.parametrize(("cache_type", "taken"), [("f16", True), ("f32", True), ("q8_0", False)])
def test_in_a_model_they_take_the_steps_that_they_know_and_agree_with_llama_cpp(tiny, cache_type, taken):
    ours = tiny(overrides=replace(EXACT, attention="blas", cache_type=cache_type, threads=2))
    theirs = tiny(
        overrides=replace(EXACT, attention="flash" if cache_type == "q8_0" else "plain", cache_type=cache_type)
    )
    assert scores_of(ours, FIRST)[1] == pytest.approx(scores_of(theirs, FIRST)[1], abs=0.02)
    assert bool(ours.cache.context.kernels.taken[0]) == taken


@pytest.mark.slow
def test_the_weights_of_a_real_model_are_multiplied_by_them(smol):
    smol.read(FIRST, [PROMPT], carry_on)
    attentions, products = smol.cache.context.kernels.taken
    assert products >= 4 * attentions > 0


def test_a_kernel_without_memory_fails_the_decode_and_leaves_no_trace(tiny, monkeypatch):
    reader = tiny(overrides=replace(EXACT, attention="blas"), keep_bytes=2**24)
    with monkeypatch.context() as patch:
        patch.setattr(kernels.Kernels, "ran_out_of_memory", True)
        with pytest.raises(OutOfMemory):
            reader.read(FIRST, [PROMPT], carry_on)
    assert not reader.holds(FIRST)
    assert scores_of(reader, FIRST)[1] == pytest.approx(scores_of(tiny(), FIRST)[1], abs=1e-3)


def test_where_they_were_not_compiled_llama_cpp_does_all_and_the_doctor_says_so(tiny, monkeypatch):
    expected = scores_of(tiny(), FIRST)[1]
    monkeypatch.setattr(kernels, "best", lambda: "")
    reader = tiny(overrides=replace(EXACT, attention="blas"))
    assert scores_of(reader, FIRST)[1] == pytest.approx(expected, abs=0.02)
    assert reader.cache.context.kernels is None
    assert [each.state for each in doctor.engine_findings() if each.check == "kernels"] == ["warning"]


@pytest.mark.parametrize("variant", kernels.suited())
def test_an_overflow_in_the_cache_spoils_whole_rows(variant):
    queries, keys = np.ones((2, 1, 16), np.float32), np.ones((64, 1, 16), np.float16)
    values = keys.copy()
    values[9, 0, 3] = np.inf
    with Steps(variant, 1) as steps:
        assert np.isnan(steps.attention(queries, keys, values, np.zeros((2, 64), np.float16), 1)).all()


@pytest.mark.parametrize("variant", kernels.suited())
@pytest.mark.parametrize("broken", [np.nan, -np.nan, np.inf, -np.inf])
def test_a_product_never_makes_a_number_of_what_is_none(variant, broken):
    inputs = np.where(np.eye(33, 32), broken, 1).astype(np.float32)
    with Steps(variant, 2) as steps:
        found = steps.product(gguf.quantize(np.ones((16, 32), np.float32), Q8_0), inputs)
    assert np.isfinite(found).any(axis=1).tolist() == [False] * 32 + [True]


def test_a_context_that_gave_no_numbers_is_not_used_again(tiny, monkeypatch):
    reader = tiny()
    monkeypatch.setattr(Context, "_logits", lambda *_: np.full(reader.model.vocabulary_size, np.nan, np.float32))
    with pytest.raises(BadModelFile):
        scores_of(reader, FIRST)
    assert not reader.holds(FIRST)


def test_beside_a_blas_backend_the_products_are_left_to_it(monkeypatch):
    monkeypatch.setattr(kernels, "devices", lambda kind: ["BLAS"])
    with Steps(kernels.best(), 1) as steps:
        assert steps.product(np.zeros((32, 34), np.uint8), np.ones((8, 32), np.float32)) is None
    assert kernels.product_gain() == 1
