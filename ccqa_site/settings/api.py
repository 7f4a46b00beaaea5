"""The API, and opening a chart from another system."""

import re

from django.core.exceptions import ImproperlyConfigured

from ccqa_site import environment as env

CCQA_TOKEN_MAX_DAYS = env.integer("CCQA_TOKEN_MAX_DAYS", 365, minimum=1)
CCQA_API_MAX_PENDING = env.integer("CCQA_API_MAX_PENDING", 200, minimum=1)
# With 0 there is no limit.
CCQA_API_REQUESTS_A_MINUTE = env.integer("CCQA_API_REQUESTS_A_MINUTE", 1200)
CCQA_LAUNCH_MINUTES = env.integer("CCQA_LAUNCH_MINUTES", 5, minimum=1)
# The pages of other systems that may open a chart by a form. With none, only the API makes such links.
CCQA_LAUNCH_ORIGINS = [origin.lower().removesuffix("/") for origin in env.items("CCQA_LAUNCH_ORIGINS")]
if not all(re.fullmatch(r"https?://[^/*\s]+", origin) for origin in CCQA_LAUNCH_ORIGINS):
    raise ImproperlyConfigured("CCQA_LAUNCH_ORIGINS takes origins with no path, such as https://records.example.org.")
