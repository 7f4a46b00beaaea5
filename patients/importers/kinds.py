"""The kind of an entry, from what its sender calls it."""

import re

from patients.importers.rows import Kind

_WORDS = {
    Kind.PATHOLOGY: r"pat(h)?olog|histolog|[cs]ytolog|patlaus|\bpad\b|synoptic|\bpath report",
    Kind.RADIOTHERAPY: r"radiotherap|radiation|s[aä]dehoi",
    Kind.IMAGING: r"imaging|radiolog|mammogra|ultras|ultraää|kuvant|röntgen|x-ray|\b(mri|ct|rtg)\b",
    Kind.OPERATION: r"\boperati|surgery(?! consult)|leikkau|ectomy",
    Kind.PROCEDURE: r"procedure|toimenpi",
    Kind.MEDICATION: r"medication|prescription|l[aä]{2}kity|lääkemää|lääketoim|resepti",
    Kind.CODES: r"^(codes?|koodit?)$",
}
_TITLE_WORDS = 3


def kind_of(name: str, otherwise: Kind = Kind.NOTE) -> Kind:
    words = name.replace("_", " ").lower()
    return next((kind for kind, pattern in _WORDS.items() if re.search(pattern, words)), otherwise)


def kind_by_title(title: str) -> Kind:
    """A title may be a sentence, or name the operation that a visit follows. So only a report's short name counts."""
    kind = kind_of(title)
    return kind if kind in (Kind.PATHOLOGY, Kind.IMAGING) and len(title.split()) <= _TITLE_WORDS else Kind.NOTE
