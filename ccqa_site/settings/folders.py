from pathlib import Path

from ccqa_site import environment as env

CCQA_HOME = env.path("CCQA_HOME", Path.home() / ".ccqa")
CCQA_MODELS = env.path("CCQA_MODELS", CCQA_HOME / "models")
# Unset, the list of removals is in the home.
CCQA_REMOVALS_FOLDER = env.path("CCQA_REMOVALS_FOLDER", CCQA_HOME) if env.text("CCQA_REMOVALS_FOLDER") else None
# A site's own drugs, regimens and words. Unset, there are only ours.
CCQA_VOCABULARY = env.path("CCQA_VOCABULARY", CCQA_HOME) if env.text("CCQA_VOCABULARY") else None
