"""Draws a tumour whose grade, markers, size and nodes fit its biology."""

import datetime as dt
from dataclasses import replace
from random import Random

from patients.synthetic.facts import Histology, Markers, Nodes, Resection, Tumour

BIOLOGIES = {"luminal_a": 5, "luminal_b": 3, "her2": 2, "triple_negative": 2}
NODAL_STATES = {"clear": 11, "isolated_cells": 1, "micro": 2, "few": 4, "several": 2, "many": 1}
_SIZES_MM = {(3, 5): 1, (6, 10): 3, (11, 20): 7, (21, 50): 6, (51, 75): 1}
_KINDS = {
    "luminal_a": {"ductal": 8, "lobular": 4, "tubular": 1, "mucinous": 1, "papillary": 1, "cribriform": 1},
    "luminal_b": {"ductal": 4, "lobular": 1},
    "her2": {"ductal": 1},
    "triple_negative": {"ductal": 5, "medullary": 1},
}


def after(rng: Random, date: dt.date, least: int, most: int) -> dt.date:
    """A working day some days after `date`."""
    day = date + dt.timedelta(days=rng.randint(least, most))
    return day + dt.timedelta(days={5: 2, 6: 1}.get(day.weekday(), 0))


def weighted(rng: Random, weights: dict[str, int]) -> str:
    return rng.choices(list(weights), list(weights.values()))[0]


def draw_markers(rng: Random, biology: str) -> Markers:
    ihc = rng.choice((0, 1))
    if biology == "luminal_a":
        return Markers(rng.choice((80, 85, 90, 95, 99, 100)), rng.randrange(30, 96, 5), rng.randint(3, 16), ihc)
    if biology == "luminal_b":
        return Markers(rng.randrange(50, 101, 5), rng.choice((0, 2, 5, 10, 20, 40)), rng.randint(21, 45), ihc)
    if biology == "her2":
        er = rng.choice((0, 0, 30, 60, 75, 90))
        return Markers(er, rng.choice((0, 5, 15, 25)) if er else 0, rng.randint(25, 60), 3)
    return Markers(0, 0, rng.randrange(40, 91, 5), ihc)


def draw_histology(rng: Random, biology: str, kind: str | None = None) -> Histology:
    kind = kind or weighted(rng, _KINDS[biology])
    grades = {"luminal_a": (1, 1, 2), "luminal_b": (2, 2, 3)}.get(biology, (2, 3, 3))
    grade = {"tubular": 1, "cribriform": 1, "lobular": 2, "medullary": 3}.get(kind) or rng.choice(grades)
    return Histology(kind, grade, draw_markers(rng, biology))


def draw_nodes(rng: Random, state: str) -> Nodes:
    sentinels = rng.randint(1, 4)
    if state == "clear":
        return Nodes(0, sentinels)
    if state == "isolated_cells":
        return Nodes(0, sentinels, largest_deposit_mm=0.1)
    if state == "micro":
        return Nodes(1, sentinels, largest_deposit_mm=rng.choice((0.5, 0.8, 1.2, 1.7)))
    involved = rng.randint(*{"few": (1, 3), "several": (4, 9), "many": (10, 14)}[state])
    in_sentinels = rng.randint(1, min(sentinels, involved))
    further = involved - in_sentinels
    return Nodes(in_sentinels, sentinels, further, further + rng.randint(6, 14), rng.randint(3, 16))


def draw_invasive(
    rng: Random,
    date: dt.date,
    histology: Histology,
    size_mm: int | None = None,
    nodal_state: str | None = None,
) -> Tumour:
    """An invasive cancer that is operated on first, with markers in either the biopsy or the resection."""
    size = size_mm or rng.randint(*rng.choices(list(_SIZES_MM), list(_SIZES_MM.values()))[0])
    state = nodal_state or ("clear" if size <= 10 else weighted(rng, NODAL_STATES))
    unstained = replace(histology, markers=None)
    stained_early = rng.random() < 0.4
    resection = Resection(
        date=after(rng, date, 18, 35),
        mastectomy=size > 35 or rng.random() < 0.2,
        histology=unstained if stained_early else histology,
        size_mm=size,
        nodes=draw_nodes(rng, state),
        margin_mm=rng.randint(2, 14),
        stage_stated=rng.random() < 0.8,
        with_dcis=histology.kind == "ductal" and rng.random() < 0.35,
        vascular_invasion=rng.choice((None, False, state != "clear")),
    )
    biopsy = histology if stained_early else Histology(histology.kind)
    # Imaging never gives the pathologist's figure, so that picking the wrong size shows.
    imaging_mm = size + rng.choice((-3, -2, 2, 3, 4) if size > 8 else (2, 3, 4))
    return Tumour(rng.choice(("left", "right")), date, imaging_mm, biopsy, resection)


def draw_dcis(rng: Random, date: dt.date, mastectomy: bool) -> Tumour:
    size = rng.randint(45, 80) if mastectomy else rng.randint(8, 30)
    histology = Histology("dcis", rng.randint(2, 3))
    nodes = draw_nodes(rng, "clear") if mastectomy else None
    resection = Resection(after(rng, date, 18, 35), mastectomy, histology, size, nodes, rng.randint(3, 12))
    return Tumour(rng.choice(("left", "right")), date, size - rng.randint(2, 4), Histology("dcis"), resection)
