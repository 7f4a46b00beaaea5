"""One model's measurements. The sides take turns, each in a new process, and the results are written after each."""

import argparse
import datetime as dt
import json
import os
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from typing import Any

import django

from benchmarks.speed import home, ours, peers, report, served
from benchmarks.speed.run import OUR_ENVIRONMENT
from benchmarks.speed.workload import Workload
from qa.answers.models import Job, LanguageModel

# A peer's setting that takes twice the best one's time over so many tokens is not run on the whole record.
TRIAL_TOKENS, FAR_BEHIND = 512, 2

Peer = Callable[[Workload], dict[str, Any]]


class Rounds:
    def __init__(
        self, options: argparse.Namespace, model: LanguageModel, work: Workload, about: dict[str, Any]
    ) -> None:
        self.options, self.model, self.work = options, model, work
        self.results: report.Results = {"about": about, "trials": {}, "rounds": [], "not_measured": {}}
        self.failed = False
        self._peers: dict[str, Peer] = {}

    def run(self) -> None:
        if self._wants("peers", "first", "copied"):
            self._try_peers()
        if self._wants("peers", "first", "next", "restart", "study") and self.model.judges_passages:
            self._step({}, "instructions", partial(_apart, ours.read_instructions))
        for number in range(self.options.rounds):
            self._round(number)
        self._once()
        self.save()

    def _try_peers(self) -> None:
        settings, work = peers.settings_for(self.work)[: self.options.settings], self.work
        found = {f"create_chat_completion, {each}": partial(peers.chat_completion, setting=each) for each in settings}
        if program := shutil.which("llama-server"):
            self.results["about"]["llama-server"] = peers.server_version(program)
            found |= {
                f"llama-server, {each}": partial(peers.server, setting=each, program=program) for each in settings
            }
        else:
            self.results["not_measured"]["llama-server"] = "it is not on the PATH."
        short, trials = replace(work, prefix=work.prefix[:TRIAL_TOKENS], asks=[]), self.results["trials"]
        for name, peer in found.items():
            self._step(trials, name, partial(_apart, peer, short, peer=True))
        fastest = min((each["read"] for each in trials.values()), default=0)
        self._peers = {name: found[name] for name, each in trials.items() if each["read"] <= FAR_BEHIND * fastest}

    def _round(self, number: int) -> None:
        self.results["rounds"].append(found := {"peers": {}})
        if self._wants("peers", "first", "next", "restart", "study"):
            with_later = self._wants("next") and number == 0
            self._step(found, "ours", partial(_apart, ours.asked, self.work, with_later))
        if self._wants("restart"):
            self._step(found, "restart", partial(_apart, ours.after_restart, self.work))
        for name, peer in self._peers.items() if self._wants("peers", "first") else ():
            self._step(found["peers"], name, partial(_apart, peer, self.work, peer=True))
        if fastest := min(found["peers"], key=lambda name: found["peers"][name]["seconds"], default=None):
            self._peers = {fastest: self._peers[fastest]}
        if self._wants("copied") and self._peers and number < self.options.charts:
            self._copied(number, found)

    def _copied(self, number: int, into: dict[str, Any]) -> None:
        """Another patient in each round, so that accuracy rests on more than one."""
        options, peer = self.options, next(iter(self._peers.values()))
        condensed, whole, about = home.copied_workloads(self.model, options.tokens, options.questions, number)
        into["copied"] = found = about
        self._step(found, "ours", partial(_apart, ours.all_prompts, condensed), "copied, ")
        self._step(found, "peer", partial(_apart, peer, whole, peer=True), "copied, ")
        self._step(found, "whole", partial(_apart, ours.all_prompts, whole), "copied, ")

    def _once(self) -> None:
        keys, work, results = list(self.work.choices), self.work, self.results
        if self._wants("study"):
            settings = peers.settings_for(work)
            setting = next((each for each in settings for name in self._peers if name.endswith(str(each))), settings[0])
            self._step(
                results, "study", partial(_apart, peers.reading_again, work, setting, self.options.rereads, peer=True)
            )
        for row, measuring in {
            "quotes": partial(home.quotes, keys),
            "click": partial(served.clicks, keys[: self.options.clicks]),
            "memory": partial(served.memory, self.options.patients, self._memory_so_far),
        }.items():
            if self._wants(row):
                Job.objects.all().delete()  # or the same questions would be answered from these
                self._step(results, row, measuring)

    def _wants(self, *rows: str) -> bool:
        return any(row in self.options.rows for row in rows)

    def _step(self, into: dict[str, Any], key: str, measuring: Callable[[], Any], row: str = "") -> None:
        print(f"{dt.datetime.now():%H:%M:%S} {row}{key}", file=sys.stderr)
        try:
            into[key] = measuring()
        except Exception as error:  # the other rows are still worth having
            self.results["not_measured"][row + key] = f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"
            self.failed = True
        self.save()

    def _memory_so_far(self, found: dict[str, Any]) -> None:
        self.results["memory"] = found
        self.save()

    def save(self) -> None:
        out, every = self.options.out, [*self.options.earlier, self.results]
        out.parent.mkdir(parents=True, exist_ok=True)
        out.with_suffix(".md").write_text("\n\n".join(map(report.table, every)) + "\n")
        out.write_text(json.dumps(every, indent=1))


def _apart(side: Callable[..., Any], *arguments: Any, peer: bool = False) -> Any:
    """In a new process, so that no side inherits another's memory, threads or GPU."""
    try:
        for name in OUR_ENVIRONMENT if peer else ():
            del os.environ[name]
        with ProcessPoolExecutor(1, get_context("spawn"), initializer=None if peer else django.setup) as pool:
            return pool.submit(side, *arguments).result()
    finally:
        os.environ.update(OUR_ENVIRONMENT)
