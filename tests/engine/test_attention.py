from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.engine.attention import Attention
from qa.engine.errors import OutOfMemory
from qa.engine.reader import carry_on
from tests.engine.conftest import EXACT
from tests.engine.test_reading import FIRST, PROMPT, scores_of


def by_definition(queries, keys, values, mask, scale):
    group = queries.shape[1] // keys.shape[1]
    keys, values = (np.repeat(each.astype(float), group, axis=1) for each in (keys, values))
    scores = np.einsum("qhw,khw->hqk", queries.astype(float), keys) * scale + mask
    weights = np.exp(scores - scores.max(axis=2, keepdims=True))
    return np.einsum("hqk,khw->qhw", weights / weights.sum(axis=2, keepdims=True), values)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    tokens=st.sampled_from([1, 3, 40, 130]),
    cells=st.integers(1, 1300),
    key_heads=st.integers(1, 3),
    group=st.integers(1, 3),
    threads=st.integers(1, 3),
    offset=st.sampled_from([0, 0, 70, 300, -300]),  # the last three would overflow or vanish with no shift
    seed=st.integers(0, 99),
    avx512=st.booleans(),
)
def test_it_equals_the_definition(tokens, cells, key_heads, group, threads, offset, seed, avx512):
    random = np.random.default_rng(seed)
    queries = random.normal(size=(tokens, key_heads * group, 8)).astype(np.float32)
    keys, values = (random.normal(size=(cells, key_heads, width)).astype(np.float16) for width in (8, 5))
    queries[:, :, 0], keys[:, :, 0] = 2, offset
    mask = np.zeros((tokens, cells), np.float16)
    start, end = sorted(random.integers(0, cells + 1, 2))
    mask[:, start:end] = -np.inf
    mask[:, end:][random.random((tokens, cells - end)) < 0.5] = -np.inf
    mask[np.arange(tokens), random.integers(0, cells, tokens)] = 0
    with closing(Attention(threads, avx512=avx512)) as attention:
        found = attention.attend(queries, keys, values, mask, 0.5)
    np.testing.assert_allclose(found, by_definition(queries, keys, values, mask, 0.5), atol=5e-4)


@pytest.mark.parametrize(("cache_type", "taken"), [("f16", True), ("f32", True), ("q8_0", False)])
def test_it_takes_the_steps_that_it_knows_and_agrees_with_llama_cpp(tiny, cache_type, taken):
    ours = tiny(overrides=replace(EXACT, attention="blas", cache_type=cache_type, threads=2))
    theirs = tiny(
        overrides=replace(EXACT, attention="flash" if cache_type == "q8_0" else "plain", cache_type=cache_type)
    )
    assert scores_of(ours, FIRST)[1] == pytest.approx(scores_of(theirs, FIRST)[1], abs=0.02)
    assert bool(ours.cache.context.hook.steps) == taken


@pytest.mark.parametrize(("raised", "seen"), [(KeyboardInterrupt, KeyboardInterrupt), (MemoryError, OutOfMemory)])
def test_a_failure_inside_a_decode_is_not_swallowed_and_leaves_no_trace(tiny, monkeypatch, raised, seen):
    reader = tiny(overrides=replace(EXACT, attention="blas"), keep_bytes=2**24)

    def fail(*_):
        raise raised

    with monkeypatch.context() as patch:
        patch.setattr(Attention, "attend", fail)
        with pytest.raises(seen):
            reader.read(FIRST, [PROMPT], carry_on)
    assert not reader.holds(FIRST)
    assert scores_of(reader, FIRST)[1] == pytest.approx(scores_of(tiny(), FIRST)[1], abs=1e-3)
