"""The watched folder."""

from pathlib import Path

from ccqa_site import environment as env

CCQA_IMPORT_FOLDER = env.path("CCQA_IMPORT_FOLDER", Path()) if env.text("CCQA_IMPORT_FOLDER") else None
CCQA_IMPORT_SOURCE = env.text("CCQA_IMPORT_SOURCE", "hospital")
CCQA_IMPORT_UNIT = env.text("CCQA_IMPORT_UNIT", "General")
CCQA_IMPORT_DATES = env.one_of("CCQA_IMPORT_DATES", "unambiguous", "day-first", "month-first")
CCQA_IMPORT_QUIET_SECONDS = env.integer("CCQA_IMPORT_QUIET_SECONDS", 60, minimum=1)
