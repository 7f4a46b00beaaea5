"""The treatments that pathways choose from. Names are the vocabulary's, and doses are the usual ones."""

from patients.synthetic.metastatic.facts import Regimen


def operation(*names: str) -> Regimen:
    return Regimen(dict.fromkeys(names, ""), "operation")


def radiotherapy(target: str, dose: str, days: int) -> Regimen:
    """It is one cycle, of as many days as lie between the first fraction and the last."""
    return Regimen({"radiotherapy": dose}, "radiotherapy", target, cycle_days=days)


def continuous(
    doses: dict[str, str], mild: str = "fatigue", serious: str = "hepatotoxicity", months: tuple[int, int] = (5, 9)
) -> Regimen:
    return Regimen(doses, "continuous", mild=mild, serious=serious, months=months)


BREAST_RADIOTHERAPY = radiotherapy("locoregional", "40 Gy/15 fr", 20)
BONE_RADIOTHERAPY = radiotherapy("bone", "20 Gy/5 fr", 6)
BRAIN_RADIOTHERAPY = radiotherapy("brain", "27 Gy/3 fr", 6)
DENOSUMAB = continuous({"denosumab": "120 mg s.c."})
ZOLEDRONIC_ACID = continuous({"zoledronic acid": "4 mg i.v."})

AC = Regimen({"doxorubicin": "60 mg/m²", "cyclophosphamide": "600 mg/m²"}, shorthand="AC", mild="nausea")
EC = Regimen({"epirubicin": "90 mg/m²", "cyclophosphamide": "600 mg/m²"}, shorthand="EC", mild="nausea")
FEC = Regimen({"fluorouracil": "600 mg/m²", "epirubicin": "75 mg/m²", "cyclophosphamide": "600 mg/m²"}, shorthand="FEC")
TC = Regimen({"docetaxel": "75 mg/m²", "cyclophosphamide": "600 mg/m²"}, shorthand="TC", mild="muscle pain")
_TCH = {"docetaxel": "75 mg/m²", "carboplatin": "AUC 6", "trastuzumab": "6 mg/kg"}
TCH = Regimen(_TCH, shorthand="TCH", induction=("docetaxel", "carboplatin"))
TCHP = Regimen(_TCH | {"pertuzumab": "420 mg"}, shorthand="TCHP", mild="diarrhoea")
THP = Regimen(
    {"trastuzumab": "6 mg/kg", "pertuzumab": "420 mg", "docetaxel": "75 mg/m²"},
    shorthand="THP",
    months=(12, 24),
    mild="diarrhoea",
    serious="cardiotoxicity",
    induction=("docetaxel",),
)
T_DM1 = Regimen({"trastuzumab emtansine": "3.6 mg/kg"}, serious="thrombocytopenia")
T_DXD = Regimen({"trastuzumab deruxtecan": "5.4 mg/kg"}, months=(7, 13), mild="nausea", serious="pneumonitis")
TUCATINIB = Regimen(
    {"tucatinib": "300 mg bd", "trastuzumab": "6 mg/kg", "capecitabine": "1000 mg/m² bd"},
    mild="diarrhoea",
    serious="hepatotoxicity",
)
CAPECITABINE = Regimen({"capecitabine": "1000 mg/m² bd"}, mild="diarrhoea", serious="hand-foot syndrome")
DOCETAXEL = Regimen({"docetaxel": "75 mg/m²"}, months=(5, 7), mild="nail changes")
PACLITAXEL = Regimen({"paclitaxel": "80 mg/m²"}, cycle_days=7, mild="alopecia", serious="neuropathy")
ERIBULIN = Regimen({"eribulin": "1.23 mg/m²"}, serious="neuropathy")
VINORELBINE = Regimen({"vinorelbine": "25 mg/m²"}, mild="constipation", serious="neutropenia")
GEM_CARBO = Regimen({"gemcitabine": "1000 mg/m²", "carboplatin": "AUC 2"}, serious="thrombocytopenia")
PEMBROLIZUMAB_TAXANE = Regimen(
    {"pembrolizumab": "200 mg", "nab-paclitaxel": "100 mg/m²"}, months=(7, 12), mild="rash", serious="colitis"
)
SACITUZUMAB = Regimen({"sacituzumab govitecan": "10 mg/kg"}, mild="diarrhoea")
OLAPARIB = continuous({"olaparib": "300 mg bd"}, "nausea", "anaemia", (6, 11))
EVEROLIMUS = continuous({"everolimus": "10 mg od", "exemestane": "25 mg od"}, "mucositis", "pneumonitis")
ALPELISIB = continuous({"alpelisib": "300 mg od", "fulvestrant": "500 mg i.m."}, "rash", "hyperglycaemia")

CAPOX = Regimen({"capecitabine": "1000 mg/m² bd", "oxaliplatin": "130 mg/m²"}, shorthand="CAPOX", mild="neuropathy")
FOLFOX = Regimen(
    {"fluorouracil": "2400 mg/m²/46 h", "oxaliplatin": "85 mg/m²"},
    shorthand="FOLFOX",
    cycle_days=14,
    mild="neuropathy",
    induction=("oxaliplatin",),
    induction_cycles=8,
)
TRIFLURIDINE = Regimen({"trifluridine-tipiracil": "35 mg/m² bd"}, cycle_days=28, months=(5, 6), serious="neutropenia")
REGORAFENIB = continuous({"regorafenib": "120 mg od"}, serious="hand-foot syndrome", months=(5, 6))

CISPLATIN_VINORELBINE = Regimen({"cisplatin": "80 mg/m²", "vinorelbine": "25 mg/m²"}, mild="nausea")
_PLATINUM_DOUBLET = {"pemetrexed": "500 mg/m²", "carboplatin": "AUC 5"}
CARBO_PEM = Regimen(_PLATINUM_DOUBLET, serious="nephrotoxicity", induction=("carboplatin",), induction_cycles=4)
CARBO_PEM_PEMBROLIZUMAB = Regimen(
    {"pembrolizumab": "200 mg"} | _PLATINUM_DOUBLET,
    months=(9, 18),
    serious="colitis",
    induction=("carboplatin",),
    induction_cycles=4,
)
OSIMERTINIB = continuous({"osimertinib": "80 mg od"}, "rash", "QT prolongation", (14, 24))
SOTORASIB = continuous({"sotorasib": "960 mg od"}, "diarrhoea")

CABAZITAXEL = Regimen({"cabazitaxel": "20 mg/m²"}, months=(5, 7), mild="diarrhoea")
