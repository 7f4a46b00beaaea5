import pytest

from patients.models import Patient
from qa.answers.language_models import engines
from qa.answers.models import LanguageModel
from qa.engine.errors import BadModelFile
from tests import factories
from tests.promotion.helpers import CODED


class Site:
    """A base model in use that always says Left, and one tuned on four patients that reads the side."""

    def __init__(self, study, base, folder):
        self.study, self.base, self.broken = study, base, set()
        self.skills = {
            base.name: lambda record: "Left",
            "tuned": lambda record: "Left" if "left" in record else "Right",
        }
        (folder / "model.gguf").write_bytes(b"GGUF")
        self.tuned = factories.model("tuned", base=base, tuned_for={"CQ3": {"signature": "", "version": ""}})
        LanguageModel.objects.update(file=str(folder / "model.gguf"))
        self.tuned.learnt_from.set(Patient.objects.filter(public_id__in=self.patients("T", 4)))

    def patients(self, prefix, count, **columns):
        return self.study.patients(prefix, count, CODED, **columns)

    def reader_for(self, model):
        if model.name in self.broken:
            raise BadModelFile("The model file is damaged.")
        self.study.reader.favours = lambda record, _: [self.skills[model.name](record)]
        return self.study.reader


@pytest.fixture
def site(study, model, monkeypatch, tmp_path):
    site = Site(study, model, tmp_path)
    monkeypatch.setattr(engines, "reader_for", site.reader_for)
    return site
