"""The forms of English nouns and verbs, with medicine's Latin and Greek plurals, in both spellings."""

import re

from patients.search.spellings import spellings

_PLURALS = [
    *[("sis", "ses"), ("xis", "xes"), ("stis", "stes"), ("[ei]x", "ices"), ("nx", "nges"), ("(?<=[al])fe?", "ves")],
    *[("(?<=[^aeiou])us", "i"), ("leus", "lei"), ("um", "a"), ("rion", "ria"), ("(?<=[lrt])a", "ae")],
    *[("oma", "omata"), ("oman", "omen"), ("ooth", "eeth"), ("(?<=f)oot", "eet"), ("(?<=child)", "ren")],
]
_BASE_ENDINGS = ("", "e", "y", "is", "ex", "ix", "x", "f", "fe", "us", "um", "on", "an", "ooth", "oot")


def _inflected(base: str) -> set[str]:
    found = {base} | {re.sub(f"{singular}$", plural, base) for singular, plural in _PLURALS}
    if re.search("[^aeiou]y$", base):
        return found | {base[:-1] + "ies", base[:-1] + "ied", base + "ing"}
    if re.search("(?:[sxzo]|[cs]h)$", base):
        found.add(base + "es")
    if not base.endswith("s"):
        found.add(base + "s")
    stems = {base.removesuffix("e")}
    if re.search("[^aeiou][aeiou][^aeiouwxy]$", base):
        # One syllable always doubles its consonant, which keeps "noted" from "not".
        one_syllable = len(re.findall("[aeiouy]+", base)) == 1
        stems = {base + base[-1]} if one_syllable else {base, base + base[-1]}
    return found | {stem + ending for stem in stems for ending in ("ed", "ing") if len(stem) > 2}


def forms(word: str) -> set[str]:
    """Of the word, and of whatever it may be a form of."""
    if not word.isascii():
        return {word}
    starts = {word[:length] for length in range(max(1, len(word) - 4), len(word) + 1)}
    guesses = {start + ending for start in starts for ending in _BASE_ENDINGS}
    bases = {word} | {base for base in guesses if re.search("[aeiouy].*.|..[aeiouy]", base) and len(base) > 2}
    bases = {base for base in bases if word in _inflected(base)}
    bases = {spelling for base in bases for spelling in spellings(base)}
    return {form for base in bases for form in _inflected(base)}
