#!/usr/bin/env python3
"""Times allot and k9s to their first list of 5,000 nodes that run 10,000 pods, from one real API server on loopback.

Run it as root. Needs etcd, kube-apiserver, kubectl, openssl and k9s on the PATH.
"""

import statistics
import time
import timeit
from pathlib import Path

from big_cluster import populate
from control_plane import start_api_server
from servers import isolate, output, scratch
from terminal import ALLOT, Terminal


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
        print("| Program | Time | Memory | Peak |\n|---|--:|--:|--:|")
        for name, argv, marker in [
            ("k9s", k9s, b"Ready"),
            ("allot --from kubernetes", [ALLOT, "--from", "kubernetes"], b"pool-3"),
            ("allot imported.toml", [ALLOT, "imported.toml"], b"pool-3"),
        ]:
            seconds, mib, peak = map(statistics.median, zip(*(first_list(argv, marker) for _ in range(5))))
            print(f"| {name} | {seconds:.2f} s | {mib:.0f} MiB | {peak:.0f} MiB |", flush=True)
        alone = timeit.repeat(lambda: output("kubectl get nodes,pods -A -o json"), number=1, repeat=5)
        print(f"| kubectl alone | {statistics.median(alone):.2f} s | | |")


if __name__ == "__main__":
    main()
