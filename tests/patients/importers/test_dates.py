import datetime as dt

import pytest

from patients.importers.dates import DateError, parse_timestamp


@pytest.mark.parametrize(
    "value",
    ["2024-02-13", "20240213", "13.2.2024", "13/02/2024", "2/13/2024", "Feb 13, 2024", "13. helmikuuta 2024"],
)
def test_dates(value):
    assert parse_timestamp(value) == (dt.date(2024, 2, 13), None)


@pytest.mark.parametrize("value", ["2024-02-01T14:05:00+02:00", "1.2.2024 klo 14.05", "1 Feb 2024 2:05 PM"])
def test_times(value):
    assert parse_timestamp(value) == (dt.date(2024, 2, 1), dt.time(14, 5))


@pytest.mark.parametrize(
    "value", ["01/02/2024", "1.2.24", "45323", "2024", "2024-02-30", "2024-02-01 25:00", "last spring"]
)
def test_nothing_is_guessed(value):
    with pytest.raises(DateError):
        parse_timestamp(value)
