import os
import subprocess
import sys
from pathlib import Path

from tests import postgres


def test_the_index_passes_its_tests_on_postgresql():
    tests = Path(__file__).with_name("test_index.py")
    command = [sys.executable, "-m", "pytest", "-q", "--ds=tests.patients.search.postgres_settings", tests]
    environment = os.environ | {"CCQA_TEST_DATABASE": postgres.new_database()}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout[-5000:]
