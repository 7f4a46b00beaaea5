"""One function a clinical case. Each takes a variant, 0 or 1, and draws a whole history."""

import datetime as dt
from collections.abc import Callable
from dataclasses import replace
from random import Random

from patients.synthetic import treatment
from patients.synthetic.disease import (
    BIOLOGIES,
    after,
    draw_dcis,
    draw_histology,
    draw_invasive,
    draw_markers,
    draw_nodes,
    weighted,
)
from patients.synthetic.everyday import draw_background, draw_screenings, draw_visits
from patients.synthetic.facts import Histology, History, Modality, Resection, Staging, Therapy, Tumour

CANCELLATIONS = {
    Modality.CHEMO: ("declined", "wound_infection"),
    Modality.RADIO: ("declined", "travel"),
    Modality.HORMONAL: ("declined", "fear"),
}


def draw_history(rng: Random, case: str, variant: int, brief: bool = False) -> History:
    """`brief` asks for the short, plain cancer that a newcomer sees first."""
    return _brief(rng) if brief else _CASES[case](rng, variant)


def _diagnosis_date(rng: Random, first: int = 2015, last: int = 2023) -> dt.date:
    # Early enough that the first mammogram, the biopsy and a primary operation share a year.
    return after(rng, dt.date(rng.randint(first, last), 2, 1), 0, 255)


def _birth_date(rng: Random, year: int, youngest: int = 42, oldest: int = 74) -> dt.date:
    return dt.date(year - rng.randint(youngest, oldest), 1, 1) + dt.timedelta(days=rng.randrange(365))


def _follow_up(rng: Random, surgery: dt.date, therapies: list[Therapy]) -> dt.date:
    return after(rng, max([surgery + dt.timedelta(days=270), *(t.end for t in therapies)]), 60, 110)


def _operated(rng: Random, *tumours: Tumour, earlier: list[Therapy] | None = None) -> History:
    """The usual course around an operation. The first tumour decides the therapy."""
    tumour, year = tumours[0], tumours[0].biopsy_date.year
    resection = tumour.resection
    assert resection
    birth_date = _birth_date(rng, year)
    therapies = [
        *(earlier or []),
        *treatment.after_surgery(rng, tumour, year - birth_date.year, bool(earlier)),
    ]
    stagings: tuple[Staging, ...] = ()
    if earlier:
        stagings = (Staging(after(rng, tumour.biopsy_date, 8, 11)),)
    elif tumour.final.invasive and ((resection.nodes and resection.nodes.involved > 3) or rng.random() < 0.4):
        stagings = (Staging(after(rng, resection.date, 14, 18)),)
    return History(
        birth_date,
        draw_background(rng, year),
        tumours,
        tuple(therapies),
        stagings,
        follow_up=_follow_up(rng, resection.date, therapies),
    )


def _revised(tumour: Tumour, revise: Callable[[Resection], Resection]) -> Tumour:
    assert tumour.resection
    return replace(tumour, resection=revise(tumour.resection))


def _any_invasive(rng: Random, date: dt.date) -> Tumour:
    return draw_invasive(rng, date, draw_histology(rng, weighted(rng, BIOLOGIES)))


def _brief(rng: Random) -> History:
    date = _diagnosis_date(rng, 2019)
    tumour = draw_invasive(rng, date, draw_histology(rng, "luminal_a", "ductal"), rng.randint(11, 19), "clear")
    tumour = _revised(tumour, lambda r: replace(r, mastectomy=False, stage_stated=True, with_dcis=False))
    return replace(_operated(rng, tumour), background=draw_background(rng, date.year, complete=True), stagings=())


def _ordinary(rng: Random, variant: int) -> History:
    return _operated(rng, _any_invasive(rng, _diagnosis_date(rng)))


def _pretreated(rng: Random, histology: Histology, named: bool) -> History:
    date = _diagnosis_date(rng, 2017, 2022)
    markers = histology.markers
    assert markers
    earlier = treatment.before_surgery(rng, after(rng, date, 20, 28), markers)
    # A complete response would give the therapy away, so it occurs only where the record names it.
    size = 0 if named and rng.random() < 0.4 else rng.randint(2, 26)
    altered = Histology(histology.kind, 2, replace(markers, ki67=rng.randint(4, 18)))
    resection = Resection(
        date=after(rng, earlier[-1].end, 24, 35),
        mastectomy=rng.random() < 0.6,
        histology=altered if size else Histology(histology.kind),
        size_mm=size,
        nodes=draw_nodes(rng, rng.choice(("clear", "clear", "few", "several")) if size else "clear"),
        margin_mm=rng.randint(3, 14),
        stage_stated=named,
    )
    tumour = Tumour(rng.choice(("left", "right")), date, rng.randint(32, 62), histology, resection)
    return replace(_operated(rng, tumour, earlier=earlier), neoadjuvant_named=named)


