"""What kind of question someone has typed, and what kind of reply came back, in English and Finnish."""

import re

# Asking what to do. "What did the meeting recommend?" asks what the record says, and is not matched.
_ADVICE = re.compile(
    r"(^|[.,;?]\s*)(so\s+|and\s+)?(should|shall|ought|must)\b"
    r"|^(what|which|how)\b(?:(?!\b(did|does|was|were|said|says?|according)\b).)*\bshould\b"
    r"|\b(do|would|can|could|will) you (recommend|suggest|advise|prescribe|treat|give|choose)\b"
    r"|^(can|could|may) (i|we|s?he|the patient) (\w+ly )?(give|start|stop|prescribe|treat|switch|omit|skip|take|have"
    r"|get|receive|continue)\b|^do (i|we) (need|give|start|stop|treat)\b"
    r"|^(please )?(recommend|suggest|advise|propose)\b"
    r"|\bis (it safe|the (best|optimal|right) (\w+ )?(treatment|therapy|regimen|option|dose|drug))\b"
    r"|^(does|will) (s?he|the patient) (still )?(need|require)\b(?! (help|assistance|an interpreter))"
    r"|^(is|are|would)\b.*\b((contra)?indicated|warranted|advisable|candidate for|eligible for|benefit)\b"
    r"|^(?!milloin).*\b(pitäisi|kannatta(a|isi)|tulisi)(k[oö])?\b|\b(suosittel(et|isit)|ehdot(at|taisit))(ko)?\b"
    r"|^(suosittele|ehdota|tarvitseeko|tarvitaanko|voiko|voinko|voimmeko|voidaanko|sopiiko)\b"
    r"|\bparas (hoito|lääke)|^onko\b.*\baiheelli",
    re.I,
)
_YES_NO = re.compile(
    r"^\W*((and|so|but|ja|entä)\W+)?((is|are|was|were|has|have|had|do|does|did|can|could|will|would)(n.t)?\b"
    r"|(?!(koko|keuhko|viikko)\b)\w{2,}k[oö](han|hän)?(?![\w-]))",
    re.I,
)
# These start like a yes-or-no question and want more.
_WANTS_MORE = re.compile(
    r"\?.*\w|\b(what|when|which|where|how|why|who|if so|(can|could|do) you)\b"
    r"|\b(vai|mi[kt]ä|milloin|missä|miksi|kuinka|kumpi|montako|paljonko|kauanko|monesko)\b"
    r"|^(?!.*\b(any|there|ever)\b).*\bor\b(?! not)",
    re.I,
)
_WHEN = re.compile(r"^\W*((and|ja|entä)\W+)?(when|(on )?(what|which) da(te|y)|milloin|minä päivänä)\b", re.I)
_FOLLOWS_UP = re.compile(
    r"^\W*((and|what about|how about|then|entä|entäs|ja)\b"
    r"|(for |at |on )?(when|why|where|by whom|(what|which|how)( \w+)?|milloin|miksi|missä|kumpi|kauanko|montako"
    r"|(kuinka|millä|mikä|kummalla) \w+)\W*$)",
    re.I,
)
_REFERS_BACK = re.compile(
    r"\b(it(?! (documented|recorded|known|stated|true|mentioned))|its|them|those|se|sen|sitä|siitä|siihen|ne|niitä)\b"
    r"|\b(was|is|did|after|before|since|for|about) (that|this)\b(?! (patient|lady|woman|man|record))",
    re.I,
)
_SILENT = r"(documented|mentioned|stated|recorded|reported|specified|provided|available|known)"
# The whole reply must say so: "No known allergies" and "Unknown primary" are answers.
_NOT_DOCUMENTED = re.compile(
    rf"\W*(unknown|n/a|(no, )?((it|this|that) is )?not {_SILENT}( in the (\w+ )?record)?"
    r"|(there is )?no (information|mention)[^.;\d]*"
    r"|the (\w+ )?(record|text) does not (say|mention|state|specify|document|contain|provide)[^.;\d]*"
    r"|tieto puuttuu|ei (ole )?(mainita|mainittu|mainintaa|tietoa|tiedossa|kirjattu|dokumentoitu)( \w*kertomuksessa)?"
    r")\W*",
    re.I,
)
_DENIAL = re.compile(r"^\W*(no|none|ei)\W*$|^\W*(no|ei)[,.]", re.I)


def asks_for_advice(question: str) -> bool:
    return bool(_ADVICE.search(question))


def is_yes_no(question: str) -> bool:
    return bool(_YES_NO.search(question)) and not _WANTS_MORE.search(question)


def asks_when(question: str) -> bool:
    return bool(_WHEN.search(question))


def follows_up(question: str) -> bool:
    """Whether the question leans on the one before, as "And when?" does."""
    return bool(_FOLLOWS_UP.search(question)) or refers_back(question)


def refers_back(question: str) -> bool:
    return bool(_REFERS_BACK.search(question))


def says_not_documented(reply: str) -> bool:
    return bool(_NOT_DOCUMENTED.fullmatch(reply))


def says_no(reply: str) -> bool:
    return bool(_DENIAL.search(reply))
