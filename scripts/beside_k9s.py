#!/usr/bin/env python3
"""Times allot and k9s to their first list of 5,000 nodes, from one real API server on loopback.

Run it as root. Needs what check_importers.py needs for Kubernetes, and k9s.
"""

import json
import statistics
import tempfile
import timeit
from contextlib import ExitStack, chdir
from pathlib import Path

from check_importers import isolate, output, start_kubernetes
from terminal import ALLOT, Terminal


def first_list(argv: list[str], marker: bytes) -> tuple[float, float]:
    """Seconds, and MiB two seconds later."""
    with Terminal(argv) as terminal:
        shown = terminal.read_until(marker)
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
        # Without this, k9s asks GitHub for its latest version.
        Path("config.yaml").write_text("k9s:\n  skipLatestRevCheck: true\n")
        k9s = ["env", "USER=root", f"K9S_CONFIG_DIR={folder}", "k9s", "--splashless", "--command", "nodes"]
        output(f"{ALLOT} import kubernetes -o imported.toml")
        for name, argv, marker in [
            ("k9s", k9s, b"Ready"),
            ("allot --from kubernetes", [ALLOT, "--from", "kubernetes"], b"node0003"),
            ("allot imported.toml", [ALLOT, "imported.toml"], b"node0003"),
        ]:
            seconds, mib = map(statistics.median, zip(*(first_list(argv, marker) for _ in range(5))))
            print(f"| {name} | {seconds:.2f} s | {mib:.0f} MiB |", flush=True)
        alone = timeit.repeat(lambda: output("kubectl get nodes,pods -A -o json"), number=1, repeat=5)
        print(f"| kubectl alone | {statistics.median(alone):.2f} s | |")


if __name__ == "__main__":
    main()
