"""The forms of Finnish nouns and adjectives, worked out from a word's shape.

A base form gives its stems and their endings. An inflected word is traced to every base form that could have given
it. A wrong guess mostly yields forms that are no words, and so finds nothing.
"""

import re
from collections.abc import Iterator

VOWELS = "aeiouyäö"
Paradigm = Iterator[tuple[str, frozenset[str]]]


def _endings(listed: str) -> frozenset[str]:
    """`A` is a or ä, by vowel harmony."""
    return frozenset(ending.replace("A", vowel) for ending in listed.split() for vowel in "aä")


_BARE = frozenset([""])
_LOCAL = _endings("ssA stA llA ltA lle ksi")
_WEAK = _LOCAL | {"n", "t"}
_ESSIVE = _endings("nA")
_PARTITIVE = _endings("tA")
_CONSONANT = _endings("tA ten")
_STRONG = _endings("A nA nsA")
_PLURAL = _endings("A en in nA")
_LONG = _WEAK | _endings("nA seen nsA")
_LONG_PLURAL = _LOCAL | _endings("nA tA den tten hin siin")
# Possessives and clitics, which follow the case ending.
CLITIC = re.compile(r"(?:kin|kaan|kään|(?<=[aäe])ns[aä]|(?<=[sl][stl]a)an|(?<=[sl][stl]ä)än)$")

_GRADES = [
    *[("kk", "k"), ("pp", "p"), ("tt", "t"), ("nt", "nn"), ("lt", "ll"), ("rt", "rr"), ("mp", "mm"), ("nk", "ng")],
    *[("ht", "hd"), ("lp", "lv"), ("rp", "rv"), ("lk", "l"), ("rk", "r"), ("lk", "lj"), ("rk", "rj"), ("hk", "h")],
]
_GRADES_AFTER_VOWEL = [("t", "d"), ("p", "v"), ("k", "")]
_BASE_ENDINGS = ("", *VOWELS, "nen", "si", "in", "en", "än", "on", "ön", "ut", "yt", "uo", "yö", "ie", "är", "ar")
_BASE_ENDINGS += ("psi", "s", "as", "äs", "es", "is")


def _regraded(root: str, weaken: bool) -> set[str]:
    """`root` ends where the consonants alternate: rint- and rinn-, syöp- and syöv-."""
    found = set()
    for grades, after_vowel in ((_GRADES, False), (_GRADES_AFTER_VOWEL, True)):
        for old, new in grades if weaken else (pair[::-1] for pair in grades):
            start = root.removesuffix(old)
            if root.endswith(old) and start and (start[-1] in VOWELS or not after_vowel):
                found.add(start + new)
    # aika, ajan; luku, luvun
    for strong, weak in (("aik", "aj"), ("oik", "oj"), ("uk", "uv"), ("yk", "yv")):
        old, new = (strong, weak) if weaken else (weak, strong)
        if root.endswith(old):
            found.add(root.removesuffix(old) + new)
    return found


def _weak(root: str) -> set[str]:
    """Loans and names keep the strong grade: auto, auton."""
    return {root} | _regraded(root, weaken=True)


def _strong(root: str) -> set[str]:
    return {root} | _regraded(root, weaken=False)


def _singular(root: str, vowel: str, weak: set[str]) -> Paradigm:
    yield root + vowel, _STRONG | {vowel + "n"}
    yield from ((each + vowel, _WEAK) for each in weak)


def _plural_in_i(root: str, weak: set[str]) -> Paradigm:
    yield root + "i", _PLURAL
    yield from ((each + "i", _LOCAL) for each in weak)


def _plural_in_j(root: str, vowel: str, weak: set[str], long_word: bool) -> Paradigm:
    yield root + vowel, _endings("jA jen ihin inA")
    yield from ((each + vowel + "i", _LONG_PLURAL if long_word else _LOCAL) for each in weak)


def _like_e_stem(root: str) -> Paradigm:
    yield from _singular(root, "e", {root})
    yield from _plural_in_i(root, {root})


def _like_long_stem(root: str, vowel: str) -> Paradigm:
    yield root + vowel * 2, _LONG
    yield root + vowel + "i", _LONG_PLURAL


def _like_kasi(root: str) -> Paradigm:
    """käsi, käden, käteen, kättä"""
    yield from _singular(root + "t", "e", _regraded(root + "t", weaken=True))
    yield root + "t", _PARTITIVE


