"""Writes a history up as dated entries: here the clinicians' notes, elsewhere reports and registers."""

import datetime as dt
from collections.abc import Iterable, Iterator

from patients.synthetic import pathology, registers
from patients.synthetic.cells import Item
from patients.synthetic.facts import Background, History, Modality, Staging, Therapy, Visit
from patients.synthetic.truth import n_class, t_class
from patients.synthetic.wording import Voice

_BENIGN = ("benigni_kert_muut",)
_WEEK = dt.timedelta(weeks=1)


def write_chart(history: History, voice: Voice) -> list[Item]:
    items = [*_screenings(history, voice), *(_visit(visit, voice) for visit in history.visits)]
    if not history.tumours:
        notes = [voice.say("health_check"), *_background(history.background, voice)]
        return [*items, Item(history.screenings[0].date + 3 * _WEEK, _BENIGN, voice.paragraph(notes))]
    columns = ("rintasyopa_kert_muut" if history.tumours[0].final.invasive else "insitu_kert_muut",)
    items += [Item(date, columns, voice.paragraph(notes)) for date, notes in _cancer_notes(history, voice)]
    for tumour in history.tumours:
        items += pathology.cancer_reports(tumour, history, voice)
    return [*items, *registers.operations(history, voice), *registers.therapies(history, voice)]


def _screenings(history: History, voice: Voice) -> Iterator[Item]:
    for screening in history.screenings:
        if voice.chance(0.6):
            yield registers.mammogram(screening.date, voice)
        key = "recall" if screening.finding else "screening"
        note = voice.about(screening.side).say(key, mm=screening.size_mm)
        yield Item(screening.date, _BENIGN, voice.paragraph([note]))
        if screening.finding:
            yield from pathology.benign_reports(screening, screening.date + 2 * _WEEK, voice)


def _visit(visit: Visit, voice: Voice) -> Item:
    high, low = visit.blood_pressure
    notes = [
        voice.say("visit"),
        voice.say(f"complaint.{visit.complaint}"),
        voice.say("vitals", high=high, low=low, pulse=visit.pulse, hb=visit.haemoglobin),
    ]
    return Item(visit.date, _BENIGN, voice.paragraph(notes))


def _background(background: Background, voice: Voice) -> Iterator[str]:
    if background.conditions:
        names = (voice.say(f"condition.{name}") for name in background.conditions)
        yield voice.say("conditions", conditions=voice.join(names))
    else:
        yield voice.say("healthy")
    if background.allergy:
        yield voice.say(f"allergy.{background.allergy}")
    if background.smoking:
        yield voice.say(f"smoking.{background.smoking}", n=background.cigarettes, year=background.quit_year)
    if background.occupation:
        yield voice.say("occupation", job=voice.say(f"job.{background.occupation}"))
    if background.children is not None:
        yield voice.say("children" if background.children else "no_children", n=background.children)
    if background.height_and_weight:
        yield voice.say("build", cm=background.height_and_weight[0], kg=background.height_and_weight[1])
    if background.mothers_cancer_year:
        side = voice.rng.choice(("left", "right"))
        yield voice.about(side).say("mother", year=background.mothers_cancer_year)


def _cancer_notes(history: History, voice: Voice) -> Iterator[tuple[dt.date, Iterable[str]]]:
    diagnosis = history.tumours[0].biopsy_date
    yield diagnosis - _WEEK, _imaging(history, voice)
    yield diagnosis + _WEEK, _first_visit(history, voice)
    for staging in history.stagings:
        yield staging.date, [voice.say(f"staging.{staging.metastasis or 'clear'}")]
        if staging.metastasis:
            yield staging.date + 2 * _WEEK, _palliative_plan(history, staging, voice)
    if history.surgery_date:
        yield history.surgery_date + 4 * _WEEK, _adjuvant_plan(history, voice)
    # Chemotherapy is two courses, cancelled together and noted once.
    cancelled = next((t for t in history.therapies if t.cancelled), None)
    if cancelled:
        reason = voice.say(f"reason.{cancelled.cancelled}")
        yield cancelled.start + _WEEK, [voice.say(f"cancelled.{cancelled.modality}"), reason]
    if history.follow_up:
        yield history.follow_up, _follow_up(history, voice)


