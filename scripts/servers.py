"""Real servers for the other scripts, in a network namespace that has only loopback."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path

# A script that has this variable is in namespaces of its own already.
ISOLATED = "ALLOT_CHECK_ISOLATED"


def output(command: str, given: str | None = None) -> str:
    return subprocess.run(command.split(), input=given, capture_output=True, text=True, check=True).stdout


@contextmanager
def server(command: str, patience: float = 5) -> Iterator[None]:
    """Runs a server, with its log in the current folder. At the end it has `patience` seconds to stop by itself."""
    with open(f"{command.split()[0]}.log", "a") as log:
        process = subprocess.Popen(command.split(), stdout=log, stderr=log)
    try:
        yield
    finally:
        process.terminate()
        try:
            process.wait(patience)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def scratch() -> Iterator[ExitStack]:
    """Moves to a temporary folder. The servers that join the stack stop before it is removed."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder), ExitStack() as servers:
        yield servers


def wait_until(what: str, holds: Callable[[], bool], pause: float = 0.5) -> None:
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        try:
            if holds():
                return
        except (subprocess.CalledProcessError, ConnectionError):
            pass
        time.sleep(pause)
    logs = "\n".join(f"{log}:\n{log.read_text()[-1500:]}" for log in Path().glob("*.log"))
    raise TimeoutError(f"{logs}\nwaited in vain for {what}")


def isolate() -> None:
    """Starts this script again in namespaces of its own, for the network and for mounts."""
    if ISOLATED not in os.environ:
        again = ["unshare", "--net", "--uts", "--mount", sys.executable, *sys.argv]
        os.execvpe("unshare", again, os.environ | {ISOLATED: "1"})
    # With 127.0.0.1 alone, the C library takes IPv4 to be absent.
    for command in ["ip link set lo up", "ip address add 127.0.0.2/8 dev lo", "hostname localhost"]:
        output(command)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
