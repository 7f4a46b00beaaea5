"""The OpenAPI document, and a page made from it. Neither tells of the site, so both are open to its integrators."""

from collections import defaultdict
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from ccqa_site.api.application import openapi_document

Json = dict[str, Any]

_LIMITS = {
    "maxLength": "at most {} characters",
    "maxItems": "at most {} items",
    "minimum": "from {}",
    "maximum": "up to {}",
    "default": "default {}",
}


@require_GET
def openapi(request: HttpRequest) -> HttpResponse:
    return JsonResponse(openapi_document())


@login_not_required
@require_GET
def reference(request: HttpRequest) -> HttpResponse:
    document = openapi_document()
    schemas = document["components"]["schemas"]
    groups = defaultdict(list)
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            groups[operation["tags"][0]].append(_operation(method, path, operation, schemas))
    shapes: dict[str, Json] = {}
    wanted = ["Error"] + [
        name for group in groups.values() for each in group for name in [each["reply"], *_linked(each["fields"])]
    ]
    for name in wanted:  # which grows by the shapes within each
        if name not in shapes:
            shapes[name] = {
                "name": name,
                "about": schemas[name].get("description"),
                "fields": _fields(schemas[name], schemas),
            }
            wanted += _linked(shapes[name]["fields"])
    context = {
        "about": document["info"]["description"],
        "groups": list(groups.items()),
        "shapes": [shapes[n] for n in sorted(shapes)],
    }
    return render(request, "api/reference.html", context)


def _operation(method: str, path: str, operation: Json, schemas: Json) -> Json:
    fields = [
        _field(each["name"], each["schema"], each["required"], schemas) | {"place": each["in"]}
        for each in operation["parameters"]
        if each["in"] != "path"
    ]
    for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
        place = "JSON" if media_type == "application/json" else "multipart"
        fields += [
            each | {"place": place} for each in _fields(schemas.get(_named(body["schema"]), body["schema"]), schemas)
        ]
    status, reply = min(operation["responses"].items())
    return {
        "id": operation["operationId"],
        "method": method.upper(),
        "path": path,
        "summary": operation["summary"],
        "about": operation.get("description"),
        "scope": operation.get("x-scope"),
        "fields": fields,
        "status": status,
        "reply": _named(reply["content"]["application/json"]["schema"]),
    }


def _fields(schema: Json, schemas: Json) -> list[Json]:
    return [
        _field(name, each, name in schema.get("required", ()), schemas) for name, each in schema["properties"].items()
    ]


def _field(name: str, schema: Json, required: bool, schemas: Json) -> Json:
    choices = schema.get("anyOf", [{}])
    schema = schema | choices[0]
    item = schema.get("items", schema)
    item = item | schemas.get(shape := _named(item), {})
    return {
        "name": name,
        "required": required,
        "many": "items" in schema,
        "nullable": len(choices) > 1,
        "shape": shape if "properties" in item else "",
        "type": " | ".join(item["enum"]) if "enum" in item else item.get("format", item.get("type")),
        "about": schema.get("description", ""),
        "limits": [text.format(schema[key]) for key, text in _LIMITS.items() if schema.get(key)],
    }


def _named(schema: Json) -> str:
    return schema.get("$ref", "").rpartition("/")[2]


def _linked(fields: list[Json]) -> list[str]:
    return [each["shape"] for each in fields if each["shape"]]
