"""The English and Finnish column names that carry a meaning."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import product

from patients.importers.tables.hospital_export import COLUMNS
from patients.importers.text import normalise, undo_r_escapes, words_in

Names = tuple[str, ...]

MAX_COLUMNS = 1000
_LONGEST_NAME = 200


def _joined(firsts: str, seconds: str) -> Names:
    return tuple(first + second for first, second in product(firsts.split(), seconds.split()))


# Spelt as `key` gives them. Where a file has several of a group, the earliest here wins.
SURE_IDENTIFIER = (
    *_joined("patient pat pt", "id identifier number no nr num key code mrn"),
    *_joined("potilas potilaan", "numero nro id tunnus tunniste koodi"),
    *words_in("mrn medicalrecordnumber henkilotunnus hetu personalidentitycode nhsnumber ssn"),
    *_joined("person subject participant", "id identifier number"),
    *_joined("henkilo asiakas", "id numero nro"),
    *words_in("pid pseudoid pseudonym pseudonyymi tutkimusnumero studyid"),
)
# These may number the notes, not the patients.
BARE_IDENTIFIER = words_in("id identifier tunniste tunnus")
# These may hold a name, not a number.
PATIENT = words_in("patient potilas")
IDENTIFIER = SURE_IDENTIFIER + BARE_IDENTIFIER + PATIENT

FULL_NAME = words_in("patientname potilaannimi potilasnimi fullname kokonimi name nimi")
FIRST_NAME = words_in("firstname firstnames givenname givennames forename patientfirstname etunimi etunimet")
LAST_NAME = words_in("lastname surname familyname patientlastname sukunimi")
BIRTH_DATE = words_in(
    "birthdate dateofbirth dob born birthday patientbirthdate patientdob"
    " syntymaaika syntymapaiva syntymapvm syntymapaivamaara syntynyt"
)
SYNTHETIC = words_in("synthetic synteettinen")

DATE = (
    *_joined("note document report entry", "date datetime"),
    *words_in("date datetime timestamp paivamaara pvm paiva paivays aikaleima ajankohta"),
    *_joined("visit encounter event service chart record exam study collection specimen", "date datetime"),
    *_joined("kaynti kaynnin tapahtuma merkinta kirjaus lausunto tutkimus otto", "pvm paiva paivamaara aika"),
    *words_in("dateofservice charttime authored written recorded created createdat createddate"),
)
TIME = words_in("time notetime kellonaika klo aika")
TYPE = (
    *_joined("note document doc report entry record", "type"),
    *words_in("type tyyppi asiakirjatyyppi tekstityyppi merkintatyyppi category kind laji nakyma"),
)
TITLE = words_in("title notetitle reporttitle documenttitle heading otsikko")
DOCUMENT_ID = (
    *_joined("document doc note report", "id identifier number"),
    *_joined("asiakirja asiakirjan lausunto lausunnon", "id tunnus tunniste numero"),
)
VERSION = words_in("version versionnumber documentversion noteversion revision versio versionumero")
REPLACES = words_in("replaces supersedes replacesid korvaa")
TEXT = words_in(
    "text note notes report reports body content contents narrative document record notebody notecontent"
    " notetext reporttext freetext clinicalnote pathologyreport"
    " teksti kertomus lausunto sisalto merkinta muistiinpano"
)
_TEXT_ENDING = re.compile(r"(_(text|notes?|report|narrative)|teksti|kertomus|lausunto)(_\d+)?$")

ANALYTE = words_in(
    "analyte test testname labtest labname component componentname tutkimus tutkimuksennimi tutkimusnimi analyysi"
)
VALUE = words_in("value result resultvalue labvalue valuenum tulos arvo tulosarvo")
UNIT = words_in("resultunit resultunits valueunit valueuom uom unit units mittayksikko tulosyksikko yksikko")
REFERENCE = words_in("referencerange refrange normalrange reference range viitearvot viitearvo viitevali viitealue")
FLAG = words_in("abnormalflag flag abnormal interpretation poikkeavuus")

QUESTION = words_in("question questionkey questionid key kysymys")
ANSWER = words_in("answer label gold vastaus")
TUMOUR = words_in("tumour tumor tumourid tumorid kasvain")

_KNOWN = frozenset().union(
    IDENTIFIER, FULL_NAME, FIRST_NAME, LAST_NAME, BIRTH_DATE, DATE, TYPE, TITLE, TEXT, QUESTION, ANSWER
)
_EXPORT = {name.replace("_", ""): name for name in COLUMNS}
_IDENTIFIERS = frozenset(IDENTIFIER)


def column_name(header: str) -> str:
    """Lower case, with underscores between the words."""
    return "_".join(re.findall(r"(?:[^\W_]|%)+", undo_r_escapes(normalise(header)).lower()))


def column_names(headers: Iterable[str]) -> tuple[str, ...]:
    """A distinct name for each column, so that an unnamed or repeated one keeps its cells."""
    names: dict[str, None] = {}
    for position, header in enumerate(headers, 1):
        name = column_name(header) or f"column_{position}"
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return tuple(names)


def key(header: str) -> str:
    """What is left of a name without case, accents and punctuation: `Syntymä-aika` is `syntymaaika`."""
    letters = unicodedata.normalize("NFD", column_name(header[:_LONGEST_NAME]))
    return "".join(filter(str.isalnum, letters))


def find(columns: Sequence[str], names: Names) -> str | None:
    by_key = {key(column): column for column in reversed(columns)}
    return next((by_key[name] for name in names if name in by_key), None)


def export_column(header: str) -> str | None:
    return _EXPORT.get(key(header))


def is_identifier(header: str) -> bool:
    return key(header) in _IDENTIFIERS


def is_known(header: str) -> bool:
    return key(header) in _KNOWN or export_column(header) is not None


def is_text(column: str) -> bool:
    return key(column) in TEXT or _TEXT_ENDING.search(column) is not None
