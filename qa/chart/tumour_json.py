"""Tumours as `ccqa tumours --json` and the API give them."""

from typing import Any

from qa.facts.models import Tumour
from qa.facts.set_choice import OfferedSets
from qa.facts.tumours import TumourList


def tumour_json(tumours: TumourList, tumour: Tumour, sets: OfferedSets) -> dict[str, Any]:
    return {
        "id": tumour.number,
        "site": tumour.site,
        "side": tumour.side or None,
        "diagnosed": tumour.diagnosed or None,
        "confirmed": tumour.confirmed,
        "question_set": sets.for_site(tumour.site).name,
        "quotes": tumours.quotes(tumour),
    }
