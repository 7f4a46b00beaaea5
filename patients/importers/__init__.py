"""Turn files into rows about patients. Nothing here touches the database."""

from patients.importers.limits import MAX_FILE_BYTES

__all__ = ["MAX_FILE_BYTES"]
