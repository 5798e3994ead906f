#!/usr/bin/env python3
"""Measures the figures of docs/performance.md on a release build. Needs Linux, btop and GNU time.

With arguments, runs only the measures whose names they give.
"""

import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import dumps
import estates
import queues
from shapes import SHAPES
from terminal import ALLOT, Terminal

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
LARGE, USUAL, SMALL = 10_000, 1_000, 10
# Every frame ends by hiding or showing the cursor.
FRAME_END = b"\x1b[?25"


def report(measure: str, ours: float, other: float, unit: str, target: float | None) -> None:
    verdict = "" if target is None else f"at most {target}" + ("" if ours <= target * other else ": MISSED")
    print(f"| {measure} | {ours:.3g} {unit} | {other:.3g} {unit} | {ours / other:.2f} | {verdict} |", flush=True)


def run(*args: object) -> tuple[float, float]:
    """Seconds, and peak MiB."""
    peak = FOLDER / "peak"
    started = time.perf_counter()
    done = subprocess.run(["time", "-qf", "%M", "-o", peak, ALLOT, *map(str, args)], capture_output=True, check=False)
    if done.returncode > 1:
        raise RuntimeError(done.stderr.decode())
    return time.perf_counter() - started, int(peak.read_text()) / 1024


def best(*args: object) -> tuple[float, float]:
    return min(run(*args) for _ in range(3))


