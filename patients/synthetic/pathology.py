"""Writes the pathologist's reports, as a form of `label: value` pairs or as prose."""

import datetime as dt
from collections.abc import Iterator

from patients.synthetic.cells import Item
from patients.synthetic.facts import Histology, History, Markers, Nodes, Resection, Screening, Tumour
from patients.synthetic.truth import n_class, t_class
from patients.synthetic.wording import Voice

_SITES = {"right": "T04020", "left": "T04030"}
_MORPHOLOGIES = {
    "dcis": "M85002",
    "ductal": "M85003",
    "lobular": "M85203",
    "tubular": "M82113",
    "mucinous": "M84803",
    "papillary": "M85033",
    "cribriform": "M82013",
    "medullary": "M85103",
    "unspecified": "M80103",
    "fibroadenoma": "M90100",
    "fibrocystic": "M74320",
    "adenosis": "M74220",
}


def cancer_reports(tumour: Tumour, history: History, voice: Voice) -> Iterator[Item]:
    voice = voice.about(tumour.side)
    date = tumour.biopsy_date
    yield Item(date, _columns(tumour.biopsy, None, voice), _biopsy(tumour, voice))
    resection = tumour.resection
    if resection:
        reported = resection.date + dt.timedelta(days=7)
        text = _resection(tumour, resection, history, voice)
        yield Item(reported, _columns(resection.histology, resection, voice), text)
    if resection and resection.size_mm != 0:
        yield _coded(resection.date, tumour.side, resection.histology.kind, voice)
    if not resection or resection.size_mm == 0 or tumour.biopsy.kind != tumour.final.kind:
        yield _coded(date, tumour.side, tumour.biopsy.kind, voice)


def benign_reports(screening: Screening, date: dt.date, voice: Voice) -> Iterator[Item]:
    assert screening.finding
    text = voice.about(screening.side).sentence("benign_biopsy", finding=voice.say(f"kind.{screening.finding}"))
    yield Item(date, ("benigni_patlaus", "benigni_pat_kertomus"), text)
    yield _coded(date, screening.side, screening.finding, voice)


def _coded(date: dt.date, side: str, kind: str, voice: Voice) -> Item:
    site_code, finding_code = (code if voice.chance(0.9) else "" for code in (_SITES[side], _MORPHOLOGIES[kind]))
    parts = (site_code, voice.about(side).say("site"), finding_code, voice.say(f"kind.{kind}"))
    return Item(date, ("topografia_morfologia",), " ".join(part for part in parts if part))


def _columns(histology: Histology, resection: Resection | None, voice: Voice) -> tuple[str, ...]:
    groups = ["rintasyopa", "maligni"] if histology.invasive else ["insitu"]
    if resection:
        groups.append("mastektomiat" if resection.mastectomy else "osapoistot")
        # The export files some partial resections under whole removals too.
        if resection.mastectomy or voice.chance(0.25):
            groups.append("kokopoistot")
    return (
        *(f"{group}_patlaus" for group in groups),
        *(f"{group}_pat_kertomus" for group in groups if voice.chance(0.4)),
    )


class _Report:
    def __init__(self, voice: Voice) -> None:
        self.voice = voice
        self.style = "form" if voice.chance(voice.share_of_forms) else "prose"
        self.parts: list[str] = []

    def add(self, field: str, **slots: object) -> None:
        self.parts.append(self.voice.say(f"{self.style}.{field}", **slots))

    def text(self) -> str:
        if self.style == "form":
            return self.voice.mistype(self.voice.rng.choice((". ", "; ", " ")).join(self.parts))
        return self.voice.paragraph(self.parts)


def _biopsy(tumour: Tumour, voice: Voice) -> str:
    report = _Report(voice)
    report.add("biopsy", date=voice.date(tumour.biopsy_date))
    _add_type(report, tumour.biopsy)
    if tumour.biopsy.markers:
        _add_markers(report, tumour.biopsy.markers)
    return report.text()


def _resection(tumour: Tumour, resection: Resection, history: History, voice: Voice) -> str:
    report = _Report(voice)
    operation = voice.say("mastectomy" if resection.mastectomy else "resection")
    report.add("specimen", operation=operation, date=voice.date(resection.date))
    if resection.size_mm == 0:
        report.add("complete_response")
    else:
        _add_tumour(report, resection)
    _add_nodes(report, resection.nodes)
    if resection.stage_stated:
        report.add("stage", stage=_stage(tumour, history, voice))
    if resection.histology.markers:
        _add_markers(report, resection.histology.markers)
    return report.text()


def _add_type(report: _Report, histology: Histology) -> None:
    report.add("type", kind=report.voice.say(f"kind.{histology.kind}"))
    if histology.grade:
        grade = "I" * histology.grade if report.voice.chance(0.35) else histology.grade
        report.add("grade" if histology.invasive else "nuclear_grade", grade=grade)


def _add_tumour(report: _Report, resection: Resection) -> None:
    _add_type(report, resection.histology)
    if resection.size_mm is None:
        report.add("fragmented")
        return
    report.add("size" if resection.histology.invasive else "dcis_size", mm=resection.size_mm)
    if resection.with_dcis:
        report.add("with_dcis")
    if resection.vascular_invasion is not None:
        report.add("vascular_invasion" if resection.vascular_invasion else "no_vascular_invasion")
    report.add("margin", mm=resection.margin_mm)


def _add_nodes(report: _Report, nodes: Nodes | None) -> None:
    if nodes is None:
        report.add("no_nodes")
        return
    report.add("sentinel", involved=nodes.sentinel_involved, removed=nodes.sentinel_removed)
    if nodes.cleared_removed:
        report.add("clearance", involved=nodes.cleared_involved, removed=nodes.cleared_removed)
    if nodes.largest_deposit_mm:
        field = "deposit" if nodes.involved else "isolated_cells"
        report.add(field, mm=report.voice.number(nodes.largest_deposit_mm))


def _add_markers(report: _Report, markers: Markers) -> None:
    voice = report.voice

    def receptor(share: int) -> str:
        if markers.receptors_in_words:
            return voice.say("positive" if share else "negative")
        return voice.say("percent", n="<1" if not share and voice.chance(0.5) else share)

    low = markers.ki67 // 10 * 10
    ki67 = voice.say("percent", n=f"{low}–{low + 10}" if markers.ki67_as_range else markers.ki67)
    report.add("receptors", er=receptor(markers.er), pr=receptor(markers.pr), ki67=ki67)
    report.add("her2", score=voice.say(f"ihc.{markers.her2_ihc}"))
    if markers.amplified is not None:
        report.add("amplified" if markers.amplified else "not_amplified")


def _stage(tumour: Tumour, history: History, voice: Voice) -> str:
    t, n = (name.removeprefix("yp") for name in (t_class(tumour, history), n_class(tumour, history)))
    prefix = "yp" if history.neoadjuvant else "p"
    between = voice.rng.choice(("", " ", f" {prefix}"))
    return f"{prefix}{t}{between}{n.replace('itc', '(i+)')}"
