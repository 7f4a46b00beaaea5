"""Dangerous calls are absent from the source, or stand only where they have been looked at."""

import re
import tomllib
from functools import cache

from django.conf import settings

from ccqa_site.celery import app
from tests.conftest import ROOT
from tests.signin.test_settings import setting

PACKAGES = ("ccqa_core", "ccqa_site", "patients", "qa")


@cache
def sources():
    return {str(path.relative_to(ROOT)): path.read_text() for top in PACKAGES for path in (ROOT / top).rglob("*.py")}


def files_with(pattern):
    assert len(sources()) > 300
    return sorted(name for name, text in sources().items() if re.search(pattern, text, re.MULTILINE))


def browser_files_with(pattern):
    paths = [*(ROOT / "static").rglob("*.js"), *(ROOT / "templates").rglob("*.html")]
    assert len(paths) > 100
    return sorted(path.name for path in paths if re.search(pattern, path.read_text()))


def test_no_command_goes_through_a_shell():
    assert files_with(r"shell=|\bos\.(system|popen)\(|\bget(status)?output\(|create_subprocess_shell") == []


def test_no_text_is_run_as_code():
    assert files_with(r"(?<![\w.])(eval|exec|compile|__import__)\(") == []
    assert browser_files_with(r"\beval\(|new Function|hx-on|\son[a-z]+=\"|javascript:") == []
    assert '"allowEval": false' in (ROOT / "templates" / "base.html").read_text()


def test_the_only_template_made_from_text_is_the_models_own_in_a_sandbox():
    assert files_with(r"from_string\(|^from django\.template import .*\b(Template|Engine)\b") == ["qa/engine/chat.py"]
    assert "ImmutableSandboxedEnvironment(" in sources()["qa/engine/chat.py"]


def test_only_our_own_output_is_marked_as_safe_html():
    assert files_with(r"\bmark_safe\(|\bSafeString\(") == ["ccqa_site/signin/views/shared.py"]  # the QR code
    # The import's preview, which a template has escaped.
    assert browser_files_with(r"\.(inner|outer)HTML\b|insertAdjacentHTML|document\.write") == ["upload.js"]


def test_no_script_is_built_on_the_server():
    assert browser_files_with(r"<script(?![^>]*\bsrc=)|hx-vals=['\"]js") == []


def test_objects_are_unpickled_only_from_a_nameless_file_of_our_own():
    assert files_with(r"^\s*(import|from) (pickle|marshal|shelve|yaml)\b|allow_pickle=True") == [
        "patients/imports/spool.py"
    ]
    assert files_with(r"torch\.load\((?!.*weights_only=True)") == []
    assert app.conf.accept_content == ("json",)


def test_every_xpath_is_fixed():
    calls = [line for text in sources().values() for line in text.splitlines() if re.search(r"\.xpath\(|XPath\(", line)]
    assert [re.findall(r"\{(.*?)\}", call) for call in calls] == [["'/'.join('*' * MAX_NESTING)"]]


def test_no_weak_hash_or_block_mode_is_named():
    assert files_with(r"(?i)\b(md5|sha1|ecb|pkcs1v15|arc4|tripledes)\b") == []


def test_the_only_ciphers_are_age_and_aes_gcm():
    imports = r"^\s*(?:from|import) (pyrage|cryptography\.hazmat.*|Crypto\w*|nacl)\b"
    found = {each for text in sources().values() for each in re.findall(imports, text, re.MULTILINE)}
    assert found == {"pyrage", "cryptography.hazmat.primitives.ciphers.aead import AESGCM"}


def test_secrets_do_not_come_from_the_predictable_generator():
    makers = ("ccqa_site/signin/", "ccqa_site/api/", "ccqa_site/home.py", "ccqa_site/settings/", "patients/access/")
    assert [name for name in files_with(r"^\s*(import|from) random\b") if name.startswith(makers)] == []


def test_no_form_or_route_takes_its_fields_from_a_model():
    assert files_with(r"ModelForm|modelform_factory|ModelSchema|create_schema|\*\*request\.(POST|GET)") == []


def test_pages_use_no_plugins_sockets_or_messages_between_windows():
    assert browser_files_with(r"<(object|embed|applet|iframe)\b|WebSocket|postMessage|onmessage|RTCPeer") == []


def test_scripts_store_only_a_place_in_the_record_and_choices_of_columns():
    assert browser_files_with(r"localStorage|indexedDB|document\.cookie *=[^=]") == []
    assert set(browser_files_with(r"sessionStorage|(push|replace)State\(\{")) <= {
        "record.js",
        "upload.js",
        "workplace.js",
    }


def test_debugging_cannot_be_turned_on_and_no_tool_of_development_is_shipped():
    assert setting("DEBUG", DEBUG="1", DJANGO_DEBUG="1", CCQA_DEBUG="1") is False
    assert [name for name in settings.INSTALLED_APPS if re.search("admin|debug", name)] == []
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert (*wheel["packages"], *wheel["force-include"]) == (*PACKAGES, "templates", "static")


def test_the_image_is_built_without_the_repositorys_history():
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    assert rules[0] == "*"
    assert [rule for rule in rules if rule.startswith(("!.", "!*", "!tests", "!docker"))] == []


def test_logs_go_to_standard_error_alone():
    assert [each["class"] for each in settings.LOGGING["handlers"].values()] == ["logging.StreamHandler"]
    assert files_with(r"FileHandler|SysLogHandler|addHandler\(|basicConfig\(") == []
