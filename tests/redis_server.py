"""A real Redis server for tests. `.ci/install-redis` installs one."""

import itertools
from functools import cache

import pytest

from benchmarks.stack.servers import NotInstalled, Redis

_numbers = itertools.count(1)
server = cache(Redis)


def url():
    """Of an empty database. Skips the test where there is no such server."""
    try:
        return server().url(next(_numbers))
    except NotInstalled as error:
        return pytest.skip(str(error))
