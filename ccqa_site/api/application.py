"""The API's routes, put together."""

import json
from functools import cache
from typing import Any

from django.http import HttpRequest
from ninja import NinjaAPI
from ninja.parser import Parser

from ccqa_site.api import errors
from ccqa_site.api.v1 import course, general, imports, labels, patients, questions, runs, tumours


class _TextParser(Parser):
    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        body = super().parse_body(request)
        # JSON can escape half a character, which no database stores. This fails on one.
        json.dumps(body, ensure_ascii=False).encode()
        return body


class _Api(NinjaAPI):
    def set_default_exception_handlers(self) -> None:
        self.add_exception_handler(Exception, errors.respond_to)  # type: ignore[arg-type]


api = _Api(
    title="CCQA",
    version="1",
    description="Questions about a patient's whole record. A token acts as its user, and is audited as the pages are.",
    urls_namespace="api",
    parser=_TextParser(),
    openapi_url=None,
    docs_url=None,
)
for _module in (general, patients, imports, questions, tumours, course, labels, runs):
    api.add_router("", _module.routes)


@cache
def openapi_document() -> dict[str, Any]:
    return json.loads(json.dumps(api.get_openapi_schema(path_prefix="/api/v1/")))
