"""What the routes' bodies have in common."""

import datetime as dt
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from django.db.models import QuerySet
from django.http import HttpRequest
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from ccqa_core.errors import Refusal
from ccqa_site.api.errors import CODES
from patients.importers.limits import MAX_IDENTIFIER, MAX_SOURCE

DEFAULT_PAGE, LARGEST_PAGE = 50, 200


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("a NUL is not text")
    return text


def _written_out(day: object) -> dt.date:
    """Pydantic alone would take a number, such as a year, for seconds since 1970."""
    try:
        return dt.date.fromisoformat(day)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise ValueError("write a day as YYYY-MM-DD") from None


STORABLE = AfterValidator(_storable)
Identifier = Annotated[str, Field(min_length=1, max_length=MAX_IDENTIFIER), STORABLE]
Source = Annotated[str, Field(min_length=1, max_length=MAX_SOURCE), STORABLE]
TumourId = Annotated[int, Field(strict=True, ge=1, le=9999, description="As the patient's tumours list it.")]
Key = Annotated[str, Field(min_length=1, max_length=20, examples=["CQ3"]), STORABLE]
SetName = Annotated[str, Field(min_length=1, max_length=50), STORABLE]
Day = Annotated[dt.date, BeforeValidator(_written_out)]


class Given(BaseModel):
    # A misspelt field is refused: a scope left unread would answer another question than was meant.
    model_config = ConfigDict(extra="forbid")


def refuse_stray_fields(request: HttpRequest, form: type[BaseModel], files: str) -> None:
    """As `Given` does for JSON. A file or a choice under another name would be lost in silence."""
    if strays := request.FILES.keys() - {files} or request.POST.keys() - form.model_fields.keys():
        raise Refusal(f"There is no field {min(strays)[:50]!r} of that kind. Send each file as `{files}`.")


class Note(BaseModel):
    where: str
    reason: str


class Problem(BaseModel):
    code: str = Field(description=f"One for each status: {', '.join(f'{n} {code}' for n, code in CODES.items())}.")
    message: str = Field(description="For people. Its words may change.")
    details: list[Note]


class Error(BaseModel):
    error: Problem


class Page(BaseModel):
    total: int
    next_offset: int | None = Field(description="Null on the last page.")


class Paging(BaseModel):
    limit: int = Field(DEFAULT_PAGE, ge=1, le=LARGEST_PAGE)
    offset: int = Field(0, ge=0, le=10**9, description="Lists run from the oldest, so new items do not shift them.")

    def page(self, found: QuerySet[Any], describe: Callable[[QuerySet[Any]], Sequence[Any]]) -> dict[str, Any]:
        total, end = found.count(), self.offset + self.limit
        items = describe(found.order_by("pk")[self.offset : end])
        return {"items": items, "total": total, "next_offset": end if end < total else None}
