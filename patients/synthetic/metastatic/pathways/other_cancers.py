"""Draws a cancer of the colon, lung or prostate."""

from random import Random

from patients.synthetic.metastatic.facts import Marker, Pathway, Regimen, Step
from patients.synthetic.metastatic.pathways import regimens as r

_CEA = Marker("CEA", limit=5, in_remission=2, at_relapse=(18, 120))


def colorectal(rng: Random) -> Pathway:
    side = rng.choice(("left", "right"))
    kras = rng.choice(("G12D", "G13D", None, None))
    # Antibodies to EGFR help only where the tumour is on the left, and RAS is wild type.
    antibody = {"panitumumab": "6 mg/kg"} if side == "left" and not kras else {"bevacizumab": "5 mg/kg"}
    folfiri = Regimen(
        {"irinotecan": "180 mg/m²", "fluorouracil": "2400 mg/m²/46 h"} | antibody,
        shorthand=f"FOLFIRI-{next(iter(antibody))}",
        cycle_days=14,
        months=(9, 15),
        mild="rash" if "panitumumab" in antibody else "diarrhoea",
    )
    return Pathway(
        organ="colon",
        sex=rng.choice(("female", "male")),
        age=rng.randint(48, 70),
        years=(5, 7),
        side=side,
        size=rng.randint(30, 65),
        nodes=(rng.randint(1, 3), rng.randint(14, 28)),
        steps=(
            Step(r.operation("sigmoid resection" if side == "left" else "hemicolectomy"), "primary"),
            Step(r.CAPOX, "adjuvant", rng.choice((4, 8))),
        ),
        sites=("liver",),
        later_sites=("lung", "peritoneum", "distant lymph node"),
        genes={"KRAS": kras, "NRAS": None, "BRAF": None},
        marker=_CEA,
        lines=(folfiri, r.FOLFOX, r.TRIFLURIDINE, r.REGORAFENIB),
        refused=r.operation("embolisation"),
        shelved=r.operation("liver resection"),
    )


def lung(rng: Random) -> Pathway:
    egfr = rng.random() < 0.5
    lines = (r.OSIMERTINIB, r.CARBO_PEM) if egfr else (r.CARBO_PEM_PEMBROLIZUMAB, r.SOTORASIB)
    return Pathway(
        organ="lung",
        sex=rng.choice(("female", "male")),
        age=rng.randint(52, 70),
        years=(5, 6.5),
        side=rng.choice(("left", "right")),
        size=rng.randint(31, 40),
        nodes=(rng.randint(1, 2), rng.randint(8, 15)),
        steps=(Step(r.operation("lobectomy"), "primary"), Step(r.CISPLATIN_VINORELBINE, "adjuvant", 4)),
        sites=rng.choice((("adrenal", "bone"), ("liver",), ("liver", "bone"))),
        later_sites=("brain", "pleura"),
        genes={"EGFR": "L858R" if egfr else None, "KRAS": None if egfr else "G12C", "ALK": None, "ROS1": None},
        marker=_CEA,
        lines=(*lines, r.DOCETAXEL),
        refused=Regimen({"gemcitabine": ""}),
        unfunded=Regimen({"amivantamab" if egfr else "adagrasib": ""}),
        score=("PD-L1", rng.choice((0, 5, 20, 40))),
    )


def prostate(rng: Random) -> Pathway:
    brca2 = rng.choice(("c.5946delT", None, None))
    abiraterone = r.continuous({"abiraterone": "1000 mg od"}, "hot flushes", months=(16, 30))
    enzalutamide = r.continuous({"enzalutamide": "160 mg od"}, "hot flushes", "fatigue", (16, 30))
    return Pathway(
        organ="prostate",
        sex="male",
        age=rng.randint(56, 70),
        years=(6, 10),
        side=rng.choice(("left", "right")),
        size=rng.randint(14, 28),
        nodes=(0, rng.randint(9, 18)),
        steps=(Step(r.operation("prostatectomy", "lymph node dissection"), "primary"),),
        sites=("distant lymph node", "bone"),
        later_sites=("lung", "liver"),
        genes={"BRCA2": brca2, "BRCA1": None, "ATM": None},
        marker=Marker("PSA", limit=4, in_remission=0.04, at_relapse=(14, 60), power=5),
        lines=(rng.choice((abiraterone, enzalutamide)), r.DOCETAXEL, *([r.OLAPARIB] if brca2 else []), r.CABAZITAXEL),
        refused=Regimen({"radium-223": ""}),
        unfunded=Regimen({"lutetium-177 PSMA": ""}),
        shelved=r.radiotherapy("prostate bed", "", 45),
        backbone=r.continuous(rng.choice(({"leuprorelin": "22.5 mg s.c."}, {"goserelin": "10.8 mg s.c."}))),
    )
