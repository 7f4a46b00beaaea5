import datetime as dt
from typing import Any

from django.http import HttpRequest
from pydantic import BaseModel, Field

from ccqa_site.api.routing import Routes, token_of
from qa.answers.sets import current_set, set_names

routes = Routes(tags=["General"])


class TokenFacts(BaseModel):
    id: str
    name: str
    user: str
    roles: list[str]
    units: list[str]
    scopes: list[str]
    expires_at: dt.datetime


class StandardQuestion(BaseModel):
    key: str
    title: str
    question: str
    type: str = Field(description="choice, code, number, ratio, date, text or list.")
    options: list[str]
    range: list[int] = Field(description="Of a number or a ratio: the least and the most. They add to the options.")
    unit: str
    decimals: int = Field(description="The most that a number has.")
    codes: dict[str, str] = Field(description="By option, its code, such as ICD-O-3's 8140/3.")


class QuestionSet(BaseModel):
    name: str
    version: int
    title: str
    sites: list[str] = Field(description="Of the tumours that it is about. With none, any.")
    editions: list[str] = Field(description="Of the classifications that its classes and codes follow.")
    questions: list[StandardQuestion]


class QuestionSets(BaseModel):
    items: list[QuestionSet]


@routes.route("GET /token", "Show what this token may do", None, TokenFacts)
def get_token(request: HttpRequest) -> dict[str, Any]:
    token = token_of(request)
    return {
        "id": token.public_id,
        "name": token.name,
        "user": token.user.username,
        "roles": token.user.roles,
        "units": [unit.name for unit in token.user.units.order_by("name")],
        "scopes": token.scopes,
        "expires_at": token.expires_at,
    }


@routes.route("GET /question-sets", "List the standard questions", None, QuestionSets)
def list_question_sets(request: HttpRequest) -> dict[str, Any]:
    sets = [
        {
            "name": each.name,
            "version": each.number,
            "title": each.title,
            "sites": each.summary.sites,
            "editions": each.editions,
            "questions": [vars(question) | {"question": question.wordings[0]} for question in each.questions.values()],
        }
        for each in map(current_set, set_names())
    ]
    return {"items": sets}
