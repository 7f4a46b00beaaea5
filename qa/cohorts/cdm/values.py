"""SQL that turns a file's text into the types of the CDM. DuckDB's own casts would round 1.5, and take 03/04/05."""

_MISSING = ("", "NULL", "\\N")
# In text, R's NA may as well be sodium. These two hold one letter or nothing.
_MISSING_FROM_TYPED = (*_MISSING, "NA", "NaN", "nan")
_LETTERS = ("standard_concept", "invalid_reason")
_OTHER_DATES = "['%Y%m%d', '%d.%m.%Y', '%d.%m.%Y %H:%M', '%d.%m.%Y %H:%M:%S', '%d.%m.%Y %H.%M', '%d.%m.%Y %H.%M.%S']"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def as_text(column: str, name: str, kind: str) -> str:
    """Without spaces around it, and NULL where the file marks it as missing."""
    text = f"CAST({quoted(column)} AS TEXT)"
    marks = _MISSING if kind == "TEXT" and name not in _LETTERS else _MISSING_FROM_TYPED
    return f"CASE WHEN trim({text}) NOT IN {_listed(marks)} THEN trim({text}) END"


def typed(name: str, kind: str, delimiter: str) -> str:
    """Of a column that `as_text` has cleaned. A value that could be misread is an error."""
    text = quoted(name)
    if kind == "TEXT":
        return text
    if kind in ("DATE", "TIMESTAMP"):
        value, wanted = _timestamp(text), "a date such as 2021-03-04 or 4.3.2021"
    elif kind == "BIGINT":
        value, wanted = _whole(text), "a whole number, written out in full"
    else:
        value, wanted = _number(text, delimiter), "a number such as 1234.5"
    failure = f"error('{name} has “' || left({text}, 40) || '”, which is not {wanted}.')"
    return f"CAST(CASE WHEN {text} IS NOT NULL THEN coalesce({value}, {failure}) END AS {kind})"


def _timestamp(text: str) -> str:
    # A date with slashes could have its day or its month first, and a year of two digits either century.
    return (
        rf"CASE WHEN regexp_matches({text}, '^\d{{4}}\D') THEN TRY_CAST({text} AS TIMESTAMP) "
        rf"WHEN regexp_matches({text}, '^(\d{{8}}$|\d\d?\.\d\d?\.\d{{4}})') THEN try_strptime({text}, {_OTHER_DATES}) "
        "END"
    )


def _whole(text: str) -> str:
    # R's 1e+05 is exact. Excel's 1.23457E+11 has lost digits, and would make one patient of many.
    return (
        rf"CASE WHEN regexp_full_match({text}, '[+-]?\d+(\.00?|\.0{{4,}}|(\.\d+)?e\+\d+)?') "
        f"THEN TRY_CAST({text} AS BIGINT) END"
    )


def _number(text: str, delimiter: str) -> str:
    # Semicolons come from where the comma is the decimal mark. Elsewhere, 1,234 could be either.
    unclear = "false" if delimiter == ";" else rf"regexp_full_match({text}, '[+-]?[1-9]\d{{0,2}},\d{{3}}')"
    return f"CASE WHEN NOT {unclear} THEN TRY_CAST(replace({text}, ',', '.') AS DOUBLE) END"


def _listed(marks: tuple[str, ...]) -> str:
    return "(" + ", ".join(f"'{mark}'" for mark in marks) + ")"
