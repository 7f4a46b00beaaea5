"""llama-server and llama-cpp-python, with prompt caching. Each writes one greedy answer a prompt."""

import http.client
import json
import socket
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

import llama_cpp
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from benchmarks.speed.workload import Ask, Workload
from qa.engine.bindings.context import CACHE_TYPES
from qa.engine.chat import TEMPLATE_DATE

LOADING_SECONDS = 600


@dataclass(frozen=True)
class Setting:
    flash: bool
    cache: str
    batch: int

    def __str__(self) -> str:
        return f"flash attention {'on' if self.flash else 'off'}, cache {self.cache}, batch {self.batch}"


def settings_for(work: Workload) -> list[Setting]:
    """Which is the best depends on the machine and the build, so each is run, and the fastest counts."""
    if work.gpu_layers:
        return [Setting(True, "f16", 512), Setting(True, "f16", 2048), Setting(False, "f16", 512)]
    return [Setting(False, "bf16", 128), Setting(False, "f16", 128), Setting(True, "f16", 512)]


def chat_completion(work: Workload, setting: Setting) -> dict[str, Any]:
    """The record is read by a bare `eval`, which is timed apart. Every call then finds it in the cache."""
    with closing(_load(work, setting)) as llama:
        started = time.perf_counter()
        llama.eval(work.prefix)
        llama_cpp.llama_synchronize(llama.ctx)
        read = time.perf_counter() - started
        replies = [_complete(llama, work, ask) for ask in work.asks]
        return _found(work, time.perf_counter() - started, read, replies)


def reading_again(work: Workload, setting: Setting, count: int) -> dict[str, Any]:
    """As the study did. With fewer than all the prompts timed, their mean stands for the rest."""
    times = []
    with closing(_load(work, setting)) as llama:
        for ask in work.asks[:: max(len(work.asks) // count, 1)][:count]:
            llama.reset()
            started = time.perf_counter()
            _complete(llama, work, ask)
            times.append(time.perf_counter() - started)
    return {"seconds": sum(times) / len(times) * len(work.asks), "timed": len(times), "settings": str(setting)}


def server(work: Workload, setting: Setting, program: str) -> dict[str, Any]:
    """It is sent the very tokens that the other peer reads."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = {
        "--model": work.model, "--host": "127.0.0.1", "--port": port, "--ctx-size": work.context, "--parallel": 1,
        "--threads": work.threads, "--gpu-layers": work.gpu_layers, "--ubatch-size": setting.batch,
        "--flash-attn": "on" if setting.flash else "off", "--cache-type-k": setting.cache,
        "--cache-type-v": setting.cache, "--cache-ram": 0,
    }  # fmt: skip
    command = [program, "--offline", *(str(part) for option in options.items() for part in option)]
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            if not _is_up(process, port):
                log.seek(0)
                raise RuntimeError(f"llama-server did not start: {log.read().decode(errors='replace')[-300:]}")
            started = time.perf_counter()
            _request(port, work, Ask("", "", (), 1))
            read = time.perf_counter() - started
            replies = [_request(port, work, ask)["content"] for ask in work.asks]
            seconds = time.perf_counter() - started
        finally:
            process.kill()
    return _found(work, seconds, read, replies)


def server_version(program: str) -> str:
    said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stderr
    return next((line for line in said.splitlines() if line.startswith("version")), "unknown version")


def _found(work: Workload, seconds: float, read: float, replies: list[str]) -> dict[str, Any]:
    return {"seconds": seconds, "read": read, "answers": work.answers_in(replies) if work.asks else {}}


def _stops(ask: Ask) -> list[str]:
    """A reply opened with a stem is over at the first break, and the peer is spared the rest."""
    return ["\n", ".", ","] if ask.stem else []


def _is_up(process: subprocess.Popen[bytes], port: int) -> bool:
    deadline = time.monotonic() + LOADING_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
            connection.request("GET", "/health")
            if connection.getresponse().status == 200:
                return True
        time.sleep(0.1)
    return False


def _request(port: int, work: Workload, ask: Ask) -> dict[str, Any]:
    body = {"prompt": work.prefix + ask.tokens, "n_predict": ask.max_tokens, "stop": _stops(ask), "cache_prompt": True}
    body |= {"temperature": 0, "samplers": ["top_k"], "top_k": 1, "response_fields": ["content"]}
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", "/completion", json.dumps(body), {"Content-Type": "application/json"})
        response = connection.getresponse()
        if response.status != 200:
            raise RuntimeError(f"llama-server answered {response.status}: {response.read()[:200]!r}")
        return json.load(response)


def _load(work: Workload, setting: Setting) -> llama_cpp.Llama:
    llama = llama_cpp.Llama(
        str(work.model),
        n_ctx=work.context,
        n_batch=max(setting.batch, 512),
        n_ubatch=setting.batch,
        n_threads=work.threads,
        n_threads_batch=work.threads,
        n_gpu_layers=work.gpu_layers,
        flash_attn=setting.flash,
        type_k=CACHE_TYPES[setting.cache],
        type_v=CACHE_TYPES[setting.cache],
        verbose=False,
    )
    # The model's own template, set as ours sets it, and then the stem, which rides on the last message.
    preamble = f"{{% set enable_thinking = false %}}{{% macro strftime_now(f) %}}{TEMPLATE_DATE}{{% endmacro %}}"
    template = preamble + llama.metadata["tokenizer.chat_template"] + "{{ messages[-1].stem }}"
    eos, bos = (
        llama.detokenize([token], special=True).decode() if token >= 0 else ""
        for token in (llama.token_eos(), llama.token_bos())
    )
    llama.chat_handler = Jinja2ChatFormatter(template, eos, bos).to_chat_handler()
    llama.eval(work.prefix[-8:])
    llama.reset()
    return llama


def _complete(llama: llama_cpp.Llama, work: Workload, ask: Ask) -> str:
    messages: list[Any] = [
        {"role": "system", "content": work.reading.system},
        {"role": "user", "content": work.reading.record + ask.question, "stem": ask.stem},
    ]
    reply: Any = llama.create_chat_completion(messages, temperature=0, max_tokens=ask.max_tokens, stop=_stops(ask))
    return str(reply["choices"][0]["message"]["content"])
