from typing import Any

import psycopg
from django.db.backends.postgresql import base

from ccqa_core.postgresql.patience import Connection


class _Driver:
    """psycopg, but for the class of its connections."""

    connect = Connection.connect

    def __getattr__(self, name: str) -> Any:
        return getattr(psycopg, name)


class DatabaseWrapper(base.DatabaseWrapper):
    Database: Any = _Driver()
