import os

from django.core.wsgi import get_wsgi_application

from ccqa_core.postgresql import patience

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ccqa_site.settings")

application = get_wsgi_application()
# Longer than a wait for a lock.
patience.wait_no_longer_than(40)

from ccqa_site.operations import tallies  # noqa: E402  It needs the apps loaded.
from patients.audit.chain import signatures  # noqa: E402

signatures.require_key()
tallies.keep_saving()
