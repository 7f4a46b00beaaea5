"""The answers of the question set `breast`, derived from the facts and never from the text."""

from patients.synthetic.facts import History, Markers, Modality, Nodes, Tumour

KEYS = tuple(f"CQ{number}" for number in range(1, 22))
UNKNOWN = "Unknown"

_T_LIMITS_MM = ((0, "T0"), (1, "T1mi"), (5, "T1a"), (10, "T1b"), (20, "T1c"), (50, "T2"))
_SUBTYPES = {"ductal": "Ductal", "lobular": "Lobular", "unspecified": UNKNOWN}


def derive_truth(history: History) -> dict[str, str | None]:
    truth: dict[str, str | None] = dict.fromkeys(KEYS)
    if not history.tumours:
        return truth | {"CQ1": "None", "CQ2": "No"}
    year = min(tumour.biopsy_date.year for tumour in history.tumours)
    sides = {tumour.side.capitalize() for tumour in history.tumours}
    invasive = [tumour for tumour in history.tumours if tumour.final.invasive]
    truth |= {
        "CQ1": str(year),
        "CQ2": _yes_no(year >= 2015),
        "CQ3": _shared(sides) or "Bilateral",
        "CQ4": "Invasive" if invasive else "DCIS",
        "CQ8": _shared({t_class(tumour, history) for tumour in history.tumours}),
        "CQ19": _adjuvant(history, Modality.RADIO),
    }
    if not invasive:
        return truth
    each = [_invasive_answers(tumour, history) for tumour in invasive]
    truth |= {key: _shared({answers[key] for answers in each}) for key in each[0]}
    sizes = [t.resection.size_mm for t in invasive if t.resection and t.resection.size_mm is not None]
    return truth | {
        "CQ6": _yes_no(bool(history.neoadjuvant)),
        "CQ9": str(max(sizes)) if sizes else UNKNOWN,
        "CQ12": _yes_no(any(s.metastasis for s in history.stagings) if history.stagings else None),
        "CQ18": _adjuvant(history, Modality.CHEMO),
        "CQ20": _adjuvant(history, Modality.HORMONAL),
        "CQ21": _adjuvant(history, Modality.ANTI_HER2),
    }


def t_class(tumour: Tumour, history: History) -> str:
    if not tumour.final.invasive:
        return "Tis"
    if tumour.invades_skin:
        return "T4"
    size = tumour.resection.size_mm if tumour.resection else tumour.imaging_mm
    if size is None:
        return "Tx"
    prefix = "yp" if history.neoadjuvant else ""
    return prefix + next((name for limit, name in _T_LIMITS_MM if size <= limit), "T3")


def n_class(tumour: Tumour, history: History) -> str:
    if not tumour.resection:
        # The cancers left unoperated here all have mobile axillary metastases.
        return "N1"
    return ("yp" if history.neoadjuvant else "") + _pathological_n(tumour.resection.nodes)


def _pathological_n(nodes: Nodes | None) -> str:
    if nodes is None:
        return "NX"
    if nodes.largest_deposit_mm <= 0.2:
        return "N0itc" if nodes.largest_deposit_mm else "N0"
    if nodes.largest_deposit_mm <= 2:
        return "N1mi"
    return "N1a" if nodes.involved <= 3 else "N2a" if nodes.involved <= 9 else "N3a"


def _invasive_answers(tumour: Tumour, history: History) -> dict[str, str]:
    # Surgical pathology wins, except that therapy before surgery alters grade and receptors.
    graded = tumour.biopsy if history.neoadjuvant else tumour.final
    markers = graded.markers or tumour.biopsy.markers
    assert markers, "every invasive cancer is stained at least once"
    nodes = tumour.resection.nodes if tumour.resection else None
    return {
        "CQ5": _SUBTYPES.get(tumour.final.kind, "Other"),
        "CQ7": f"Grade {graded.grade}" if graded.grade else UNKNOWN,
        "CQ10": n_class(tumour, history),
        "CQ11": f"{nodes.involved}/{nodes.removed}" if nodes else UNKNOWN,
        "CQ13": UNKNOWN if markers.receptors_in_words else str(markers.er),
        "CQ14": UNKNOWN if markers.receptors_in_words else str(markers.pr),
        "CQ15": UNKNOWN if markers.ki67_as_range else str(markers.ki67),
        "CQ16": {True: "Positive", False: "Negative", None: UNKNOWN}[markers.her2_positive],
        "CQ17": _yes_no(_triple_negative(markers)),
    }


def _triple_negative(markers: Markers) -> bool | None:
    if markers.er >= 1 or markers.pr >= 1:
        return False
    return None if markers.her2_positive is None else not markers.her2_positive


def _adjuvant(history: History, modality: Modality) -> str:
    if history.follow_up is None:
        return UNKNOWN
    return _yes_no(any(t.modality is modality and not t.cancelled for t in history.adjuvant))


def _shared(answers: set[str]) -> str | None:
    """Two tumours that disagree leave a question without one true answer."""
    return next(iter(answers)) if len(answers) == 1 else None


def _yes_no(fact: bool | None) -> str:
    return UNKNOWN if fact is None else "Yes" if fact else "No"
