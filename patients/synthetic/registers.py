"""Writes the coded rows: operations, procedures, drugs and radiotherapy."""

import datetime as dt
from collections.abc import Iterator

from patients.synthetic.cells import Item
from patients.synthetic.facts import History, Modality, Therapy
from patients.synthetic.wording import Voice

_SIDES = {"right": "ZXA00", "left": "ZXA05", "both": "ZXA10"}
_ATC = {
    "docetaxel": "L01CD02",
    "capecitabine": "L01BC06",
    "trastuzumab": "L01FD01",
    "tamoxifen": "L02BA01",
    "anastrozole": "L02BG03",
    "letrozole": "L02BG04",
    "exemestane": "L02BG06",
    "paracetamol": "N02BE01",
    "oxycodone": "N02AA05",
}


def mammogram(date: dt.date, voice: Voice) -> Item:
    return _procedure(date, "tmp", "HA1AA", "both", voice)


def operations(history: History, voice: Voice) -> Iterator[Item]:
    for tumour in history.tumours:
        if resection := tumour.resection:
            codes = ["HAC20" if resection.mastectomy else "HAB40"]
            if resection.nodes:
                codes.append("PJD42" if resection.nodes.cleared_removed else "PJA12")
            for code in codes:
                yield _procedure(resection.date, "leikkaukset", code, tumour.side, voice)
    if history.surgery_date and voice.chance(0.4):
        yield _drug(history.surgery_date, "kemokur", voice.rng.choice(("paracetamol", "oxycodone")), voice)


def therapies(history: History, voice: Voice) -> Iterator[Item]:
    given = sorted((t for t in history.therapies if not t.cancelled), key=lambda t: t.start)
    cycled = [t for t in given if t.modality in (Modality.CHEMO, Modality.ANTI_HER2)]
    for number, therapy in enumerate(cycled, 1):
        yield _course(therapy, f"kuuri{min(number, 3)}", voice)
    if cycled:
        yield _drug(cycled[0].start, "kemokur", cycled[0].drug, voice)
    for therapy in given:
        if therapy.modality is Modality.RADIO:
            side = history.tumours[0].side if len(history.tumours) == 1 else "both"
            yield _procedure(therapy.start, "sadehoidot", "WF002", side, voice)
    # A prescription stands in the register even if the patient never took the drug.
    for therapy in history.therapies:
        if therapy.modality is Modality.HORMONAL:
            yield _drug(therapy.start, "reseptit_laakemaaraykset", therapy.drug, voice)


def _procedure(date: dt.date, column: str, code: str, side: str, voice: Voice) -> Item:
    return Item(date, (column,), voice.about(side).sentence(f"procedure.{code}"), (code, _SIDES[side]))


def _drug(date: dt.date, column: str, drug: str, voice: Voice) -> Item:
    return Item(date, (column,), voice.say(f"drug.{drug}"), (_ATC[drug], ""))


def _course(therapy: Therapy, column: str, voice: Voice) -> Item:
    text = voice.sentence("course", drug=voice.say(f"drug.{therapy.drug}"), cycles=therapy.doses)
    return Item(therapy.start, (column,), text, end=therapy.end)
