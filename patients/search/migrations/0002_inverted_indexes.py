from typing import Any

from django.db import migrations

KEYS = {"search_indexeddocument": "document_id", "search_word": "id"}
ADD = "INSERT INTO {table}_fts (rowid, tokens) VALUES (new.{key}, new.tokens);"
REMOVE = "INSERT INTO {table}_fts ({table}_fts, rowid, tokens) VALUES ('delete', old.{key}, old.tokens);"
CREATE = {
    "sqlite": [
        # This tokenizer takes every character outside ASCII as it is, so it only splits at our spaces.
        "CREATE VIRTUAL TABLE {table}_fts USING fts5"
        "(tokens, content={table}, content_rowid={key}, columnsize=0, tokenize=\"ascii tokenchars '._'\")",
        f"CREATE TRIGGER {{table}}_insert AFTER INSERT ON {{table}} BEGIN {ADD} END",
        f"CREATE TRIGGER {{table}}_delete AFTER DELETE ON {{table}} BEGIN {REMOVE} END",
        f"CREATE TRIGGER {{table}}_update AFTER UPDATE ON {{table}} BEGIN {REMOVE} {ADD} END",
    ],
    # An array rather than a tsvector, which has a size limit and drops the places of words in a long text.
    # Each look-up reads the whole list of pending rows, so that is kept short.
    "postgresql": [
        "CREATE INDEX {table}_gin ON {table} USING gin (string_to_array(tokens COLLATE \"C\", ' '))"
        " WITH (gin_pending_list_limit = 64)"
    ],
}
DROP = {
    "sqlite": [
        *(f"DROP TRIGGER {{table}}_{event}" for event in ("insert", "delete", "update")),
        "DROP TABLE {table}_fts",
    ],
    "postgresql": ["DROP INDEX {table}_gin"],
}


def running(statements: dict[str, list[str]]) -> Any:
    def run(apps: Any, editor: Any) -> None:
        for table, key in KEYS.items():
            for statement in statements[editor.connection.vendor]:
                editor.execute(statement.format(table=table, key=key))

    return run


class Migration(migrations.Migration):
    dependencies = [("search", "0001_initial")]

    operations = [migrations.RunPython(running(CREATE), running(DROP))]
