from pathlib import Path

from ccqa_site import environment as env

CCQA_HOME = env.path("CCQA_HOME", Path.home() / ".ccqa")
CCQA_MODELS = env.path("CCQA_MODELS", CCQA_HOME / "models")
