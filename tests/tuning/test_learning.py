from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

torch = pytest.importorskip("torch", reason="The tune extra is not installed.")

from qa.engine.errors import BadModelFile  # noqa: E402
from qa.engine.random_models.families import FAMILIES, write_random_model  # noqa: E402
from qa.engine.reader import LlamaReader, carry_on  # noqa: E402
from qa.engine.requests import Choice, Prompt, Reading  # noqa: E402
from qa.engine.runtime_settings import Overrides  # noqa: E402
from qa.engine.self_test import self_test  # noqa: E402
from qa.tuning.learning import attention, course  # noqa: E402
from qa.tuning.learning.agreement import scores_both_ways  # noqa: E402
from qa.tuning.learning.export import write_adapter  # noqa: E402
from qa.tuning.learning.lessons import Exercise, Lesson, Packing  # noqa: E402
from qa.tuning.learning.network import Network  # noqa: E402
from qa.tuning.learning.rounds import plan_rounds  # noqa: E402
from qa.tuning.learning.scoring import ReadRecord  # noqa: E402

pytestmark = pytest.mark.slow

NOTE = Reading("Answer from the note.", "Carcinoma of the left breast, 18 mm, pT1c. " * 8)
SIDE = Choice(
    (Prompt("\n\nWhich side?", "Side:"), Prompt("\n\nWhich breast?", "Breast:")),
    {"Left": (" left", " sin"), "Right": (" right",)},
    scorer="forced",
    ending="clause",
)
CLASS = Choice((Prompt("\n\nT class?", "T:"),), {"T1": (" pT1",), "T1c": (" pT1c",)}, scorer="forced", ending="clause")


class Pair:
    """One file of random weights, in llama.cpp and in PyTorch, both in full precision."""

    def __init__(self, folder, family):
        path = write_random_model(folder / "base.gguf", *FAMILIES[family])
        self.reader = LlamaReader(path, overrides=Overrides(threads=1, cache_type="f32"))
        self.network = Network(path, torch.device("cpu"), torch.float32)
        self.chat, self.untrained, self.adapter = self.reader.chat, self.network.weights(), folder / "adapter.gguf"
        self.random = {name: each + 0.05 * torch.randn_like(each) for name, each in self.untrained.items()}
        write_adapter(self.network, self.random, self.reader.model.architecture, "random", self.adapter)

    def close(self):
        self.reader.close()

    def course(self, folder, truths=("Left", "Right") * 4, budget=2**30, epochs=2):
        folder.mkdir(exist_ok=True)
        self.network.set_weights(self.untrained)
        lessons = [
            Lesson(n, n, self.chat.text(f"{n} {truth}"), (Exercise(n, "side", SIDE, truth),))
            for n, truth in enumerate(truths)
        ]
        return course.Course(self.network, self.chat, lessons, folder, budget, epochs)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with closing(Pair(tmp_path_factory.mktemp("pair"), "llama3")) as opened:
        yield opened


@pytest.mark.parametrize("family", ["llama3", "qwen3"])
def test_an_exported_adapter_scores_in_llama_cpp_as_in_pytorch(family, tmp_path):
    with closing(Pair(tmp_path, family)) as pair:
        pair.network.set_weights(pair.random)
        ours, engines = scores_both_ways(pair.network, pair.reader, pair.adapter, NOTE, [SIDE, CLASS])
        plain = [score for own in pair.reader.score([SIDE, CLASS]) for each in own for score in each.options.values()]
    np.testing.assert_allclose(ours, engines, atol=0.02)
    assert np.abs(engines - plain).max() > 0.2


def test_other_questions_get_exactly_the_base_models_scores_and_the_record_is_read_once(pair):
    reader = pair.reader
    reader.read(NOTE, SIDE.wordings, carry_on)
    before = reader.score([CLASS]), reader.write(CLASS.wordings[0], 5)
    reader.score([SIDE], pair.adapter)
    read = reader.read(NOTE, SIDE.wordings, carry_on)
    assert read.reused == read.tokens
    assert (reader.score([CLASS]), reader.write(CLASS.wordings[0], 5)) == before


def test_the_self_test_refuses_an_adapter_that_does_not_load_or_does_nothing(pair, tmp_path):
    idle, broken = tmp_path / "idle.gguf", tmp_path / "broken.gguf"
    write_adapter(pair.network, pair.untrained, pair.reader.model.architecture, "idle", idle)
    broken.write_bytes(pair.adapter.read_bytes()[:100])
    assert self_test(pair.reader, pair.adapter).findings["architecture"] == "llama"
    for adapter, cause in ((idle, "gives no scores of its own"), (broken, "could not be loaded")):
        with pytest.raises(BadModelFile, match=cause):
            self_test(pair.reader, adapter)


def test_an_interruption_leaves_the_adapter_off(pair):
    reader, stop = pair.reader, []

    def checkpoint(read, total):
        if stop:
            raise InterruptedError(stop.pop())

    reader.read(NOTE, SIDE.wordings, checkpoint)
    before = reader.score([SIDE])
    stop.append(True)
    with pytest.raises(InterruptedError):
        reader.score([SIDE], pair.adapter)
    reader.read(NOTE, SIDE.wordings, carry_on)
    assert reader.score([SIDE]) == before


