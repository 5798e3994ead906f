#!/usr/bin/env python3
"""Measures allot and k9s as they follow 5,000 nodes that run 10,000 pods, on one real API server on loopback.

Run it as root. Needs etcd, kube-apiserver, kubectl, openssl and k9s on the PATH, and `pip install pyte`.
It takes twenty minutes, and exits with 1 if allot misses a target.
"""

import itertools
import math
import random
import statistics
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Self

import pyte

from big_cluster import churn, node, pod_spec, populate
from control_plane import start_api_server
from kube_api import Api, new
from servers import isolate, output, scratch
from terminal import ALLOT, Terminal

ROUNDS = 7
PROBES = 15
# No text is waited for longer than this, and probing ends once the delays add up to it.
PATIENCE = 60
PODS_PER_SECOND = 20
CPU_SECONDS = 20
MINUTES = 10
# Memory counts as level if it ends no more than this much above where it was after the first minute.
LEVEL = 1.1

PROBE_NUMBERS = itertools.count(int(time.time()) % 10000 * 100)


@dataclass
class View:
    """A program on one of its lists."""

    name: str
    argv: list[str]
    # Text that is on the screen once the list is.
    marker: str
    keys: str = ""


def k9s(*options: str) -> list[str]:
    # Without this, k9s asks GitHub for its latest version.
    Path("config.yaml").write_text("k9s:\n  skipLatestRevCheck: true\n")
    return ["env", "USER=root", f"K9S_CONFIG_DIR={Path.cwd()}", "k9s", "--splashless", *options]


class Screen(Terminal):
    """A program whose screen can be read."""

    def __init__(self, view: View) -> None:
        super().__init__(view.argv)
        self.view = view
        self.screen = pyte.Screen(120, 36)
        self.stream = pyte.ByteStream(self.screen)

    def watch(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self.stream.feed(self.read(left))

    def wait_for(self, text: str) -> float:
        """Returns when the output came that put the text on the screen."""
        came = time.perf_counter()
        deadline = came + PATIENCE
        while not any(text in line for line in self.screen.display):
            if came > deadline:
                raise TimeoutError("\n".join([*self.screen.display, f"{text!r} never came"]))
            more = self.read(1)
            came = time.perf_counter()
            self.stream.feed(more + self.drain(0))
        return came

    def settled(self) -> Self:
        self.watch(5)
        self.send(self.view.keys)
        self.wait_for(self.view.marker)
        self.watch(5)
        return self


@contextmanager
def churning() -> Iterator[None]:
    stop = Event()
    with ThreadPoolExecutor() as threads:
        work = threads.submit(churn, PODS_PER_SECOND, stop)
        try:
            yield
        finally:
            stop.set()
            work.result()


def first_list(view: View) -> float:
    with Screen(view) as screen:
        return screen.wait_for(view.marker) - screen.started


def delay(screen: Screen) -> float:
    """The seconds until a new node, or the pod on it, is on the screen. Their name sorts first in every list."""
    name = f"a{next(PROBE_NUMBERS)}"
    # This keeps the probes out of step with the program's own rhythm.
    screen.watch(1 + random.random())
    api, probe = Api(), node(0)
    probe["metadata"] = {"name": name, "labels": {"pool": name}}
    changed = time.perf_counter()
    api.create(new("Namespace", name))
    made = [api.create(probe), api.create(new("Pod", name, name, spec=pod_spec(name, 0) | {"nodeName": name}))]
    try:
        shown = screen.wait_for(name)
    except TimeoutError:
        shown = math.inf
    for item in reversed(made):
        api.delete(item, gracePeriodSeconds=0)
    return shown - changed


@dataclass
class UnderChurn:
    cpu_percent: float
    mib: float
    delays: list[float]


def under_churn(view: View) -> UnderChurn:
    with Screen(view) as screen:
        before = screen.settled().cpu_seconds()
        screen.watch(CPU_SECONDS)
        cpu_percent = 100 * (screen.cpu_seconds() - before) / CPU_SECONDS
        result = UnderChurn(cpu_percent, screen.resident_mib(), [])
        while len(result.delays) < PROBES and sum(result.delays) < PATIENCE:
            result.delays.append(delay(screen))
        return result


def memory_by_minute(view: View) -> list[float]:
    """The median MiB in each minute."""
    with Screen(view) as screen:
        screen.settled()

        def sample() -> float:
            screen.watch(5)
            return screen.resident_mib()

        return [statistics.median(sample() for _ in range(12)) for _ in range(MINUTES)]


def quiet_file_cpu_ms() -> float:
    output(f"{ALLOT} import kubernetes -o imported.toml")
    with Screen(View("", [ALLOT, "imported.toml"], "pool-3")) as screen:
        before = screen.settled().cpu_seconds()
        screen.watch(CPU_SECONDS)
        return 1000 * (screen.cpu_seconds() - before)


class Table:
    def __init__(self) -> None:
        self.has_miss = False
        print("| Measure | allot | k9s | Target | |\n|---|--:|--:|---|---|")

    def add(self, measure: str, ours: str, theirs: str, target: str, holds: bool) -> None:
        self.has_miss |= not holds
        print(f"| {measure} | {ours} | {theirs} | {target} | {'holds' if holds else 'MISSED'} |", flush=True)


def compare_first_lists(table: Table, pair: list[View]) -> None:
    # They take turns, since the server and the machine are slower at some times than at others.
    rounds = [[first_list(view) for view in pair] for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds))
    table.add("First list of nodes", f"{ours:.2f} s", f"{theirs:.2f} s", "no slower", ours <= theirs)