def _neoadjuvant_by_dates(rng: Random, variant: int) -> History:
    return _pretreated(rng, draw_histology(rng, ("triple_negative", "her2")[variant], "ductal"), named=False)


def _before_2015(rng: Random, variant: int) -> History:
    date = _diagnosis_date(rng, *((2007, 2013), (2014, 2014))[variant])
    history = _operated(rng, _any_invasive(rng, date))
    # Recent entries tempt a reader to date the cancer by them.
    return replace(history, visits=draw_visits(rng, dt.date(2017, 1, 1), dt.date(2023, 1, 1), 2))


def _screening_only(rng: Random, variant: int) -> History:
    year = rng.randint(2011, 2015)
    return History(
        _birth_date(rng, year, 50, 58),
        draw_background(rng, year),
        screenings=draw_screenings(rng, year, rng.randint(4, 5), recall=variant == 0),
        visits=draw_visits(rng, dt.date(year + 1, 1, 1), dt.date(year + 9, 1, 1), 3 + variant),
    )


def _mothers_cancer(rng: Random, variant: int) -> History:
    if variant == 0:
        history = _screening_only(rng, 0)
        first_year = history.screenings[0].date.year
    else:
        history = _pretreated(rng, draw_histology(rng, rng.choice(("her2", "triple_negative"))), named=True)
        first_year = history.tumours[0].biopsy_date.year
    year = min(history.birth_date.year + rng.randint(25, 45), first_year - 3)
    return replace(history, background=replace(history.background, mothers_cancer_year=year))


def _bilateral(rng: Random, variant: int) -> History:
    date = _diagnosis_date(rng)
    state = rng.choice(("clear", "micro"))
    first = draw_invasive(rng, date, draw_histology(rng, "luminal_a"), rng.randint(14, 30), state)
    if variant == 0:
        second = draw_dcis(rng, date, mastectomy=False)
    else:
        second = draw_invasive(rng, date, draw_histology(rng, "luminal_a"), rng.randint(6, 13), "clear")
    second = replace(second, side="left" if first.side == "right" else "right")
    day = after(rng, date, 18, 35)
    return _operated(rng, *(_revised(t, lambda r: replace(r, date=day, mastectomy=False)) for t in (first, second)))


def _biopsy_contradicted(rng: Random, variant: int) -> History:
    date = _diagnosis_date(rng)
    if variant == 0:
        final = draw_histology(rng, rng.choice(("luminal_b", "her2")), "ductal")
        tumour = draw_invasive(rng, date, final, rng.choice((1, 3, 4, 7, 9)))
        tumour = replace(tumour, biopsy=Histology("dcis", 3), imaging_mm=rng.randint(20, 34))
    else:
        final = draw_histology(rng, "luminal_a", "lobular")
        assert final.markers
        markers = replace(final.markers, pr=final.markers.pr - 20, ki67=final.markers.ki67 + 4)
        tumour = replace(draw_invasive(rng, date, final), biopsy=Histology("ductal", 1, markers))
    return _operated(rng, _revised(tumour, lambda r: replace(r, histology=final, with_dcis=variant == 0)))


def _planned_not_given(rng: Random, variant: int) -> History:
    modality = Modality.CHEMO if variant == 0 else rng.choice((Modality.RADIO, Modality.HORMONAL))
    histology = draw_histology(rng, "luminal_b")
    history = _operated(rng, draw_invasive(rng, _diagnosis_date(rng), histology, rng.randint(16, 42), "few"))
    reason = rng.choice(CANCELLATIONS[modality])
    therapies = (
        replace(t, cancelled=reason, side_effect=None) if t.modality is modality else t for t in history.therapies
    )
    return replace(history, therapies=tuple(therapies))


