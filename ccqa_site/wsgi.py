import os

from django.core.signals import request_started
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ccqa_site.settings")

application = get_wsgi_application()

from ccqa_site import outages  # noqa: E402  These need the apps loaded.
from ccqa_site.operations import tallies  # noqa: E402
from patients.audit.chain import signatures  # noqa: E402

request_started.connect(outages.limit_statements)
signatures.require_key()
tallies.keep_saving()
