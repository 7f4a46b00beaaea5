"""One model's measurements. The results are written after each step."""

import argparse
import datetime as dt
import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks.speed import home, ours, peers, report, served
from benchmarks.speed.turns import TURN_SECONDS, Side, take_turns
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
            self._compare({}, {"instructions": Side(ours.read_instructions)})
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
            if self.options.peers.search(name):
                self._compare(trials, {name: Side(partial(peer, short), is_peer=True)})
        fastest = min((each["read"] for each in trials.values()), default=0)
        self._peers = {name: found[name] for name, each in trials.items() if each["read"] <= FAR_BEHIND * fastest}

    def _round(self, number: int) -> None:
        found: dict[str, Any] = {"peers": {}}
        self.results["rounds"].append(found)
        wanted = self._peers.items() if self._wants("peers", "first") else ()
        sides = {name: Side(partial(peer, self.work), is_peer=True) for name, peer in wanted}
        if self._wants("peers", "first", "next", "restart", "study"):
            sides["ours"] = Side(partial(ours.asked, self.work, self._wants("next") and number == 0))
        self._compare(found, sides)
        found["peers"] = {name: found.pop(name) for name in self._peers if name in found}
        if fastest := min(found["peers"], key=lambda name: found["peers"][name]["seconds"], default=None):
            self._peers = {fastest: self._peers[fastest]}
        if self._wants("restart"):
            self._compare(found, {"restart": Side(partial(ours.after_restart, self.work))})
        if self._wants("copied") and self._peers and number < self.options.charts:
            self._copied(number, found)

    def _copied(self, number: int, into: dict[str, Any]) -> None:
        """Another patient in each round, so that accuracy rests on more than one."""
        options, peer = self.options, next(iter(self._peers.values()))
        condensed, whole, into["copied"] = home.copied_workloads(self.model, options.tokens, options.questions, number)
        sides = {
            "ours": Side(partial(ours.all_prompts, condensed)),
            "peer": Side(partial(peer, whole), is_peer=True),
            "whole": Side(partial(ours.all_prompts, whole)),
        }
        self._compare(into["copied"], sides, "copied, ")

    def _once(self) -> None:
        keys, work, results = list(self.work.choices), self.work, self.results
        if self._wants("study"):
            settings = peers.settings_for(work)
            setting = next((each for each in settings for name in self._peers if name.endswith(str(each))), settings[0])
            again = partial(peers.reading_again, work, setting, self.options.rereads)
            self._compare(results, {"study": Side(again, is_peer=True)})
        for row, measuring in {
            "quotes": partial(home.quotes, keys),
            "click": partial(served.clicks, keys[: self.options.clicks]),
            "memory": partial(served.memory, self.options.patients, self._memory_so_far),
        }.items():
            if self._wants(row):
                Job.objects.all().delete()  # or the same questions would be answered from these
                _say(row)
                self._keep(results, row, measuring)

    def _wants(self, *rows: str) -> bool:
        return any(row in self.options.rows for row in rows)

    def _compare(self, into: dict[str, Any], sides: dict[str, Side], row: str = "") -> None:
        _say(row + "; ".join(sides))
        for key, result in take_turns(sides, None if self.work.gpu_layers else TURN_SECONDS).items():
            self._keep(into, key, result.result, row)

    def _keep(self, into: dict[str, Any], key: str, measuring: Callable[[], Any], row: str = "") -> None:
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


def _say(step: str) -> None:
    print(f"{dt.datetime.now():%H:%M:%S} {step}", file=sys.stderr)
