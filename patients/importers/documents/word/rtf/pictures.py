"""RTF's pictures."""

import re

from patients.importers.documents.word.rtf.groups import Group

_TWIPS_A_CENTIMETRE = 567


def picture_of(group: Group, shape: Group | None) -> tuple[bytes, float, float]:
    """Its bytes, and its width and height in centimetres. One that is in a shape fills it."""
    own, around = group.numbers(), shape.numbers() if shape else {}
    width, height = (
        abs(around.get(end, 0) - around.get(start, 0)) or own.get(goal, 0) * own.get(scale, 100) / 100
        for start, end, goal, scale in (
            ("shpleft", "shpright", "picwgoal", "picscalex"),
            ("shptop", "shpbottom", "pichgoal", "picscaley"),
        )
    )
    digits = re.sub(r"[^0-9a-fA-F]+", "", group.text)
    data = next((item for item in group if isinstance(item, bytes)), bytes.fromhex(digits[: len(digits) // 2 * 2]))
    return data, width / _TWIPS_A_CENTIMETRE, height / _TWIPS_A_CENTIMETRE
