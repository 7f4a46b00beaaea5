import os
from contextlib import suppress

from django.core.signals import request_started
from django.core.wsgi import get_wsgi_application
from django.db import Error, connection

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ccqa_site.settings")

application = get_wsgi_application()

from ccqa_site import outages  # noqa: E402  These need the apps loaded.
from ccqa_site.operations import tallies  # noqa: E402
from ccqa_site.operations.removals import recording  # noqa: E402
from patients.audit.chain import signatures  # noqa: E402

request_started.connect(outages.limit_statements)
signatures.require_key()
tallies.keep_saving()
with suppress(Error):  # so that a restore knows to ask for this host's list
    recording.update_list()
connection.close()
