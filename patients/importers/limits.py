"""Limits on input, each well above real use. docs/importing.md states them."""

MEGABYTE = 2**20

MAX_FILE_BYTES = 512 * MEGABYTE
# What one archive may unpack to, with the archives inside it.
MAX_UNPACKED_BYTES = 8192 * MEGABYTE
# Text packs some 10 to 1, and FHIR up to 50; a file made to exhaust memory packs 1,000 to 1.
MAX_PACKING_RATIO = 200
ANY_RATIO_BYTES = 16 * MEGABYTE
MAX_ARCHIVE_FILES = 500_000
MAX_CONTAINER_DEPTH = 3
MAX_NESTING = 150
MAX_PDF_PAGES = 5000
MAX_WORD_BYTES = 64 * MEGABYTE
MAX_DOCUMENT_CHARACTERS = 10_000_000
MAX_ROW_CHARACTERS = 12_000_000

MAX_IDENTIFIER = 200
MAX_NAME = 200
MAX_SOURCE = 100
