"""What kind of question someone has typed, and what kind of reply came back, in English and Finnish."""

import re

# Asking what to do. "What did the meeting recommend?" asks what the record says, and is not matched.
_ADVICE = re.compile(
    r"(^|[.,;?]\s*)(so\s+|and\s+)?(should|shall|ought|must)\b"
    r"|^(what|which|how|when)\b(?:(?!\b(did|does|was|were|said|says?|according)\b).)*\bshould\b"
    r"|\b(do|would|can|could|will) you (recommend|suggest|advise|prescribe|treat|give|choose)\b"
    r"|\b(can|could|may|do) (i|we) (safely )?(give|start|stop|prescribe|treat|switch|omit|skip)\b"
    r"|^(please )?(recommend|suggest|advise|propose)\b"
    r"|\bis (it safe|the (best|optimal|right) (\w+ )?(treatment|therapy|regimen|option|dose|drug))\b"
    r"|\bwould \w+( \w+)? benefit\b"
    r"|\b(pitäisi|kannatta(a|isi)|tulisi)(k[oö])?\b|\b(suosittel(et|isit)|ehdot(at|taisit))(ko)?\b"
    r"|^(suosittele|ehdota)\b|\bparas (hoito|lääke)|\b(voinko|voimmeko) (antaa|aloittaa|lopettaa)\b",
    re.I,
)
_YES_NO = re.compile(
    r"^\W*((and|so|but|ja|entä)\W+)?"
    r"((is|are|was|were|has|have|had|do|does|did|can|could|will|would)(n.t)?\b|(?!koko\b)\w{2,}k[oö](han|hän)?\b)",
    re.I,
)
# These start like a yes-or-no question and want more.
_WANTS_MORE = re.compile(
    r"\b(vai|if so|and (what|when|which|where|how|why)|ja (mi[kt]ä|milloin|missä|miksi)|(can|could|do) you)\b"
    r"|^\W*(montako|paljonko|kauanko|kumpiko|monesko)\b",
    re.I,
)
_EITHER_OR = re.compile(r"^\W*(is|are|was|were)\b(?!.*\b(any|there|ever)\b).*\bor\b", re.I)
_FOLLOWS_UP = re.compile(
    r"^\W*((and|what about|how about|then|entä|entäs|ja)\b"
    r"|(when|why|where|which( one| side)?|how (long|many|much|often)|milloin|miksi|missä|kumpi|kauanko)\W*$)"
    r"|\b(it|its|them|those|se|sen|sitä|siitä|siihen|ne|niitä)\b|\bthat\W*$",
    re.I,
)
_NOT_DOCUMENTED = re.compile(
    r"^\W*(unknown|n/a|(it is |this is )?not (documented|mentioned|stated|recorded|specified|provided|known)"
    r"|(there is )?no (information|mention)|the (\w+ )?(record|text|report) does not"
    r"|tieto puuttuu|ei (mainita|tietoa|tiedossa|kirjattu|dokumentoitu))\b",
    re.I,
)
_DENIAL = re.compile(r"^\W*(no|none|ei)\W*$|^\W*(no|ei)[,.]", re.I)


def asks_for_advice(question: str) -> bool:
    return bool(_ADVICE.search(question))


def is_yes_no(question: str) -> bool:
    return bool(_YES_NO.search(question)) and not (_WANTS_MORE.search(question) or _EITHER_OR.search(question))


def follows_up(question: str) -> bool:
    """Whether the question leans on the one before, as "And when?" does."""
    return bool(_FOLLOWS_UP.search(question))


def says_not_documented(reply: str) -> bool:
    return bool(_NOT_DOCUMENTED.search(reply))


def says_no(reply: str) -> bool:
    return bool(_DENIAL.search(reply))
