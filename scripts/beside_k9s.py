#!/usr/bin/env python3
"""Times allot and k9s to their first list of 5,000 nodes, from one real API server on loopback.

Run it as root. Needs what check_importers.py needs for Kubernetes, and k9s.
"""

import json
import statistics
import tempfile
from contextlib import ExitStack, chdir

from check_importers import isolate, output, start_kubernetes
from terminal import ALLOT, Terminal


def first_list(argv: list[str]) -> tuple[float, float]:
    """Seconds, and MiB two seconds later."""
    with Terminal(argv) as terminal:
        shown = terminal.read_until(b"node0003")
        for _ in range(20):
            terminal.read(0.1)
        return shown - terminal.started, terminal.resident_mib()


def main() -> None:
    isolate()
    has = {"cpu": "64", "memory": "256Gi", "pods": "110"}
    status = {"allocatable": has, "capacity": has, "conditions": [{"type": "Ready", "status": "True"}]}
    nodes = [{"apiVersion": "v1", "kind": "Node", "metadata": {"name": f"node{n:04}"}, "status": status} for n in range(5000)]
    with tempfile.TemporaryDirectory() as folder, chdir(folder), ExitStack() as servers:
        start_kubernetes(servers)
        output("kubectl create --validate=false -f -", json.dumps({"apiVersion": "v1", "kind": "List", "items": nodes}))
        for name, argv in [("allot", [ALLOT, "--from", "kubernetes"]), ("k9s", ["k9s", "--splashless", "--command", "nodes"])]:
            seconds, mib = map(statistics.median, zip(*(first_list(argv) for _ in range(5))))
            print(f"| {name} | {seconds:.2f} s | {mib:.0f} MiB |")


if __name__ == "__main__":
    main()
