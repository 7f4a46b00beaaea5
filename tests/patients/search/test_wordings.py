"""One thing, written in other ways."""

import pytest

from patients.search import synonyms
from patients.search.matching import parse_query
from patients.search.words import words_of
from tests.patients.search.test_matching import marked

# In each line, every wording must find every other.
SAME = """
lymphedema|lymphoedema
myxedema|myxoedemas
hemorrhage|haemorrhages
hypercalcemia|hypercalcaemia
leukemia|leukaemia
anemia|anaemia
anemic|anaemic
uremia|uraemia
methemoglobinemia|methaemoglobinaemia
gastroesophageal|gastrooesophageal|gastro-oesophageal
antiestrogen|anti-oestrogen|anti-estrogen
dyspnea|dyspnoea
amenorrhea|amenorrhoea
gynecomastia|gynaecomastia
paresthesia|paraesthesia
orthopedic|orthopaedic
cecum|caecum
nevus|naevus|naevi
fetal|foetal
centimeter|centimetres
localized|localised
leukocyte|leucocytes
favorable|favourable
postoperative|post-operative|post operative|Post‑operative
noninvasive|non-invasive|non invasive
reexcision|re-excision|re-excisions
followup|follow-up|follow up
xray|X-ray|x-rays
BIRADS|BI-RADS
CA15-3|CA 15-3|CA-15-3|Ca 15.3|CA15.3
CA19-9|CA 19-9
CA125|CA 125|CA-125|CA 12-5
Ki67|Ki-67|Ki 67|MIB-1
PDL1|PD-L1|PD L1
TDM1|T-DM1|Kadcyla|trastuzumab emtansine
5FU|5-FU|fluorouracil
BRCA1|BRCA 1|BRCA-1
HER2|HER 2|HER-2|ERBB2|Her2neu
Herceptin|trastuzumab|trastutsumabia|Herceptinillä
Femar|letrozole|letrotsolin
metastases|mets|etäpesäkkeitä
sädehoidon|radiotherapy|radiation therapy
DCIS|ductal carcinoma in situ
breast cancer|rintasyövän
oestrogen receptor|estrogen receptors|estrogeenireseptorit
"""
POSITIVE = [
    *["HER2+", "HER2 +", "HER2 (+)", "HER-2 positive", "HER2-positive", "HER2: pos.", "HER2 - positive", "HER2 3+"],
    *["HER2-positiivisen", "HER2/neu status:\nPositive", "HER2 2+, FISH amplified", "ER-/PR-/HER2+", "HER2 +++"],
    *["positive for HER2", "HER2 (IHC 2+, ISH+)", "ER- ja HER2-positiivinen", "HER2- ja ER-positiivinen"],
    *["HER2 equivocal (2+). FISH positive", "HER2 and ER are positive", "ERBB2 amplified", "HER 2 positive"],
    *["ER-HER2+", "HER2- positive", "negative for ER, HER2 positive", "HER2+ - started on treatment"],
    *["HER2 +ve", "HER2 amplification detected", "HER2-overexpressing", "HER2 | positive", "HER2 1+, ISH positive"],
    *["HER2-geenimonistuma todetaan", "HER2 overexpression: positive"],
]
NEGATIVE = [
    *["HER2-", "HER2−", "HER2 -", "HER2 (-)", "HER2 negative", "HER2-negatiivinen", "ER+/HER2-", "ER+ HER2- tumour"],
    *["ER positive, HER2 negative", "HER2 1+", "HER2 0", "HER2 (score 0)", "HER2 2+ (ISH negative)", "HER2-, ER+"],
    *["HER2 not amplified", "HER2 non-amplified", "HER2 ei monistunut", "negative for ER, PR and HER2", "HER2-/ER+"],
    *["positive for ER and negative for HER2", "HER2 negative (1+)", "HER2 neg + ER pos", "HER2-ER+", "HER2 2+, ISH-"],
    *["HER2 -ve", "HER2-ve", "HER2 | negative", "HER2 amplification: negative", "HER2 amplification was not detected"],
    *["HER2 (1+) positive nodes 2/12", "HER2 0 positive control", "HER2-monistumaa ei todeta"],
]
NEITHER = [
    *["HER2", "HER2 2+", "HER2 pending. Positive nodes", "HER2, positive nodes", "HER2-low", "HER2 +/-"],
    *["HER2\n- positive nodes", "HER2\n+ a list", "anti-HER2 therapy", "ER/PR/HER2 pos/pos/neg", "not HER2-positive"],
    *["HER2 2+, negative margins", "HER2 10 %", "gave her 2 positive results", "HER2 - pending", "ER/PR/HER2 -/-/+"],
    *["HER2- ja ER-värjäykset", "HER2 1+-2+", "No HER2 positive disease", "No HER2 amplification detected"],
    *["no evidence of HER2 overexpression seen", "HER2 amplification was ordered"],
]


