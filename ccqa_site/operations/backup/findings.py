"""What `ccqa doctor` says of the backup key and the list of removals."""

import os
from collections.abc import Iterator
from typing import Literal

from ccqa_site.operations.backup import keys
from ccqa_site.operations.removals import lists


def findings() -> Iterator[tuple[str, Literal["ok", "warning"], str]]:
    if (key := keys.current()) is None:
        yield "backup key", "ok", "None yet. The first backup makes it."
    elif key.confirmed_at:
        yield "backup key", "ok", f"A copy was confirmed on {key.confirmed_at:%Y-%m-%d}."
    else:
        yield "backup key", "warning", keys.UNCONFIRMED
    file = lists.own_file()
    if all(os.access(each, os.W_OK) for each in (file.parent, *[file] * file.exists())):
        yield "removals", "ok", f"Listed for a restore in {file}."
    else:
        yield "removals", "warning", f"{file} cannot be written, so a restore may miss what is taken away."