def _her2_ish(rng: Random, variant: int) -> History:
    amplified = variant == 0
    histology = draw_histology(rng, "her2" if amplified else rng.choice(("luminal_b", "triple_negative")))
    assert histology.markers
    histology = replace(histology, markers=replace(histology.markers, her2_ihc=2, amplified=amplified))
    return _operated(rng, draw_invasive(rng, _diagnosis_date(rng), histology, rng.randint(9, 38)))


def _dcis(rng: Random, variant: int) -> History:
    date = _diagnosis_date(rng)
    history = _operated(rng, draw_dcis(rng, date, mastectomy=variant == 1))
    visits = draw_visits(rng, dt.date(date.year + 1, 1, 1), dt.date(date.year + 2, 12, 1), 2)
    return replace(history, visits=visits)


def _metastatic(rng: Random, variant: int) -> History:
    return (_relapsed, _metastatic_at_diagnosis)[variant](rng)


def _relapsed(rng: Random) -> History:
    """No adjuvant chemotherapy, but chemotherapy for metastases years later."""
    histology = draw_histology(rng, "luminal_a", rng.choice(("ductal", "lobular")))
    tumour = draw_invasive(rng, _diagnosis_date(rng, last=2019), histology, rng.randint(18, 45), "micro")
    history = _operated(rng, tumour)
    assert history.follow_up and histology.markers
    found = Staging(after(rng, history.follow_up, 400, 900), rng.choice(("liver", "lung")))
    courses = treatment.for_metastases(rng, after(rng, found.date, 18, 25), histology.markers, endocrine=False)
    return replace(history, stagings=(*history.stagings, found), therapies=(*history.therapies, *courses))


def _metastatic_at_diagnosis(rng: Random) -> History:
    date = _diagnosis_date(rng)
    histology = draw_histology(rng, rng.choice(("luminal_b", "her2")))
    assert histology.markers
    side = rng.choice(("left", "right"))
    found = Staging(after(rng, date, 10, 14), rng.choice(("bone", "liver", "lung")))
    courses = treatment.for_metastases(rng, after(rng, found.date, 18, 25), histology.markers, endocrine=True)
    return History(
        _birth_date(rng, date.year, 56),
        draw_background(rng, date.year),
        (Tumour(side, date, rng.randint(35, 80), histology, None, invades_skin=rng.random() < 0.5),),
        tuple(courses),
        (found,),
        visits=draw_visits(rng, dt.date(date.year - 4, 1, 1), dt.date(date.year - 1, 1, 1), 2),
        follow_up=after(rng, found.date, 220, 260),
    )


def _missing_values(rng: Random, variant: int) -> History:
    date = _diagnosis_date(rng)
    markers = draw_markers(rng, rng.choice(("luminal_b", "triple_negative")))
    if variant == 0:
        histology = Histology("ductal", None, replace(markers, her2_ihc=2, ki67_as_range=True))
        tumour = draw_invasive(rng, date, histology)
    else:
        histology = Histology("unspecified", rng.randint(2, 3), replace(markers, receptors_in_words=True))
        tumour = _revised(
            draw_invasive(rng, date, histology, rng.randint(12, 25)),
            lambda r: replace(r, mastectomy=False, size_mm=None, nodes=None, stage_stated=True),
        )
    visits = draw_visits(rng, dt.date(date.year - 4, 1, 1), dt.date(date.year - 1, 1, 1), 2)
    return replace(_operated(rng, tumour), therapies=(), stagings=(), follow_up=None, visits=visits)


def _long_history(rng: Random, variant: int) -> History:
    history = _ordinary(rng, variant)
    year = history.tumours[0].biopsy_date.year
    visits = draw_visits(rng, dt.date(history.birth_date.year + 20, 1, 1), dt.date(2025, 6, 1), 190)
    return replace(history, visits=visits, screenings=draw_screenings(rng, year - 6, 3, recall=True))


HARD_CASES: dict[str, Callable[[Random, int], History]] = {
    "neoadjuvant_by_dates": _neoadjuvant_by_dates,
    "before_2015": _before_2015,
    "mothers_cancer": _mothers_cancer,
    "bilateral": _bilateral,
    "biopsy_contradicted": _biopsy_contradicted,
    "planned_not_given": _planned_not_given,
    "her2_ish": _her2_ish,
    "screening_only": _screening_only,
    "dcis": _dcis,
    "metastatic": _metastatic,
    "missing_values": _missing_values,
}
_CASES = {"ordinary": _ordinary, **HARD_CASES, "long_history": _long_history}
