"""Questions over an OMOP database."""

from django.core.exceptions import ImproperlyConfigured

from ccqa_site import environment as env

# Without a URL, the database is the DuckDB file that `ccqa cohorts load` builds.
CCQA_OMOP_URL = env.text("CCQA_OMOP_URL")
if CCQA_OMOP_URL and not CCQA_OMOP_URL.startswith(("postgres://", "postgresql://")):
    raise ImproperlyConfigured("CCQA_OMOP_URL must start with postgresql://. Unset it to use DuckDB.")
CCQA_OMOP_SCHEMA = env.text("CCQA_OMOP_SCHEMA", "public")
CCQA_OMOP_SOURCE = env.text("CCQA_OMOP_SOURCE", "hospital")

CCQA_SMALLEST_COUNT = env.integer("CCQA_SMALLEST_COUNT", 5, minimum=2)
CCQA_COHORT_NOISE = env.flag("CCQA_COHORT_NOISE", True)
CCQA_QUERY_SECONDS = env.integer("CCQA_QUERY_SECONDS", 60, minimum=1)
CCQA_QUERY_MB = env.integer("CCQA_QUERY_MB", 2048, minimum=512)
CCQA_QUERY_ROWS = env.integer("CCQA_QUERY_ROWS", 10_000, minimum=1)

CCQA_COHORT_STORE = env.text("CCQA_COHORT_STORE", "local")
if CCQA_COHORT_STORE not in ("local", "faiss") and not CCQA_COHORT_STORE.startswith(("postgres://", "postgresql://")):
    raise ImproperlyConfigured(
        "CCQA_COHORT_STORE must be local, faiss, or the postgresql:// URL of a pgvector database."
    )
# Both are off while empty. Only `ccqa cohorts ingest` uses them, so no question is ever sent out.
CCQA_COHORT_WEB_HOSTS = env.items("CCQA_COHORT_WEB_HOSTS")
CCQA_COHORT_SEARCH_URL = env.text("CCQA_COHORT_SEARCH_URL")