@pytest.mark.parametrize("line", SAME.strip().splitlines())
def test_each_wording_finds_every_other(line):
    wordings = line.split("|")
    assert [(one, other) for one in wordings for other in wordings if not marked(one, f"Seen: {other}.")] == []


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("notable", "not able"),
        ("therapist", "the rapist"),
        ("CA15-3", "CA 19-9, CA 15, 3 times, CA 153"),
        ("pT1-2", "pT12"),
        ("metastasis", "We met in the metsä."),
        ("met", "metastases"),
        ("computed tomography", "100 ct"),
        ("estrogen receptor", "Seen in the ER."),
        ("Kadcyla", "trastuzumab"),
        ("Taxol", "Taxotere, nab-paclitaxel, nab-paklitakselia"),
        ("Herceptin", "trastuzumab deruxtecan, trastuzumab-emtansine, trastutsumabiemtansiinia"),
        ("Neupogen", "pegfilgrastim, pegfilgrastiimia"),
        ("Xgeva", "Prolia"),
        ("Zometa", "Aclasta"),
        ('"Herceptin"', "trastuzumab"),
        ("for", "four"),
    ],
)
def test_what_only_looks_alike_is_not_found(query, text):
    assert marked(query, text) == []


def test_a_substance_finds_all_its_products_and_a_product_its_substance_where_that_stands_alone():
    assert marked("denosumab", "Xgeva, Prolia") == ["Xgeva", "Prolia"]
    assert marked("Herceptin", "trastuzumab emtansine after trastuzumabs") == ["trastuzumabs"]


def test_a_beginning_is_found_in_both_spellings():
    assert marked("haemat*", "hematoma, haematuria") == ["hematoma", "haematuria"]


@pytest.mark.parametrize(
    "query", ["HER2+", "her2 +", "HER2 positive", "HER2-positiivinen", "HER-2(+)", "HER2/neu+", "HER2+ve"]
)
def test_a_positive_marker(query):
    assert [text for text in [*POSITIVE, *NEGATIVE, *NEITHER] if marked(query, text)] == POSITIVE


@pytest.mark.parametrize("query", ["HER2-", "HER2−", "HER2 neg", "her2-negative", "HER2-ve", "HER2 -ve"])
def test_a_negative_marker(query):
    assert [text for text in [*POSITIVE, *NEGATIVE, *NEITHER] if marked(query, text)] == NEGATIVE


@pytest.mark.parametrize(
    ("query", "found", "not_found"),
    [
        ("HER2 3+", "HER2 3+|HER2 positive (IHC 3+)|HER2: +++", "HER2 1+, grade 3|HER2+, 3 nodes|ER 3+, HER2 0"),
        ("HER2 2+", "HER2 2+|HER2 (2+), FISH negative", "HER2 3+|HER2+"),
        ("HER2 0", "HER2 0|HER2 negative (score 0)", "HER2 1+|HER2 3+, 0 nodes"),
        (
            "ER+",
            "ER+|ER/PR+|ER 90 %|ER 1+|Oestrogen receptor (ER): positive|estrogeenireseptoripositiivinen|ER-PR-positive",
            "ER-/PR+|ER 0 %|ER <1% positive|ER-PR+|Seen in the ER. Positive test|ER/PR 0%/90%|ER + PR negative",
        ),
        ("PR-", "PgR 0 %|ER+PR-|ER and PR negative|Progesterone receptor: negative", "PR 5 %|ER-/PR+|PR <10 %"),
        ("ER+/HER2-", "ER positive, HER2 1+", "ER-, HER2-|ER+, HER2+"),
        ("ER+PR+HER2-", "ER+ PR+ HER2-", "ER+ PR- HER2-"),
        ("ER/PR+", "ER 90 %, PR 10 %", "ER+, PR-"),
        ('"HER2+"', "HER2+", "HER2-"),
        ("estrogen receptor positive", "ER+", "estrogen receptor negative, HER2 positive"),
        ("CD20 positive", "CD20+|CD20 and CD79 positive", "CD20 negative, CD3 positive"),
        ("node+", "node-positive|nodes: +", "node-negative"),
        ("MRI + CT", "CT and MRI", "MRI"),
        ("Gleason 3+4", "Gleason 3+4", "Gleason 4+3"),
    ],
)
def test_a_result_belongs_to_its_own_marker(query, found, not_found):
    assert [text for text in f"{found}|{not_found}".split("|") if marked(query, text)] == found.split("|")


def test_the_result_is_marked_with_its_marker():
    assert marked("HER2+", "ER negative, HER2 positive (3+).") == ["HER2 positive (3+)"]


def test_the_query_says_what_else_it_looks_for():
    query = parse_query('Femar "Taxol" kipu PR+')
    assert dict(query.also).keys() == {"Femar", "PR"}
    assert (dict(query.also)["Femar"], query.results) == (("letrozole", "letrotsoli", "Femara"), ("PR+",))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["terms", "markers"])
def test_each_listed_name_leads_to_its_own_lines_only(kind):
    for group in synonyms._groups(kind):
        for name in group:
            own = {each for line in synonyms._groups(kind) if name in line for each in line}
            assert set() < set(synonyms.others(words_of(name.text), kind)) <= own, name
        query = parse_query(group[-1].text + "+" * (kind == "markers"))
        assert [name.text for name in group if not query.spans(f"{name.text}+")] == []


def test_a_long_list_of_markers_is_read():
    assert marked("ER/" * 60, "ER/" * 60)
    assert marked("HER2+", f"positive for {'ER/' * 14} - HER2") == []


@pytest.mark.parametrize("run", [" ", "\n", "-", "+", "1", "/ER", "-ER", " + ER", " HER2", ", PR", " is", ":"])
def test_long_runs_after_a_marker_are_read(run):
    assert marked("HER2+ postoperative", f"post-operative HER2 3+. HER2{run * 5000}")[:2] == [
        "post-operative",
        "HER2 3+",
    ]
