"""CCQA as a site runs it: the real command, in a home of its own."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psycopg
from django.conf import settings

from benchmarks.stack.servers import wait_until
from tests import postgres, redis_server

CCQA = str(Path(sys.executable).parent / "ccqa")


def children_of(pid):
    """But for the helper that Python keeps once it has spawned a process."""
    listing = subprocess.run(
        ["ps", "-Aww", "-o", "pid=,ppid=,args="], capture_output=True, text=True, check=True
    ).stdout
    rows = [line.split() for line in listing.splitlines() if "resource_tracker" not in line]
    return [int(row[0]) for row in rows if int(row[1]) == pid]


class Installation:
    def __init__(self, folder):
        self.folder = folder
        self.log = folder / "server.log"
        self.server = None
        self.environment = os.environ | {
            "CCQA_HOME": str(folder / "home"),
            "DJANGO_SETTINGS_MODULE": "ccqa_site.settings",
        }
        if settings.ON_SERVICES:
            self.environment |= {"DATABASE_URL": postgres.new_database(), "CELERY_BROKER_URL": redis_server.url()}

    def rows(self, query):
        url, file = self.environment.get("DATABASE_URL"), self.folder / "home" / "ccqa.sqlite3"
        with closing(psycopg.connect(url) if url else sqlite3.connect(file, timeout=30)) as database:
            return database.execute(query).fetchall()

    def run(self, *arguments):
        command = [CCQA, *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, cwd=self.folder, capture_output=True, text=True, timeout=600
        )

    def json(self, *arguments):
        result = self.run(*arguments, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def start(self, *arguments, seconds=120):
        with self.log.open("w") as log:
            command = [CCQA, *map(str, arguments), "--port", "0"]
            self.server = subprocess.Popen(command, env=self.environment, cwd=self.folder, stdout=log, stderr=log)

        def address():
            assert self.server.poll() is None, self.log.read_text()
            return re.search(r"running at (\S+)/", self.log.read_text())

        self.url = wait_until(address, seconds).group(1)

    def start_demo(self, model_file):
        """With the recipe named, which spares most of the model's check."""
        self.json("init")
        name = self.json("models", "add", model_file, "--recipe", "stem")["name"]
        self.start("demo", "--model", name, "--no-calibration")

    def stop(self):
        if self.server and self.server.poll() is None:
            self.server.send_signal(signal.SIGINT)
            self.server.wait(30)

    def sign_in(self, page, name):
        password = re.search(rf"^  {name} +(\S+)$", self.log.read_text(), re.M).group(1)
        page.goto(self.url)
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("button", name="Sign out").wait_for()