def _imaging(history: History, voice: Voice) -> Iterator[str]:
    yield voice.say("imaging")
    for tumour in history.tumours:
        key = "mass" if tumour.biopsy.invasive else "calcifications"
        yield voice.about(tumour.side).say(key, mm=tumour.imaging_mm)
        if tumour.invades_skin:
            yield voice.say("skin")
        if not tumour.resection:
            yield voice.say("axilla")
    if len(history.tumours) == 1 and voice.chance(0.5):
        yield voice.about("left" if history.tumours[0].side == "right" else "right").say("other_breast")


def _first_visit(history: History, voice: Voice) -> Iterator[str]:
    tumour, born = history.tumours[0], history.birth_date
    day = tumour.biopsy_date + _WEEK
    age = day.year - born.year - ((day.month, day.day) < (born.month, born.day))
    key = "bilateral" if len(history.tumours) > 1 else "cancer" if tumour.biopsy.invasive else "dcis"
    yield voice.about(tumour.side).say(f"referral.{key}", age=age)
    yield from _background(history.background, voice)
    if history.neoadjuvant_named:
        yield voice.say("neoadjuvant")
    elif history.neoadjuvant or not tumour.resection:
        yield voice.say("work_up")
    else:
        operation = voice.say("mastectomy" if tumour.resection.mastectomy else "resection")
        yield voice.say("surgery_plan", operation=operation)


def _adjuvant_plan(history: History, voice: Voice) -> Iterator[str]:
    yield voice.say("postoperative")
    if history.follow_up is None:
        yield voice.say("moved")
        return
    planned = _by_modality(history.adjuvant)
    if not planned:
        yield voice.say("no_adjuvant")
        return
    names = (voice.say(f"plan.{kind}", drug=_drugs(courses, voice)) for kind, courses in planned.items())
    yield voice.say("plan", therapies=voice.join(names))
    # "No" is true only where the record rules a therapy out, by name or by closing the list.
    others = [voice.say(f"omitted.{kind}") for kind in Modality if kind not in planned]
    if others and history.tumours[0].final.invasive and voice.chance(0.6):
        yield voice.say("omitted", therapies=voice.join(others, "or"))
    elif others:
        yield voice.say("nothing_else")


def _palliative_plan(history: History, staging: Staging, voice: Voice) -> Iterator[str]:
    tumour = history.tumours[0]
    yield voice.say("metastatic", site=voice.say(f"spread.{staging.metastasis}"))
    if not tumour.resection:
        yield voice.say("inoperable", stage=f"c{t_class(tumour, history)} {n_class(tumour, history)} M1")
    elif any(t.modality is Modality.HORMONAL for t in history.adjuvant):
        yield voice.say("hormonal_stopped")
    yield voice.say("palliative", drug=_drugs([t for t in history.therapies if t.palliative], voice))


def _follow_up(history: History, voice: Voice) -> Iterator[str]:
    if history.surgery_date is None:
        yield voice.say("response")
        yield from _side_effects(history.therapies, voice)
        return
    yield voice.say("follow_up")
    for kind, courses in _by_modality(t for t in history.adjuvant if not t.cancelled).items():
        yield voice.say(f"given.{kind}", drug=_drugs(courses, voice), n=sum(t.doses for t in courses))
        yield from _side_effects(courses, voice)
    yield voice.say("well")


def _side_effects(courses: Iterable[Therapy], voice: Voice) -> Iterator[str]:
    for course in courses:
        if course.side_effect:
            yield voice.say(f"effect.{course.side_effect}")


def _by_modality(therapies: Iterable[Therapy]) -> dict[Modality, list[Therapy]]:
    groups: dict[Modality, list[Therapy]] = {}
    for therapy in therapies:
        groups.setdefault(therapy.modality, []).append(therapy)
    return groups


def _drugs(courses: Iterable[Therapy], voice: Voice) -> str:
    return " + ".join(voice.say(f"drug.{course.drug}") for course in courses if course.drug)
