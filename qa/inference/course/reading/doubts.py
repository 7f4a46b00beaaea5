"""Words that make a passage easy to misread. They decide nothing: they only keep a reading from being sure."""

import re
from dataclasses import replace

from qa.inference.course.events import EventKind, Mention, Says

# Too little to be shown as sure, or to begin a course.
IN_DOUBT = 0.55
# What the model must give a treatment's being given, beside a word for a plan.
DESPITE_PLAN = 0.9

_KIN = re.compile(
    r"\b(?:(?:grand)?(?:mother|father|parent)|sister|brother|daughter|son|aunt|uncle|cousin|niece|nephew|spouse|wife"
    r"|husband|family history|FHx?)s?\b|\b(?:äi[dt]i|isä|sisar|sisko|vel[ij]|tyt[tä]|pojal|tä[dt]i|puoliso|suvus)",
    re.I,
)
_HOLD = re.compile(r"\b(?:hold|held|withh[eo]ld|paus|interrupt|tauo[lt]|tauko)", re.I)
_PLAN = re.compile(
    r"^for\b|\b(?:will|would|to (?:start|begin)|plan|recommend|consider|consent|option|schedul|suunnit|suosit|harki)",
    re.I,
)


def doubted(mention: Mention, passage: str) -> Mention:
    is_given = mention.kind == EventKind.TREATMENT and mention.says in (Says.NOW, Says.ONGOING)
    may_be_plan = is_given and mention.chance < DESPITE_PLAN and _PLAN.search(passage)
    if may_be_plan or _KIN.search(passage) or (is_given and mention.says == Says.ONGOING and _HOLD.search(passage)):
        return replace(mention, chance=min(mention.chance, IN_DOUBT))
    return mention
