"""From `init` to an answer with every other address refused, and with no attempt to reach one."""

import re
import socket
import subprocess
import sys

from tests.conftest import ROOT
from tests.sockets import is_local


def test_the_main_job_is_done_and_no_process_tries_to_leave_the_machine(working_day):
    assert "record version 1" in working_day.answer
    assert working_day.refused.read_text() == ""


def test_the_pages_load_nothing_from_elsewhere(working_day):
    assert any("htmx" in address for address in working_day.addresses)
    assert [each for each in working_day.addresses if not each.startswith(f"{working_day.site.url}/")] == []


def test_no_template_script_or_style_names_another_host():
    files = [each for folder in ("templates", "static") for each in (ROOT / folder).rglob("*.*")]
    elsewhere = re.compile(
        r"""(?:\bsrc=|<link[^>]*href=|\baction=|hx-\w+=|url\(|@import |fetch\()["']?(?:https?:)?//"""
    )
    assert len(files) > 100
    assert [each.name for each in files if elsewhere.search(each.read_text(errors="replace"))] == []


def test_an_attempt_would_have_been_refused_and_noticed(working_day, tmp_path):
    environment = working_day.site.environment | {"REFUSED_LOG": str(tmp_path / "refused.log")}
    with socket.create_server(("127.0.0.2", 0)) as own:
        script = f"import socket; socket.socket().connect({own.getsockname()})"
        result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert "Network is unreachable" in result.stderr
    assert (tmp_path / "refused.log").read_text() == "127.0.0.2\n"


def test_the_ordinary_tests_know_this_machine_from_others():
    assert [is_local(host) for host in ("localhost", "::1", "hospital.test", "10.0.0.1")] == [True, True, False, False]