def written(seconds: float) -> str:
    return f"over {PATIENCE} s" if math.isinf(seconds) else f"{seconds:.2f} s"


def compare_under_churn(table: Table, pair: list[View]) -> None:
    ours, theirs = map(under_churn, pair)
    name = pair[0].name
    spans = [f"{written(statistics.median(each.delays))}; worst {written(max(each.delays))}" for each in (ours, theirs)]
    is_prompt = max(ours.delays) <= 1 and statistics.median(ours.delays) <= statistics.median(theirs.delays)
    table.add(f"A change reaches the list of {name}", spans[0], spans[1], "within 1 s, and no later", is_prompt)
    is_cheap = ours.cpu_percent <= theirs.cpu_percent
    table.add(f"CPU on the list of {name}", f"{ours.cpu_percent:.0f}%", f"{theirs.cpu_percent:.0f}%", "no more", is_cheap)
    table.add(f"Memory on the list of {name}", f"{ours.mib:.0f} MiB", f"{theirs.mib:.0f} MiB", "half", 2 * ours.mib <= theirs.mib)


def compare_over_time(table: Table, pair: list[View]) -> None:
    with ThreadPoolExecutor() as threads:
        ours, theirs = threads.map(memory_by_minute, pair)
    spans = [f"{each[0]:.0f}, then {each[-1]:.0f} MiB" for each in (ours, theirs)]
    holds = 2 * ours[-1] <= theirs[-1] and ours[-1] <= LEVEL * ours[0]
    table.add(f"Memory in the first minute, and after {MINUTES}", spans[0], spans[1], "half, and level", holds)


def views() -> tuple[list[View], list[View]]:
    """allot and k9s on the list of nodes, and then on the list of pods."""
    allot = [ALLOT, "--from", "kubernetes"]
    return (
        [View("nodes", allot, "pool-3"), View("nodes", k9s("--command", "nodes"), "Ready")],
        [View("pods", allot, "team03", "4"), View("pods", k9s("--command", "pods", "--all-namespaces"), "Running")],
    )


def main() -> None:
    isolate()
    with scratch() as servers:
        populate(start_api_server(servers))
        on_nodes, on_pods = views()
        table = Table()
        compare_first_lists(table, on_nodes)
        with churning():
            for pair in (on_nodes, on_pods):
                compare_under_churn(table, pair)
            compare_over_time(table, on_pods)
        cpu_ms = quiet_file_cpu_ms()
        table.add(f"CPU in {CPU_SECONDS} s on a quiet file", f"{cpu_ms:.0f} ms", "", "none", cpu_ms < 1)
    sys.exit(table.has_miss)


if __name__ == "__main__":
    main()
