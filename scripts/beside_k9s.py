#!/usr/bin/env python3
"""Times allot and k9s to their first list of 5,000 nodes that run 10,000 pods, from one real API server on loopback.

Run it as root. Needs etcd, kube-apiserver, kubectl, openssl and k9s on the PATH.
"""

import statistics
import time
from pathlib import Path

from big_cluster import populate
from control_plane import start_api_server
from servers import isolate, output, scratch
from terminal import ALLOT, Terminal

ROUNDS = 11


def first_list(argv: list[str], marker: bytes) -> tuple[float, float, float]:
    """Seconds, MiB two seconds later, and the most MiB until then. A kubectl that it starts is not counted."""
    with Terminal(argv) as terminal:
        shown = terminal.read_until(marker)
        while time.perf_counter() < shown + 2:
            terminal.read(0.1)
        return shown - terminal.started, terminal.resident_mib(), terminal.peak_mib()


def main() -> None:
    isolate()
    with scratch() as servers:
        populate(start_api_server(servers))
        # Without this, k9s asks GitHub for its latest version.
        Path("config.yaml").write_text("k9s:\n  skipLatestRevCheck: true\n")
        k9s = ["env", "USER=root", f"K9S_CONFIG_DIR={Path.cwd()}", "k9s", "--splashless", "--command", "nodes"]
        output(f"{ALLOT} import kubernetes -o imported.toml")
        programs = {
            "k9s": (k9s, b"Ready"),
            "allot --from kubernetes": ([ALLOT, "--from", "kubernetes"], b"pool-3"),
            "allot imported.toml": ([ALLOT, "imported.toml"], b"pool-3"),
        }
        # They take turns, since the server and the machine are slower at some times than at others.
        rounds = [[first_list(*program) for program in programs.values()] for _ in range(ROUNDS)]
        print("| Program | Time | Range | Memory | Peak |\n|---|--:|--:|--:|--:|")
        for name, runs in zip(programs, zip(*rounds)):
            seconds, mib, peak = map(statistics.median, zip(*runs))
            print(f"| {name} | {seconds:.2f} s | {min(runs)[0]:.2f} to {max(runs)[0]:.2f} s | {mib:.0f} MiB | {peak:.0f} MiB |")


if __name__ == "__main__":
    main()
