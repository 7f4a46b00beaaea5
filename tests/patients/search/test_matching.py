import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccqa_core.errors import Refusal
from patients.search.matching import parse_query
from patients.search.words import WORD, words_of

# In each line, every word must find every other.
PARADIGMS = """
rinta rinnan rinnassa rintaa rintaan rinnat rintojen rinnoissa rinnasta rinnassakin rinnassaan
kasvain kasvaimen kasvainta kasvaimessa kasvaimia kasvaimet kasvaimeen kasvainten
syöpä syövän syöpää syövässä syöpiä syövät syöpien syöpään
leikkaus leikkauksen leikkausta leikkaukseen leikkauksia leikkausten leikkauksessa
etäpesäke etäpesäkkeen etäpesäkettä etäpesäkkeitä etäpesäkkeet etäpesäkkeiden etäpesäkkeisiin
imusolmuke imusolmukkeet imusolmukkeissa imusolmuketta imusolmukkeeseen
maksa maksan maksassa maksaan maksasta
luusto luuston luustossa luustoon luustoa
duktaalinen duktaalisen duktaalista duktaalisessa duktaalisia duktaaliset
käsi käden kädessä kättä käteen käsissä käsien kädet
vasen vasemman vasemmassa vasenta vasempaan vasemmalla
oikea oikean oikeassa oikeaa oikeaan oikealla
keuhko keuhkon keuhkoissa keuhkojen keuhkoihin keuhkot
kipu kivun kipua kivut kipuja kivuista
sädehoito sädehoidon sädehoitoa sädehoitoon sädehoidot sädehoitojen
metastaasi metastaasin metastaaseja metastaasit metastaasien metastaaseissa
potilas potilaan potilasta potilaalle potilaita potilaiden
sydän sydämen sydäntä sydämessä
luu luun luuta luussa luihin luiden
suoli suolen suolta suolessa suoleen
veri veren verta veressä
lääke lääkkeen lääkettä lääkkeitä
koe kokeen koetta kokeet kokeissa
jalka jalan jalkaa jaloissa jalkojen
raskaus raskauden raskautta raskauteen raskauksia
oireeton oireettoman oireetonta oireettomia
levinnyt levinneen levinnyttä levinneitä
biopsia biopsian biopsiaa biopsiat biopsioita biopsioissa
nivel nivelen niveltä nivelissä
lapsi lapsen lasta lapsia lasten
Herceptin Herceptiniä Herceptinillä
metastasis metastases
biopsy biopsies biopsied
node nodes
tumour tumours tumor tumors
vertebra vertebrae
smoke smokes smoked smoking
embolus emboli
recur recurred recurs
oedema edema
"""


def marked(query, text):
    return [text[start:end] for start, end in parse_query(query).spans(text)]


@pytest.mark.parametrize("line", PARADIGMS.strip().splitlines(), ids=lambda line: line.split()[0])
def test_each_form_finds_every_other(line):
    assert {word: marked(word, line) for word in line.split()} == dict.fromkeys(line.split(), line.split())


