"""Finds the resources in a FHIR file, and reads their elements whichever release shaped them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lxml import etree

from ccqa_core.messages import Message, joined
from patients.importers.documents import markup
from patients.importers.limits import MAX_NESTING
from patients.importers.rows import Rejection, UnreadableFile, at_line

Json = dict[str, Any]

# Numbers keep their spelling: 1.50 says more than 1.5.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*+")
_TOO_DEEP = joined("The JSON cannot be read.", markup.TOO_DEEP)


@dataclass(frozen=True, slots=True)
class Located:
    where: str
    resource: Json
    full_url: str = ""

    @property
    def type(self) -> str:
        return string(self.resource, "resourceType")

    @property
    def address(self) -> str:
        return f"{self.type}/{own}" if (own := string(self.resource, "id")) else ""


def many(value: Any) -> list[Any]:
    """An element that is single in one release repeats in another."""
    return [each for each in (value if isinstance(value, list) else [value]) if each is not None]


def at(value: Any, *path: str) -> list[Any]:
    """Everything at the end of a path of elements."""
    found = many(value)
    for name in path:
        found = [inner for each in found if isinstance(each, dict) for inner in many(each.get(name))]
    return found


def string(value: Any, *path: str) -> str:
    return next((each.strip() for each in at(value, *path) if isinstance(each, str)), "")


def scopes(name: str, text: str) -> Iterator[list[Located] | Rejection]:
    """Each bundle's resources, whose references are resolved among them first, and then those outside any."""
    loose: list[Located] = []
    for item in _values(name, text):
        if isinstance(item, Rejection):
            yield item
            continue
        where, value = item
        found = list(_resources(where, value, ""))
        yield from (each for each in found if isinstance(each, Rejection))
        resources = [each for each in found if isinstance(each, Located)]
        if string(value, "resourceType") != "Bundle":
            loose += resources
        elif resources:
            yield resources
        elif not found:
            yield Rejection(where, "The bundle holds no resources.")
    yield loose


def _values(name: str, text: str) -> Iterator[tuple[str, Any] | Rejection]:
    if text.lstrip().startswith("<"):
        yield name, _from_xml(markup.parse_xml(text))
        return
    # Only where each value has a line to itself can reading go on after a damaged one.
    first = re.match(r"\s*+(\{.*+)\n\s*+\{", text)
    by_line = first is not None and not first[1].rstrip().endswith(("[", ",", ":"))
    pieces = (line[0] for line in re.finditer(r"(?m)^.*$", text)) if by_line else [text]
    for number, piece in enumerate(pieces, 1):
        where = at_line(name, number) if by_line else name
        try:
            values = _decode(piece, by_line)
        except UnreadableFile as error:
            if not by_line:
                raise
            yield Rejection(where, str(error))
            continue
        for index, value in enumerate(values, 1):
            yield where if len(values) == 1 else Message("{file} item {number}", file=where, number=index), value


def _decode(text: str, is_line: bool) -> list[Any]:
    values, position = [], 0
    try:
        while (gap := _BETWEEN_VALUES.match(text, position)) and gap.end() < len(text):
            value, position = _DECODER.raw_decode(text, gap.end())
            values += value if isinstance(value, list) else [value]
    except json.JSONDecodeError as error:
        place = f"character {error.colno}" if is_line else f"line {error.lineno}, character {error.colno}"
        raise UnreadableFile(f"The FHIR is not valid JSON, at {place}.") from None
    except RecursionError:
        raise UnreadableFile(_TOO_DEEP) from None
    level = values
    for _ in range(MAX_NESTING):
        inner = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        if not (level := [each for children in inner for each in children if not isinstance(each, str)]):
            return values
    raise UnreadableFile(_TOO_DEEP)


def _resources(where: str, value: Any, full_url: str) -> Iterator[Located | Rejection]:
    if not isinstance(value, dict):
        yield Rejection(where, "The value is not a FHIR resource.")
    elif (kind := string(value, "resourceType")) == "Bundle" or (not kind and "entry" in value):
        for number, entry in enumerate(at(value, "entry"), 1):
            if string(entry, "request", "method") == "DELETE":
                yield Rejection(
                    Message("{file} entry {number}", file=where, number=number),
                    "A deletion is not applied. Withdraw the document instead.",
                )
            elif not isinstance(entry, dict) or "resource" in entry:
                yield from _resources(Message("{file} entry {number}", file=where, number=number), entry, "")
    elif kind:
        yield Located(where, value, full_url)
    elif isinstance(value.get("resource"), dict):
        yield from _resources(where, value["resource"], string(value, "fullUrl"))
    else:
        yield Rejection(where, "The value is not a FHIR resource: it has no resourceType.")


def _from_xml(element: markup.Element) -> Any:
    """The JSON that an element of FHIR's XML stands for."""
    name = markup.tag(element)
    if name == "div":
        return etree.tostring(element, encoding="unicode", with_tail=False)
    if (value := element.get("value")) is not None:
        return {"true": True, "false": False}.get(value, value)
    if len(element) == 1 and markup.tag(element[0])[:1].isupper():
        return _from_xml(element[0])
    children: Json = {}
    for child in element:
        children.setdefault(markup.tag(child), []).append(_from_xml(child))
        # JSON keeps a primitive's extensions beside it.
        if child.get("value") is not None and len(child):
            children[f"_{markup.tag(child)}"] = [{"extension": [_from_xml(each) for each in child]}]
    result = {key: values[0] if len(values) == 1 else values for key, values in children.items()}
    if url := element.get("url"):
        result["url"] = url
    return result | {"resourceType": name} if name[:1].isupper() else result
