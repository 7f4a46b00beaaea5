import argparse
import json
import os
import sys
from pathlib import Path

from benchmarks.load import sizing
from benchmarks.load.report import report
from benchmarks.stack.servers import ROOT, NotInstalled
from benchmarks.stack.site import Site
from ccqa_core.errors import Refusal
from qa.engine.errors import EngineError
from qa.engine.machine import cores


def main() -> None:
    options = _options()
    site = Site(CCQA_THREADS=os.environ.get("CCQA_THREADS") or str(max(1, cores() // options.workers)))

    from benchmarks.load.run import measure, say

    say("Starting a site on PostgreSQL and Redis.")
    site.install(options.model)
    for number in range(options.workers):
        site.add_worker(**{"CCQA_GPUS": options.gpus[number % len(options.gpus)]} if options.gpus else {})
    site.start_web()
    found = measure(site, options)
    options.output.parent.mkdir(parents=True, exist_ok=True)
    options.output.write_text(json.dumps(found))
    print(report(found, sizing.hospital_of(options)))
    sys.exit(1 if found["errors"] else 0)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "make load",
        description="Holds signed-in users and their questions against a throwaway site on loopback.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--users", type=int, default=50, help="signed in at once")
    parser.add_argument("--questions", type=int, default=500, help="in all")
    parser.add_argument("--workers", type=int, default=2, help="each with an equal share of the cores")
    parser.add_argument("--gpus", nargs="+", metavar="N", help="given to the workers in turn, one each")
    parser.add_argument("--model", default="smollm2-135m", help="as for `ccqa models add`")
    parser.add_argument("--characters", type=int, default=500, help="of each record; 0 for whole ones")
    parser.add_argument("--think", type=sizing.positive, default=30, help="mean seconds of browsing between questions")
    parser.add_argument("--output", type=Path, default=ROOT / ".cache" / "load.json", help="for every timing")
    sizing.add_hospital_arguments(parser)
    options = parser.parse_args()
    if not (0 < options.users <= options.questions and options.workers > 0 and options.characters >= 0):
        parser.error("it takes a worker, a user, a question for each user, and no negative number of characters.")
    return options


try:
    main()
except (NotInstalled, Refusal, EngineError, RuntimeError, TimeoutError) as error:
    sys.exit(str(error))