def _ending_in_vowel(base: str) -> Paradigm:
    root, vowel = base[:-1], base[-1]
    weak = _weak(root)
    syllables = re.findall(f"[{VOWELS}]+", base)
    long_word = len(syllables) > 2
    if root[-1] == vowel or base.endswith(("uo", "yö", "ie", "ai", "oi")):
        yield base, _LONG | _PARTITIVE | {f"h{vowel}n"}
        yield base[:-2] + vowel + "i", _LONG_PLURAL
    elif vowel == "e":
        yield base, _endings("ttA")
        for each in _strong(root):
            yield from _like_long_stem(each, "e")
    elif vowel == "i":
        yield from _singular(root, "i", weak)
        yield base, _endings("en")
        yield from _plural_in_j(root, "e", weak, long_word)
        yield from _singular(root, "e", weak)
        yield from _plural_in_i(root, weak)
        if re.search(f"(?:[{VOWELS}]{{2}}[lnr]|er|un|oh)$", root):
            yield root, _CONSONANT
        elif root.endswith("ps"):
            yield root[:-2] + "s", _CONSONANT
        elif re.search(f"[{VOWELS}lnr]s$", root):
            yield from _like_kasi(root[:-1])
    else:
        yield from _singular(root, vowel, weak)
        if root[-1] in "ei":
            yield base, _PARTITIVE
        if vowel not in "aä":
            yield from _plural_in_j(root, vowel, weak, long_word or root[-1] in VOWELS)
            return
        # Of two syllables: rinta, rintoja; but kuva, kuvia. Longer words, and compounds, go either way.
        rounded = vowel == "a" and syllables[0][0] in "aei" and root[-1] != "e"
        if rounded or long_word:
            yield from _plural_in_j(root, "o" if vowel == "a" else "ö", weak, long_word or root[-1] == "i")
        if root[-1] == "e":
            yield root + "i", _LONG_PLURAL
        elif long_word or not rounded:
            yield from _plural_in_i(root, weak)


def _ending_in_s(base: str) -> Paradigm:
    root, vowel = base[:-2], base[-2]
    yield base, _CONSONANT
    yield from _like_e_stem(base[:-1] + ("h" if base.endswith("mies") else "ks"))
    if vowel in "aäei":
        for each in _strong(root):
            yield from _like_long_stem(each, vowel)
    elif root[-1] in VOWELS:
        yield from _like_kasi(base[:-1])


def _ending_in_consonant(base: str) -> Paradigm:
    root, vowel = base[:-2], base[-2]
    if base.endswith("nen") and len(base) > 5:
        yield base[:-3] + "s", _CONSONANT
        yield from _like_e_stem(base[:-3] + "s")
        return
    yield base, _CONSONANT
    if base.endswith(("ton", "tön")):
        stem = f"{root}t{vowel}m"
        yield from _singular(stem, "a" if vowel == "o" else "ä", {stem})
        yield from _plural_in_i(stem, {stem})
    elif base.endswith(("in", "än")):
        for each in _strong(root):
            yield from _like_e_stem(each + vowel + "m")
    elif base == "vasen":  # the one word that inflects as a comparative without being one
        yield from _singular("vasemp", "a", {"vasemm"})
        yield from _plural_in_i("vasemp", {"vasemm"})
    elif base.endswith(("ut", "yt")):
        yield from _like_long_stem(root, "e")
        yield from _like_e_stem(base[:-1])
    elif base.endswith(("en", "el", "er", "ar", "är")):
        for each in _strong(root):
            yield from _like_e_stem(each + base[-2:])


def _paradigm(base: str) -> Paradigm:
    yield base, _BARE
    if base[-1] in VOWELS:
        yield from _ending_in_vowel(base)
        return
    if base[-2] in VOWELS and base[-1] in "slnrt" and len(base) > 3:
        yield from _ending_in_s(base) if base[-1] == "s" else _ending_in_consonant(base)
    # A foreign word takes an i: Herceptin, Herceptinillä.
    if len(base) > 5 and not base.endswith(("nen", "s")):
        yield from _singular(base, "i", {base})


def _could_be_a_base(word: str) -> bool:
    if len(word) < 5:
        return len(word) > 2 and bool(re.fullmatch(f"[hjklmnprstv]?[{VOWELS}][hjklmnprstv{VOWELS}d]+", word))
    return any(letter in VOWELS for letter in word[:-1])


def base_forms(word: str) -> set[str]:
    """The word itself is always one of them."""
    found = {word}
    for plain in {word, CLITIC.sub("", word)}:
        starts = {plain[:length] for length in range(max(1, len(plain) - 9), len(plain) + 1)}
        roots = {root for start in starts for root in _weak(start) | _strong(start)}
        for base in filter(_could_be_a_base, {root + ending for root in roots for ending in _BASE_ENDINGS}):
            if any(plain.startswith(stem) and plain[len(stem) :] in endings for stem, endings in _paradigm(base)):
                found.add(base)
    return found


def forms(base: str) -> set[str]:
    return {stem + ending for stem, endings in _paradigm(base) for ending in endings}


def first_parts(base: str) -> set[str]:
    """How the word begins a compound: rintasyöpä, rinnanpoisto, naistentaudit, hevosvoima."""
    genitives = {stem + "n" for stem, endings in _paradigm(base) if "n" in endings}
    plurals = {stem + "ten" for stem, endings in _paradigm(base) if "ten" in endings}
    return {base[:-3] + "s" if base.endswith("nen") and len(base) > 5 else base, *genitives, *plurals}
