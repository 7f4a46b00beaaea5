"""Draws a breast cancer. What the biopsy of the relapse shows decides the lines."""

from dataclasses import replace
from random import Random

from patients.synthetic.metastatic.facts import Marker, Pathway, Receptors, Regimen, Step
from patients.synthetic.metastatic.pathways import regimens as r

_MARKER = Marker("CA 15-3", limit=30, in_remission=16, at_relapse=(70, 260))
_VARIANTS = {"BRCA1": "c.5266dupC", "BRCA2": "c.5946delT", "PIK3CA": "H1047R", "TP53": "R248Q"}
_ENDOCRINE_DOSES = {"tamoxifen": "20 mg od", "letrozole": "2.5 mg od", "anastrozole": "1 mg od"}


def luminal(rng: Random) -> Pathway:
    first = Receptors(rng.choice((80, 90, 95, 100)), rng.choice((20, 40, 70, 90)), rng.choice((0, 1)), _ki67(rng, 15))
    changes: tuple[dict[str, int], ...] = (
        {},
        {},
        {"pr": 0},
        {"pr": 0},
        {"pr": 0, "her2": 1},
        {"er": 0, "pr": 0},
        {"her2": 3},
    )
    later = replace(first, ki67=_ki67(rng, 25), **rng.choice(changes))
    chemotherapy = rng.choice((((r.TC, 6),), ((r.DOCETAXEL, 3), (r.FEC, 3)), ((r.EC, 4), (r.PACLITAXEL, 12))))
    return _pathway(rng, first, later, (6.5, 10), [], [Step(each, "adjuvant", n) for each, n in chemotherapy], [])


def her2_positive(rng: Random) -> Pathway:
    first = Receptors(rng.choice((0, 0, 40, 70)), 0, 3, _ki67(rng, 30))
    later = replace(first, er=rng.choice((0, first.er)), ki67=_ki67(rng, 35))
    if rng.random() < 0.5:
        return _pathway(rng, first, later, (5, 9), [], [Step(r.TCH, "adjuvant", 18)], [])
    # A shorter history, as trastuzumab emtansine came into adjuvant use in 2019.
    return _pathway(rng, first, later, (5, 6.5), [Step(r.TCHP, "neoadjuvant", 6)], [], [Step(r.T_DM1, "adjuvant", 14)])


def triple_negative(rng: Random) -> Pathway:
    first = Receptors(0, 0, 0, _ki67(rng, 55))
    later = replace(first, her2=rng.choice((0, 1)), ki67=_ki67(rng, 60))
    before = [Step(rng.choice((r.AC, r.EC)), "neoadjuvant", 4), Step(r.PACLITAXEL, "neoadjuvant", 12)]
    return _pathway(rng, first, later, (5, 6), before, [], [Step(r.CAPECITABINE, "adjuvant", 8)])


def _pathway(
    rng: Random,
    first: Receptors,
    later: Receptors,
    years: tuple[float, float],
    before_surgery: list[Step],
    after_surgery: list[Step],
    after_radiotherapy: list[Step],
) -> Pathway:
    age = rng.randint(50, 68) if first.er else rng.randint(36, 66)
    cleared = rng.random() < 0.5
    names = ("mastectomy", "axillary dissection") if cleared else ("lumpectomy", "sentinel node biopsy")
    steps = [*before_surgery, Step(r.operation(*names), "primary"), *after_surgery]
    steps += [Step(r.BREAST_RADIOTHERAPY, "adjuvant"), *after_radiotherapy]
    endocrine = "tamoxifen" if age < 57 else rng.choice(("letrozole", "anastrozole"))
    if first.er:
        mild = "hot flushes" if endocrine == "tamoxifen" else "joint pain"
        steps.append(Step(r.continuous({endocrine: _ENDOCRINE_DOSES[endocrine]}, mild), "adjuvant"))

    score = None
    lines: tuple[r.Regimen, ...]
    if later.her2 == 3:
        gene = rng.choice(("PIK3CA", "TP53"))
        lines, unfunded = (r.THP, r.T_DXD, r.TUCATINIB, r.ERIBULIN), "neratinib"
    elif later.er:
        gene = rng.choice(("PIK3CA", "BRCA2", "TP53"))
        lines, unfunded = _endocrine_lines(rng, endocrine, gene, later), "abemaciclib"
    else:
        gene = rng.choice(("BRCA1", "TP53"))
        score = ("PD-L1 CPS", rng.choice((0, 2, 15, 30)))
        opening = r.PEMBROLIZUMAB_TAXANE if score[1] >= 10 else r.GEM_CARBO
        rest = (r.OLAPARIB, r.SACITUZUMAB) if gene == "BRCA1" else (r.SACITUZUMAB, r.VINORELBINE)
        lines, unfunded = (opening, *rest, r.ERIBULIN), "datopotamab deruxtecan"

    viscera = rng.sample(("liver", "lung", "distant lymph node"), 3)
    return Pathway(
        organ="breast",
        sex="female",
        age=age,
        years=years,
        side=rng.choice(("left", "right")),
        size=rng.randint(8, 19) if before_surgery else rng.randint(16, 45),
        nodes=(rng.randint(2, 7), rng.randint(12, 21)) if cleared else (1, rng.randint(2, 4)),
        steps=tuple(steps),
        sites=(viscera[0], "bone") if first.er or rng.random() < 0.3 else (viscera[0],),
        later_sites=(viscera[1], "pleura" if later.er and later.her2 < 3 else "brain", viscera[2]),
        genes={name: _VARIANTS[name] if name == gene else None for name in (gene, "BRCA1", "BRCA2", "PIK3CA")},
        marker=_MARKER,
        lines=lines,
        refused=Regimen({"liposomal doxorubicin": ""}),
        unfunded=Regimen({unfunded: ""}),
        shelved=r.ZOLEDRONIC_ACID if first.er and rng.random() < 0.5 else None,
        score=score,
        receptors=first,
        receptors_at_relapse=later,
    )


def _endocrine_lines(rng: Random, adjuvant: str, gene: str, receptors: Receptors) -> tuple[Regimen, ...]:
    partner = {"letrozole": "2.5 mg od"} if adjuvant == "tamoxifen" else {"fulvestrant": "500 mg i.m."}
    inhibitor = rng.choice(({"palbociclib": "125 mg od"}, {"ribociclib": "600 mg od"}))
    second = r.EVEROLIMUS
    if gene == "BRCA2":
        second = r.OLAPARIB
    elif gene == "PIK3CA" and "fulvestrant" not in partner:
        second = r.ALPELISIB
    first = r.continuous(inhibitor | partner, "fatigue", "neutropenia", (12, 26))
    return first, second, r.CAPECITABINE, r.T_DXD if receptors.her2 else r.PACLITAXEL


def _ki67(rng: Random, least: int) -> int:
    return least + 5 * rng.randint(0, 4)