@pytest.mark.parametrize(
    ("query", "found", "not_found"),
    [
        ("rinta", "rintasyövän rinnanpoisto RINTALUU", "rinne rinteessä riita rintama rinnakkain ranta"),
        ("syöpä", "rintasyövän syöpähoito rintasyöpähoitaja", "syö syödä syöttö"),
        ("imusolmuke", "vartijaimusolmukkeessa vartijaimusolmukebiopsia", "solmu imu"),
        ("kasvain", "kasvaintyyppi aivokasvaimen", "kasvaa kasvoi kasvu kasvot"),
        ("maksa", "maksametastaaseja", "maksu maksimi makaa"),
        ("luu", "kylkiluun luumetastaasi", "luultavasti kuuluu luku"),
        ("käsi", "käsivarsi", "käsittely käsite kate"),
        ("carcinoma", "adenocarcinomas", "carcinoid"),
        ("male", "males", "female"),
        ("pain", "pains", "painting Spain paino paine"),
        ("noted", "note", "not"),
        ("liver", "livers", "deliver live"),
        ("ER", "er", "era her erittäin"),
        ("HER2", "HER-2 her2 HER2neu", "her 2 HER3 HER22"),
        ("Ki-67", "Ki67 KI-67", "Ki-6 Ki-670"),
        ("BRCA", "BRCA1 BRCA-2", "BRAF"),
        ("C50", "C50 C50.9", "C5 C51 C501"),
        ("C50.9", "C50.9 c50,9 C50.91", "C50.1 C50"),
        ("pT1c", "pT1c pT1cN0 ypT1cN1M0", "pT1b pT1 cT1c"),
        ("T1", "T1 pT1c cT1N0", "T10 T2N1 GATT1"),
        ("pN0", "pN0 pT1cN0 pT2pN0", "cN0 cT2N0 pN1"),
        ("1,5", "1.5 1,5", "15 11.5 1"),
        ("2021", "2021 4.3.2021", "12021"),
        ("masto*", "mastopatia Mastoiditis", "mastektomia"),
        ("Meniere", "Ménière", "manner"),
        ("sää", "sää", "saa"),
        ('"rinta"', "Rinta", "rinnan rintasyöpä"),
    ],
)
def test_a_word_finds_its_own_and_no_others(query, found, not_found):
    assert marked(query, f"{found} {not_found}") == found.split()


def test_all_words_must_stand_in_the_text():
    assert marked("vasen rinta", "Rinnassa vasemmalla") == ["Rinnassa", "vasemmalla"]
    assert marked("vasen rinta", "Oikeassa rinnassa") == []


def test_a_phrase_is_its_words_in_order():
    text = "Breast, left. The left\nbreast. Left breasts."
    assert marked('"left breast"', text) == marked("”left breast”", text) == ["left\nbreast"]
    assert marked('"left breast', text) == ["left\nbreast"]
    assert marked('"left breast" breast', text) == ["Breast", "left\nbreast", "breasts"]


def test_hyphens_and_endings_after_a_colon():
    assert marked("HER2-positiivinen", "HER2-positiivisen, HER2 neg., positiivinen") == ["HER2-positiivisen"]
    assert marked("BI-RADS", "BIRADS 5, BI-RADS 4") == ["BIRADS", "BI-RADS"]
    assert marked("Ki-67", "Ki 67 on 10 %") == ["Ki 67"]
    assert marked("TT:ssä", "Vartalon TT:n mukaan") == ["TT"]
    assert marked("18mm", "18 mm tai 18mm") == ["18 mm", "18mm"]


def test_offsets_are_those_of_the_text_as_written():
    decomposed = unicodedata.normalize("NFD", "syövän")
    assert marked("syöpä", f"İß 😀\r\n{decomposed} rinta\u00adsyöpä") == [decomposed, "rinta\u00adsyöpä"]


@pytest.mark.parametrize("text", ["", "  ", '""', "*", "?! -", "\0"])
def test_a_query_without_words_is_false(text):
    assert not parse_query(text)
    assert parse_query(text).spans("any text") == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a" * 201, "200 characters"), (" ".join("abcdefghijklm"), "12 words"), ("ma*", "3 letters")],
)
def test_a_query_past_a_limit_is_refused(text, cause):
    with pytest.raises(Refusal, match=cause):
        parse_query(text)


TEXTS = st.text(max_size=40) | st.text("aeiäknprstTN012 .,-:\"'\u0308\u00ad", max_size=40)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(TEXTS, TEXTS)
def test_spans_are_ordered_apart_and_inside_the_text(query, text):
    text = f"{text} {query}"
    try:
        spans = parse_query(query).spans(text)
    except Refusal:
        return
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(set(edges))
    assert all(0 <= edge <= len(text) for edge in edges)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(TEXTS)
def test_every_word_of_a_text_finds_itself(text):
    for word in list(WORD.finditer(text))[:3]:
        assert any(start <= word.start() and word.end() <= end for start, end in parse_query(word[0]).spans(text))
    assert all(words_of(text))
