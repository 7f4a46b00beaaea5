"""Equations on one line, from Word's markup or from MathML."""

import re

from patients.importers.documents.markup.tree import Element, attribute, tag

# What stands between an element's parts, which both markups give in this order.
_BETWEEN = {
    "/": ("f", "mfrac"),
    "^": ("sSup", "msup", "limUpp", "mover"),
    "_": ("sSub", "msub", "limLow", "munder"),
    "_^": ("sSubSup", "msubsup", "munderover"),
}
_SIGNS = {name: signs for signs, names in _BETWEEN.items() for name in names}
_SEPARATORS = {"m": "; ", "eqArr": "; ", "mtable": "; ", "mr": ", ", "mtr": ", ", "func": " ", "oMathPara": "; "}
_UNSEEN = frozenset({"annotation", "annotation-xml", "mphantom", "del", "moveFrom"})


def linear(element: Element) -> str:
    name = tag(element)
    if name in _UNSEEN:
        return ""
    if not len(element):
        return element.text or ""
    parts = [linear(child) for child in element if not tag(child).endswith("Pr")]

    def setting(key: str, default: str) -> str:
        return attribute(element.find(f"{{*}}{name}Pr/{{*}}{key}"), "val", default)

    match name, parts:
        case _, [base, *others] if name in _SIGNS:
            rest = (sign + _grouped(part) for sign, part in zip(_SIGNS[name], others, strict=False))
            text = _grouped(base) + "".join(rest)
            # Two and a half must not read as 21/2.
            return f" {text}" if _SIGNS[name] == "/" and element.getprevious() is not None else text
        case ("rad", [degree, base]) | ("mroot", [base, degree]):
            return f"{_grouped(base)}^(1/{_grouped(degree)})" if degree else f"√{_grouped(base)}"
        case "msqrt", _:
            return f"√{_grouped(''.join(parts))}"
        case "d", _:
            return setting("begChr", "(") + setting("sepChr", "|").join(parts) + setting("endChr", ")")
        case "mfenced", _:
            return element.get("open", "(") + ",".join(parts) + element.get("close", ")")
        case "nary", [low, high, base]:
            return f"{setting('chr', '∫')}{_scripts(low, high)} {base}"
        case "sPre", [low, high, base]:
            return f"{_scripts(low, high)} {base}"
        case "acc" | "bar", [base]:
            return _grouped(base) + setting("chr", "\u0302" if name == "acc" else "\u0305")
    return _SEPARATORS.get(name, "").join(parts)


def _scripts(low: str, high: str) -> str:
    return "".join(sign + _grouped(part) for sign, part in (("_", low), ("^", high)) if part)


def _grouped(part: str) -> str:
    part = part.strip()
    return part if re.fullmatch(r"[-−]?[\w.,]*|\([^()]*\)", part) else f"({part})"
