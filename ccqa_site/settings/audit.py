from ccqa_site import environment as env
from ccqa_site.settings.folders import CCQA_HOME

CCQA_AUDIT_HEAD = env.path("CCQA_AUDIT_HEAD", CCQA_HOME / "audit_head")
# Secret keys that were in use before, so that the rows signed with them can still be verified.
SECRET_KEY_FALLBACKS = env.items("CCQA_OLD_SECRET_KEYS")

CCQA_EMERGENCY_MINUTES = env.integer("CCQA_EMERGENCY_MINUTES", 240, minimum=1)
# With 0 there is no emergency access.
CCQA_EMERGENCIES_A_DAY = env.integer("CCQA_EMERGENCIES_A_DAY", 5)