def test_the_packed_loss_is_the_engines_score_of_the_truth(pair):
    pair.network.set_weights(pair.random)
    record = pair.chat.prefix(NOTE)
    read = ReadRecord(pair.network, pair.chat, pair.network.read(record))
    (losses,) = read.losses([Exercise(1, "side", SIDE, "Left"), Exercise(2, "t", CLASS, "T1")])
    pair.reader.read(NOTE, SIDE.wordings, carry_on)
    sides, classes = pair.reader.score([SIDE, CLASS], pair.adapter)
    expected = [-np.mean([each.options["Left"] for each in sides]), -classes[0].options["T1"]]
    np.testing.assert_allclose(losses.detach(), expected, atol=0.02)


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=5).map(tuple), min_size=1, max_size=6))
def test_a_packed_token_sees_its_own_path_and_nothing_else(paths):
    packing = Packing(paths)
    for path in paths:
        seen = np.flatnonzero(packing.sees[packing.place[path]])
        assert [(packing.tokens[at], packing.depths[at]) for at in seen] == [(t, n) for n, t in enumerate(path)]


@pytest.mark.parametrize(
    ("attend", "kept"), [(attention.attend, 0), (attention.attend, 10**6), (attention.attend_fused, 0)]
)
def test_attention_has_the_gradient_of_pytorchs_own(attend, kept, monkeypatch):
    monkeypatch.setattr(attention, "KEPT_WEIGHTS", kept)
    torch.manual_seed(0)
    own = [torch.randn(heads, 3, 8, dtype=torch.float64, requires_grad=True) for heads in (4, 2, 2)]
    mask, weights = torch.full((3, 3), -torch.inf, dtype=torch.float64).triu(1), torch.randn(4, 3, 8)
    keys, values = (torch.cat([torch.randn(2, 5, 8), each], 1) for each in own[1:])
    ours = attend(own[0], keys, values, mask, 0.3)
    whole = torch.nn.functional.pad(mask, (5, 0))
    theirs = torch.nn.functional.scaled_dot_product_attention(own[0], keys, values, whole, scale=0.3, enable_gqa=True)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(each, own, weights, retain_graph=True) for each in (ours, theirs)))


def test_reading_in_chunks_attends_as_pytorchs_own_kernel_does():
    torch.manual_seed(0)
    own = [torch.randn(heads, 2 * attention.READING_CHUNK + 3, 8) for heads in (4, 2, 2)]
    chunked = attention.attend_causally(*(each.double() for each in own), 0.3)
    torch.testing.assert_close(chunked.float(), attention.attend_causally(*own, 0.3))


@settings(max_examples=40, derandomize=True)
@given(st.lists(st.integers(0, 150), min_size=1, max_size=200))
def test_each_patient_is_set_aside_once_and_never_learnt_from_meanwhile(patients):
    lessons = [Lesson(n, patient, (), (), picked=patient % 5 == 0) for n, patient in enumerate(patients)]
    rounds = plan_rounds(lessons)
    for each in rounds:
        assert not {lesson.patient for lesson in each.taught} & {lesson.patient for lesson in each.set_aside}
    aside = sorted(lesson.id for each in rounds if each.kind == "fold" for lesson in each.set_aside)
    assert aside == [lesson.id for lesson in lessons if not lesson.picked]
    assert list(rounds[-1].taught) == lessons


def test_a_course_goes_on_after_each_crash_to_the_same_adapter(pair, tmp_path, monkeypatch):
    whole = pair.course(tmp_path / "whole")
    expected = whole.run()
    monkeypatch.setattr(course, "CHECKPOINT_SECONDS", 0)
    crashes, weights = 0, None
    while weights is None:
        resumed, lives = pair.course(tmp_path / "crashing"), iter(range(12))
        resumed.advanced = lambda lives=lives: next(lives)
        try:
            weights = resumed.run()
        except StopIteration:
            crashes += 1
    assert crashes > 2
    torch.testing.assert_close(weights, expected, atol=0, rtol=0)
    assert resumed.place == whole.place and resumed.work_left() == pytest.approx(0, abs=1)


def test_a_checkpoint_of_other_lessons_is_not_taken_up(pair, tmp_path):
    pair.course(tmp_path / "run", ["Left"] * 4, epochs=1).run()
    assert pair.course(tmp_path / "run", ["Left"] * 4, epochs=1).place.round
    assert pair.course(tmp_path / "run", ["Left"] * 3, epochs=1).place == course.Place()


def test_records_beyond_the_disk_budget_are_read_again_to_the_same_effect(pair, tmp_path):
    expected = pair.course(tmp_path / "roomy", epochs=1).run()
    budget = sum(each.stat().st_size for each in (tmp_path / "roomy").glob("*.reading")) // 3
    torch.testing.assert_close(pair.course(tmp_path / "tight", budget=budget, epochs=1).run(), expected)
    assert 0 < sum(each.stat().st_size for each in (tmp_path / "tight").glob("*.reading")) <= budget


def test_learning_stops_when_the_loss_on_patients_set_aside_no_longer_falls(pair, tmp_path, monkeypatch):
    monkeypatch.setattr(course, "WARM_UP_STEPS", 1)
    aside = {each.patient for each in pair.course(tmp_path / "plan", ["Left"] * 6).rounds[0].set_aside}
    misleading = pair.course(tmp_path / "run", ["Right" if n in aside else "Left" for n in range(6)], epochs=20)
    misleading.run()
    losses = [each["set_aside"] for each in misleading.place.losses[1:]]
    assert misleading.place.epochs == losses.index(min(losses)) + 1 == len(losses) - 2 < 10
    assert 0 < misleading.work_done < misleading.whole_work / 2
