"""What the source marks for translation, found without gettext's programs."""

import ast
import re
import tomllib
from pathlib import Path

from django.utils.translation.template import templatize

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "ccqa_site" / "locale" / "fi" / "LC_MESSAGES"
_STRING = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_CALL = re.compile(rf"\b(_|n?p?gettext)\(({_STRING}(?:, {_STRING})*)")


def python_nodes():
    for package in ("ccqa_core", "ccqa_site", "patients", "qa"):
        for file in (ROOT / package).rglob("*.py"):
            yield from ast.walk(ast.parse(file.read_text(encoding="utf-8")))


def marked_messages():
    """Each as (context, singular)."""
    calls = [
        (node.func.id if isinstance(node.func, ast.Name) else node.func.attr, [argument.value for argument in strings])
        for node in python_nodes()
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Attribute)
        if (strings := [argument for argument in node.args if isinstance(argument, ast.Constant)])
    ]
    for file in (ROOT / "templates").rglob("*.html"):
        found = _CALL.findall(templatize(file.read_text(encoding="utf-8")))
        calls += [(name, ast.literal_eval(f"[{strings}]")) for name, strings in found]
    return {
        (strings[0], strings[1]) if "pgettext" in name else (None, strings[0])
        for name, strings in calls
        if re.fullmatch(r"_|n?p?gettext(_lazy|_noop)?", name)
    }


def message_calls():
    """Each as its code, and the names of the parameters that it is given."""
    for node in python_nodes():
        match node:
            case ast.Call(func=ast.Name("Message"), args=[ast.Constant(str(code))]):
                yield code, {keyword.arg for keyword in node.keywords}


def source_texts():
    """Every string of the code and of the built-in sets."""
    for node in python_nodes():
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
    for file in (ROOT / "qa" / "catalog" / "sets").glob("*.toml"):
        definition = tomllib.loads(file.read_text(encoding="utf-8"))
        yield from _strings_in(definition)
        yield from (f"{rule['message']}." for rule in definition.get("contradictions", []))


def _strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(each)
