import pytest

from patients.audit import SYSTEM
from qa.answers.language_models import engines
from qa.answers.language_models.registry import add_model
from qa.engine.random_models.families import write_random_model
from qa.engine.random_models.vocabulary import Vocabulary
from qa.tuning import lifecycle
from tests.scripted import ScriptedReader
from tests.study import Study


@pytest.fixture(autouse=True)
def own_folders(settings, tmp_path):
    settings.CCQA_MODELS, settings.CCQA_TUNE_FOLDER = tmp_path / "models", tmp_path / "tuning"
    yield
    engines.unload()


@pytest.fixture
def few_suffice(monkeypatch):
    monkeypatch.setattr(lifecycle, "MIN_PATIENTS", 12)


@pytest.fixture
def labelled(db):
    return Study(ScriptedReader())


@pytest.fixture
def base(db, tmp_path):
    """Of random weights, and run by llama.cpp."""
    return add_model(SYSTEM, str(write_random_model(tmp_path / "tiny.gguf", "llama", Vocabulary())))
