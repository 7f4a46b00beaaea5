import subprocess
import sys

import numpy as np
import pytest

from patients.records.text import Record, RecordEntry
from qa.engine import embedding
from qa.inference.passages import passages_of
from qa.inference.retrieval import Index

pytestmark = pytest.mark.slow

NOTE = (
    "She has a rash from penicillin. Hän polttaa askin savukkeita päivässä. The wound has healed. Äiti kuoli syöpään."
)


@pytest.fixture(scope="module")
def embedder(vector_folder):
    return embedding.MULTILINGUAL.installed(vector_folder)


@pytest.mark.parametrize(
    ("question", "start"),
    [("Any drug allergies?", "She has"), ("Does she smoke?", "Hän"), ("Onko haava parantunut?", "The wound")],
)
def test_a_passage_is_found_by_its_meaning_in_either_language(embedder, question, start):
    passages = passages_of(Record((RecordEntry(1, None, None, "note", (), NOTE),)))
    assert Index(passages, embedder, lambda: None).closest(question)[0].text.startswith(start)
    assert Index(passages, None, lambda: None).closest(question) == []


def test_the_vectors_are_those_of_transformers(embedder, vector_folder):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    tokenizer, weights, _ = embedding.MULTILINGUAL.files(vector_folder)
    texts = ["Oikean rinnan karsinooma", NOTE]
    model = transformers.BertModel.from_pretrained(weights.parent)
    for text, own in zip(texts, embedder.embed(texts), strict=True):
        with torch.no_grad():
            mean = model(torch.tensor([embedding._tokenizer(tokenizer)(text)])).last_hidden_state[0].mean(0).numpy()
        assert own == pytest.approx(mean / np.linalg.norm(mean), abs=1e-4)


def test_onnx_runtime_starts_no_telemetry(vector_folder, tmp_path):
    """With it on, an identifier and a queue of events to upload appear in the home folder. `CI` would hide that."""
    script = (
        "import sys, pathlib; from qa.engine.embedding import ENGLISH;"
        "print(ENGLISH.installed(pathlib.Path(sys.argv[1])).embed(['breast cancer']).shape)"
    )
    ran = subprocess.run([sys.executable, "-c", script, vector_folder], env={"HOME": tmp_path}, capture_output=True)
    assert (ran.stdout, list(tmp_path.iterdir())) == (b"(1, 384)\n", [])
