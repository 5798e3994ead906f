"""A program in a pseudo-terminal with a home folder of its own, for the other scripts."""

import fcntl
import os
import select
import struct
import subprocess
import tempfile
import termios
import time
from pathlib import Path
from typing import Self

ROOT = Path(__file__).resolve().parent.parent
ALLOT = str(Path(os.environ.get("ALLOT", ROOT / "target/release/allot")).resolve())


def family(pid: int) -> list[int]:
    """A process and its descendants."""
    listed = subprocess.run(["ps", "-o", "pid=", "--ppid", str(pid)], capture_output=True, text=True, check=False).stdout
    return [pid, *(descendant for child in listed.split() for descendant in family(int(child)))]


class Terminal:
    def __init__(self, argv: list[str], columns: int = 120, rows: int = 36) -> None:
        self.home = tempfile.TemporaryDirectory()
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        env = {"PATH": os.environ["PATH"], "HOME": self.home.name, "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        env |= {"COLORTERM": "truecolor"}
        env |= {name: os.environ[name] for name in ["KUBECONFIG"] if name in os.environ}
        self.started = time.perf_counter()
        # Popen has no other way to give a child its controlling terminal, and this call takes no lock.
        self.process = subprocess.Popen(argv, env=env, preexec_fn=lambda: os.login_tty(slave))  # noqa: PLW1509
        os.close(slave)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        self.home.cleanup()

    def send(self, keys: str) -> float:
        """Returns when the keys were sent."""
        sent = time.perf_counter()
        os.write(self.master, keys.encode())
        return sent

    def read(self, timeout: float) -> bytes:
        return os.read(self.master, 1 << 16) if select.select([self.master], [], [], timeout)[0] else b""

    def read_until(self, marker: bytes) -> float:
        """Returns when the marker came."""
        seen = b""
        while marker not in seen:
            more = self.read(300)
            if not more:
                raise TimeoutError(f"{marker!r} never came")
            seen = seen[-len(marker) :] + more
        return time.perf_counter()

    def drain(self, quiet: float) -> bytes:
        """All output until there has been none for `quiet` seconds."""
        return b"".join(iter(lambda: self.read(quiet), b""))

    def resident_mib(self) -> float:
        """Of the program and all that it has started."""
        pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in family(self.process.pid))
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20

    def cpu_seconds(self) -> float:
        """Of all its threads, living or ended, and of all that it has started."""
        seconds = 0.0
        for pid in family(self.process.pid):
            of_ended_children = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
            seconds += time.clock_gettime((~pid << 3) | 2) + sum(map(int, of_ended_children)) / os.sysconf("SC_CLK_TCK")
        return seconds