@cache
def unplaced(nodes: int) -> Path:
    """Three kinds of node, and for each node ten domains of three replicas, of varied sizes."""
    chance, path = random.Random(1), FOLDER / f"unplaced-{nodes}.toml"
    kinds = [("a", 192, 512, nodes // 2), ("b", 256, 1024, nodes * 3 // 10), ("c", 160, 384, nodes // 5)]
    parts = [f'[[node]]\nname = "{k}[1-{n}]"\ncores = {cores}\nmemory = "{gib}G"\n' for k, cores, gib, n in kinds]
    for number in range(10 * nodes):
        sizes = f'index = "{chance.randint(100, 9000)}M"\ncache = "{chance.randint(1, 4)}G"'
        parts.append(f'[[domain]]\nname = "d{number}"\nreplicas = 3\nthreads = {chance.choice([4, 4, 6, 8])}\n{sizes}\n')
    path.write_text("\n".join(parts))
    return path


@cache
def saved(nodes: int) -> Path:
    path = FOLDER / f"saved-{nodes}.toml"
    run("run", unplaced(nodes), "--save", path)
    return path


def console(cluster: object) -> Terminal:
    terminal = Terminal([ALLOT, str(cluster)])
    terminal.read_until(b"Overview")
    terminal.drain(0.3)
    return terminal


def launch() -> None:
    def first_frame(argv: list[str], marker: bytes) -> float:
        with Terminal(argv) as terminal:
            return 1000 * (terminal.read_until(marker) - terminal.started)

    pairs = [(first_frame([ALLOT], b"quit"), first_frame(["btop"], b"Total:")) for _ in range(15)]
    ours, btop = map(statistics.median, zip(*pairs))
    report("Launch to first frame, beside btop", ours, btop, "ms", 0.75)


def idle() -> None:
    def cpu(argv: list[str]) -> float:
        with Terminal(argv) as terminal:
            readings = []
            for seconds in (3, 20):
                end = time.perf_counter() + seconds
                while time.perf_counter() < end:
                    terminal.read(0.1)
                readings.append(terminal.cpu_seconds())
            return 1000 * (readings[1] - readings[0])

    report("CPU in 20 s, paused and untouched, beside btop", cpu([ALLOT]), cpu(["btop"]), "ms", 0.1)


def key_to_frame(terminal: Terminal, setup: str, keys: str) -> float:
    """The median in milliseconds, at ten keys a second or fewer."""
    terminal.send(setup)
    terminal.drain(0.5)
    times = []
    for key in (keys * 60)[:60]:
        sent = terminal.send(key)
        times.append(1000 * (terminal.read_until(FRAME_END) - sent))
        terminal.drain(0.1)
    return statistics.median(times)


def keys() -> None:
    cases = [
        ("moving", "3", "jjjkkk"),
        ("typing, accepted", "1cnew\t\t3\t1G\x01", "2\x7f"),
        ("typing, refused", "\x05\x150900G\x01", "1\x7f"),
        ("typing a name that is not there", "\x1b[27u:idle dx123", "4\x7f"),
    ]
    with console(saved(LARGE)) as large, console(saved(SMALL)) as small:
        for name, setup, typed in cases:
            times = [key_to_frame(terminal, setup, typed) for terminal in (large, small)]
            report(f"Key to frame on large, {name}, beside 10 nodes", times[0], times[1], "ms", 3)


def opening() -> None:
    large, usual = (best("check", saved(nodes)) for nodes in (LARGE, USUAL))
    report("Opening a saved large file, beside usual", large[0], usual[0], "s", 15)
    report("Its peak memory", large[1], usual[1], "MiB", 15)


def placing() -> None:
    large, usual = (best("check", unplaced(nodes))[0] for nodes in (LARGE, USUAL))
    report("Placing large from nothing, beside usual", large, usual, "s", 20)


def survive() -> None:
    large, usual = (best("run", saved(n), "-c", "survive")[0] - best("check", saved(n))[0] for n in (LARGE, USUAL))
    report("`survive` on large, beside usual", large, usual, "s", 25)


def planners() -> None:
    opening = {nodes: best("check", saved(nodes))[0] for nodes in (LARGE, USUAL)}
    coming = FOLDER / "coming.allot"
    for command in ["rebalance", "consolidate", "roll", "forecast", f"grow {coming} --like a1 b1 c1 --mix"]:
        times = []
        for nodes, seconds in opening.items():
            coming.write_text("".join(f"create new{n} --replicas 3 --memory {300 + n % 80}G\n" for n in range(nodes // 10)))
            times.append(best("run", saved(nodes), "-c", command)[0] - seconds)
        report(f"`{command.split()[0]}` on large, beside usual", times[0], times[1], "s", None)


def growth() -> None:
    def seconds(shape: str, nodes: int, command: str | None) -> float:
        path = FOLDER / "shape.toml"
        path.write_text(SHAPES[shape](nodes, random.Random(1)))
        if command is None:
            return best("check", path)[0]
        run("run", path, "--save", path)
        return best("run", path, "-c", command)[0]

    cases = [
        ("zones", None),
        ("zones", "survive --zones"),
        ("tags", None),
        ("tags", "survive"),
        ("backlog", "advance 1d"),
        ("backlog", "survive"),
        ("loans", "advance 1h"),
        ("loans", "survive"),
        ("rules", None),
        ("rules", "survive"),
    ]
    for shape, command in cases:
        times = [seconds(shape, nodes, command) for nodes in (3000, 300)]
        report(f"{shape.capitalize()}: {f'`{command}`' if command else 'placing'}", times[0], times[1], "s", 25)


def undo() -> None:
    verbs = ["idle d{0}", "create new{0} --replicas 3 --index 1G", "rescale d{0} 2", "resize d{0} --by -10%"]
    with console(saved(LARGE)) as terminal:
        loaded = terminal.resident_mib()
        for number in range(1000):
            terminal.send(":" + verbs[number % 4].format(number * 97) + "\r")
            terminal.drain(0.02)
        terminal.drain(2)
        report("Memory after 1,000 undoable changes on large, beside loaded", terminal.resident_mib(), loaded, "MiB", 1.2)


def shares() -> None:
    path = FOLDER / "shares.toml"
    parts = ['[[node]]\nname = "n[1-1500]"\ncores = 100\nmemory = "256G"\n']
    for leaf in (f"c{number // 40}/u{number}" for number in range(1000)):
        parts.append(f'[[consumer]]\nname = "{leaf}"\n[[job]]\nname = "{leaf}"\nconsumer = "{leaf}"\ncount = 150\n')
    path.write_text("\n".join(parts))
    with console(path) as large, console("panda") as small:
        times = [key_to_frame(terminal, "5jjj", "+-") for terminal in (large, small)]
    report("Key to frame, `+` among 1,000 consumers and 150,000 tasks, beside 4 consumers", times[0], times[1], "ms", None)


def kubernetes() -> None:
    dump, cluster = FOLDER / "dump.json", FOLDER / "imported.toml"
    with dump.open("w") as file:
        file.write('{"items": [')
        for number in range(5000):
            status = {"allocatable": {"cpu": "64", "memory": "256Gi", "pods": "110"}, "conditions": [{"type": "Ready", "status": "True"}]}
            file.write(json.dumps({"kind": "Node", "metadata": {"name": f"n{number}"}, "status": status}, indent=4) + ",")
        for number in range(150_000):
            app = number // 10
            owner = {"kind": "ReplicaSet", "name": f"app{app}", "controller": True}
            container = {"name": "app", "resources": {"requests": {"cpu": f"{100 + app % 20 * 100}m", "memory": f"{1 + app % 7}Gi"}}}
            labels = {"app": f"app{app}", "pod-name": f"p{number}"}
            metadata = {"name": f"p{number}", "namespace": f"team{app % 200}", "labels": labels, "ownerReferences": [owner]}
            pod = {"kind": "Pod", "metadata": metadata, "spec": {"nodeName": f"n{number * 7 % 5000}", "containers": [container]}}
            file.write(("," if number else "") + json.dumps(pod, indent=4))
        file.write("]}")
    seconds, peak = best("import", "kubernetes", dump, "-o", cluster)
    report(f"Peak memory importing 5,000 nodes and 150,000 pods in {seconds:.1f} s, beside the file", peak, dump.stat().st_size / 2**20, "MiB", 1)
    with Terminal([ALLOT, str(cluster)]) as terminal:
        seconds = terminal.read_until(b"Overview") - terminal.started
        print(f"| Opening that in the console | {seconds:.2f} s, {terminal.resident_mib():.0f} MiB | | | |")


def estate() -> None:
    for kind, write in (("CSV files", estates.write_csv), ("an RVTools workbook", estates.write_rvtools)):
        large, tenth = (best("import", "csv", *write(FOLDER, hosts)) for hosts in (2000, 200))
        report(f"Importing 2,000 hosts and 50,000 VMs from {kind}, beside a tenth", large[0], tenth[0], "s", 15)
        report("Its peak memory", large[1], tenth[1], "MiB", 15)


def replay() -> None:
    cluster, log, times = FOLDER / "pool.toml", FOLDER / "log.swf", []
    cluster.write_text('node = [{ name = "n", cores = 100, memory = "1T" }]\ngroup = [{ name = "default", queueing = "backfill" }]')
    for jobs in (1_000_000, 30_000):
        log.write_text(queues.log(jobs, 100))
        times.append(best("run", cluster, "-c", f"replay {log}")[0])
    report("`replay` of a million jobs, beside 30,000", times[0], times[1], "s", 50)


def usage() -> None:
    """Two weeks of samples, five minutes apart, for 325 domains and for a tenth as many."""
    chance, figures = random.Random(1), []
    times = [time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 300 * step)) for step in range(4032, 0, -1)]
    for domains in (325, 32):
        cluster, samples = FOLDER / "measured.toml", FOLDER / "samples.csv"
        nodes = f'[cluster]\nmin_threads = 0\n[[node]]\nname = "n[1-{domains // 4}]"\ncores = 32\nmemory = "128G"\n'
        cluster.write_text(nodes + "".join(f'[[domain]]\nname = "d{number}"\nmemory = "16G"\n' for number in range(domains)))
        rows = (f"{at},d{number},{chance.uniform(0, 2):.3f},{chance.randint(2000, 4000)}MiB\n" for at in times for number in range(domains))
        samples.write_text("time,name,cores,memory\n" + "".join(rows))
        reading = ["run", cluster, "-c", f"usage {samples}"]
        figures.append((*best(*reading), best(*reading, "-c", "rightsize")[0]))
    large, tenth = figures
    report("`usage` of 1.3 million samples, beside a tenth", large[0], tenth[0], "s", 15)
    report("Its peak memory", large[1], tenth[1], "MiB", 15)
    report("That and `rightsize`", large[2], tenth[2], "s", 25)


def slurm() -> None:
    paths = {nodes: FOLDER / f"slurm-{nodes}.toml" for nodes in (LARGE, USUAL)}
    for nodes, path in paths.items():
        path.write_text(queues.slurm(nodes, queues.ONE_NODE))
    for command in ["show partitions", "sbatch --uid u7 -c 8 --mem=8G -t 20", "sbatch --uid u7 -N 4 --exclusive -t 600", "fit --cores 8", "survive"]:
        large, usual = (run("run", path, "-c", command)[0] for path in paths.values())
        report(f"Slurm: `{command}`", large, usual, "s", None)


def cpu_seconds(cluster: Path, command: str) -> tuple[float, dict[str, object]]:
    """The least CPU time of up to three runs, and the answer. A run that takes over five seconds is not repeated."""
    times: list[float] = []
    while len(times) < 3 and max(times, default=0) < 5:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = subprocess.run([ALLOT, "run", cluster, "--json", "-c", command], capture_output=True, check=False)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
        if done.returncode > 1:
            raise RuntimeError(done.stderr.decode())
    return min(times), json.loads(done.stdout)


def questions(title: str, clusters: dict[int, Path], commands: list[str]) -> None:
    """Each command on the larger cluster, beside the smaller and beside opening. `{last}` stands for the last job of a Slurm queue."""
    (nodes, large), (fewer, _) = clusters.items()
    opening = cpu_seconds(large, "show groups")[0]
    for command in commands:
        runs = [cpu_seconds(path, command.format(last=4 * count - 1)) for count, path in clusters.items()]
        (seconds, answer), (on_fewer, _) = runs
        name = f"{title}: `{command.replace(f'{FOLDER}/', '').format(last='JOB')}` on {nodes:,} nodes"
        if command.startswith(("sbatch", "when")) and not answer.get("start"):
            raise RuntimeError(f"{name} gives no start")
        report(f"{name}, beside {fewer}", seconds, on_fewer, "s", 25)
        report(f"{name}, beside opening", seconds, opening, "s", 15)


def imports() -> None:
    def imported(nodes: int, is_fragile: bool) -> Path:
        dump, cluster = FOLDER / "dump.json", FOLDER / f"kubernetes-{nodes}.toml"
        dump.write_text(dumps.kubernetes(nodes, is_fragile))
        run("import", "kubernetes", dump, "-o", cluster)
        return cluster

    def queue(nodes: int) -> Path:
        cluster = FOLDER / f"queue-{nodes}.toml"
        cluster.write_text(queues.slurm(nodes, queues.MIXED))
        return cluster

    manifest = FOLDER / "new.json"
    manifest.write_text(json.dumps(dumps.controller("Deployment", "new", "team0", {"app": "new"}, dumps.pod_spec(500, 1024), 200)))
    drills = ["show findings", "survive", "survive --zones"]
    plans = ["consolidate --dry-run", "roll", "forecast", "rebalance --dry-run"]
    changes = ["node drain node1", f"apply {manifest}", "fit --cores 1 --memory 2G"]
    about_jobs = ["sbatch --uid u7 -c 32 -t 60 --nice=10000", "when {last}", "why {last}", "show findings"]
    questions("Slurm", {nodes: queue(nodes) for nodes in (5000, 500)}, about_jobs)
    questions("Kubernetes", {nodes: imported(nodes, False) for nodes in (3000, 300)}, drills + plans + changes)
    questions("Fragile Kubernetes", {nodes: imported(nodes, True) for nodes in (3000, 300)}, drills + plans)


MEASURES: list[Callable[[], None]] = [launch, idle, keys, opening, placing, survive, planners, growth, undo, shares, kubernetes, estate, replay, usage, slurm, imports]

if __name__ == "__main__":
    print("| Measure | allot | Beside | Ratio | Target |\n|---|--:|--:|--:|---|")
    for measure in MEASURES:
        if len(sys.argv) == 1 or measure.__name__ in sys.argv:
            measure()
