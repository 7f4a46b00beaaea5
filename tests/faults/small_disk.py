"""A small filesystem that can really be filled: a tmpfs, in a mount namespace that ends with this process."""

import atexit
import errno
import os
import subprocess
import sys
from contextlib import contextmanager

from benchmarks.stack.servers import scratch_folder

_INSIDE = "FAULTS_MOUNT_NAMESPACE"


def enter_namespace():
    """Starts this program anew inside one, where that is permitted."""
    unshare = ["unshare", "--mount", *(["--map-current-user", "--keep-caps"] if os.geteuid() else [])]
    if _INSIDE not in os.environ and _succeeds(*unshare, "true"):
        os.execvpe("unshare", [*unshare, sys.executable, *sys.orig_argv[1:]], os.environ | {_INSIDE: "1"})


def mount(megabytes):
    """None where nothing can be mounted."""
    folder = scratch_folder("disk")
    if _INSIDE in os.environ and _succeeds("mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder):
        atexit.register(_succeeds, "umount", "--lazy", folder)
        return folder
    return None


@contextmanager
def filled(folder, leaving):
    assert folder.is_mount()
    ballast = folder / "ballast"
    try:
        with ballast.open("wb", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(2**20))
            except OSError as error:
                assert error.errno == errno.ENOSPC
            file.truncate(file.tell() - leaving)
        yield
    finally:
        ballast.unlink()


def _succeeds(*command):
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except FileNotFoundError:
        return False
