"""Tumours as `ccqa tumours --json` and the API give them."""

from typing import Any

from qa.facts.models import Tumour
from qa.facts.tumours import TumourList


def tumour_json(tumours: TumourList, tumour: Tumour) -> dict[str, Any]:
    return {
        "id": tumour.number,
        "site": tumour.site,
        "side": tumour.side or None,
        "diagnosed": tumour.diagnosed or None,
        "confirmed": tumour.confirmed,
        "quotes": tumours.quotes(tumour),
    }
