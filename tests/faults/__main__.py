import argparse
import shutil
import sys

from benchmarks.stack.servers import POSTGRES_USER, NotInstalled
from benchmarks.stack.site import Site
from tests.faults import small_disk

HEAD = ("Fault", "Asked", "Answered", "Failed", "Labels", "Reads", "503s", "Slowest page", "Took", "Result")


def main():
    parser = argparse.ArgumentParser("make faults", description="Causes faults in a throwaway site on loopback.")
    parser.add_argument("faults", nargs="*", metavar="FAULT", help="only these; docs/faults.md names them")
    parser.add_argument("--lease", type=int, default=6, help="seconds (default: 6); raise it on a busy machine")
    parser.add_argument("--no-mount", action="store_true", help="simulate the full disk")
    options = parser.parse_args()
    if not options.no_mount:
        small_disk.enter_namespace()
    disk = small_disk.mount(64)
    limits = {"CCQA_LEASE_SECONDS": str(options.lease), "CCQA_STALL_SECONDS": str(2 * options.lease)}
    site = Site(**limits, CCQA_THREADS="1", CCQA_BATCH_TOKENS="64")

    import tests.faults.restoring  # noqa: F401  It registers its fault.
    from tests.faults.causes import FAULTS
    from tests.faults.drill import Drill

    if unknown := set(options.faults) - set(FAULTS):
        parser.error(f"there is no fault {unknown.pop()}. Choose from {', '.join(FAULTS)}.")
    _start(site, disk)
    drill = Drill(site, disk)
    site.wait_for_workers()
    print(_line(HEAD))
    problems = []
    for fault in (fault for name, fault in FAULTS.items() if name in options.faults or not options.faults):
        o = drill.run(fault)
        times, result = (
            (f"{o.slowest:.1f} s", f"{o.seconds:.0f} s"),
            "NOT MET" if o.problems else "met" if o.was_run else "not run",
        )
        print(_line((o.fault, o.asked, o.answered, o.failed, o.labels, o.reads, o.refused, *times, result)), flush=True)
        problems += [f"{o.fault}: {problem}" for problem in o.problems]
    if problems:
        for host in (site.web, *site.workers):
            print(f"\nThe end of the log of {host.name}:\n{host.said()[-2000:]}", file=sys.stderr)
        sys.exit("\n".join(["", *problems]))
    print("Every accepted question ended once. No acknowledged label or audit row was lost, and the chain is whole.")


def _start(site, disk):
    if disk:
        (folder := disk / "tables").mkdir()
        if POSTGRES_USER:
            shutil.chown(folder, POSTGRES_USER)
        site.postgres.execute(f"CREATE TABLESPACE small LOCATION '{folder}'")
    site.install("smollm2-135m", "small" if disk else "pg_default")
    for minutes in ("10", "-10"):
        site.add_worker(["-m", "tests.faults.odd_worker"], own_models=True, CLOCK_ERROR_MINUTES=minutes)
    site.start_web()


def _line(cells):
    first, *others = map(str, cells)
    return "  ".join([first.ljust(46), *(cell.rjust(len(title)) for cell, title in zip(others, HEAD[1:], strict=True))])


try:
    main()
except NotInstalled as error:
    sys.exit(str(error))
