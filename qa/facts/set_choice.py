"""Which question sets a patient's tumours choose."""

from collections import Counter
from collections.abc import Collection, Sequence

from ccqa_core.messages import Message
from patients.models import Patient
from qa.answers.models import Job
from qa.answers.sets import current_set, set_names
from qa.catalog.data import CatalogError
from qa.catalog.definitions import builtin_names
from qa.catalog.question_sets import QuestionSet
from qa.catalog.questions import DEFAULT_SET
from qa.facts.models import Tumour
from qa.facts.tumours import TumourList

ANY_CANCER = "any-cancer"


class OfferedSets:
    """As they stand when this is made. One that a site has made goes before a built-in one for the same organ."""

    def __init__(self) -> None:
        later = set(builtin_names()) - {DEFAULT_SET}
        names = sorted(set_names(), key=later.__contains__)
        self.all = [each for each in map(current_set, names) if each.offered and each.questions]

    def for_site(self, site: str) -> QuestionSet:
        own = [each for each in self.all if site in each.summary.sites]
        general = sorted((each for each in self.all if not each.summary.sites), key=lambda s: s.name != ANY_CANCER)
        return next(iter(own or general), None) or current_set(ANY_CANCER)

    def for_tumours(self, tumours: TumourList) -> list[QuestionSet]:
        """The latest tumour's first, since a visit is most often about that one."""
        latest_first = sorted(_known(tumours), key=lambda row: row.diagnosed, reverse=True)
        return list({(chosen := self.for_site(row.site)).name: chosen for row in latest_first}.values())

    def for_patient(self, patient: Patient, tumours: TumourList) -> list[QuestionSet]:
        """None until tumours have been looked for. Where none was found, a set that has been asked stays."""
        if chosen := self.for_tumours(tumours):
            return chosen
        jobs = Job.objects.filter(version__patient=patient)
        if not jobs.filter(purpose=Job.Purpose.TUMOURS, status=Job.Status.DONE).exists():
            return []
        offered = {each.name: each for each in self.all}
        asked = jobs.filter(purpose=Job.Purpose.CHART, question_set__in=offered).order_by("pk")
        return [offered.get(asked.values_list("question_set", flat=True).last() or "") or self.for_site("")]

    def fitting(self, tumours: TumourList) -> list[QuestionSet]:
        """The chosen ones, and a site's others for these organs or for any. With no tumour known, all."""
        if not (chosen := {each.name: each for each in self.for_tumours(tumours)}):
            return self.all
        sites = {row.site for row in _known(tumours)}
        others = (each for each in self.all if each.name != ANY_CANCER and sites & set(each.summary.sites or sites))
        return list((chosen | {each.name: each for each in others}).values())

    def for_most(self, patients: Collection[int]) -> QuestionSet | None:
        """That of over half of the patients whose tumours are known, or else the one for any cancer."""
        listed = Tumour.objects.filter(patient__in=patients, state__in=(Tumour.State.PROPOSED, Tumour.State.CONFIRMED))
        pairs = set(listed.values_list("patient", "site"))
        if not pairs:
            return None
        chosen = {site: self.for_site(site) for site in {site for _, site in pairs}}
        votes = Counter(name for _, name in sorted({(patient, chosen[site].name) for patient, site in pairs}))
        name, count = votes.most_common(1)[0]
        return current_set(name) if 2 * count > len({patient for patient, _ in pairs}) else self.for_site("")


def set_with(keys: Sequence[str]) -> str:
    """The name of the set that these keys are of. Where none has them all, the nearest, which refuses the rest."""
    wanted = {key.strip().upper() for key in keys}
    held = {name: len(wanted & current_set(name).questions.keys()) for name in set_names()}
    found = [name for name, count in held.items() if count == len(wanted)]
    if len(found) > 1 and DEFAULT_SET not in found:
        raise CatalogError(Message("Several sets have those keys. Name one of them: {names}.", names=", ".join(found)))
    return max(held, key=held.__getitem__)


def _known(tumours: TumourList) -> list[Tumour]:
    return tumours.listed or tumours.possible
