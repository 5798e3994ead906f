#!/usr/bin/env python3
"""Checks allot against real schedulers, using the release build, or the program that $ALLOT names.

Run it as root. The servers get a network namespace of their own, which has only loopback.

    kubernetes   what `--from kubernetes` reads. Needs etcd, kube-apiserver, kube-scheduler, kubectl and openssl on
                 the PATH (conda-forge: etcd, kubernetes-server, kubernetes-client)
    changes      the answers to apply, rescale, drain and survive on seeded random clusters, against really making
                 each change. Needs kube-controller-manager too. Fails if a sure answer is wrong, or a tenth are unsure
    slurm        what `--from slurm` reads. Needs Debian's slurmctld, slurmd, slurm-client and munge
    sbatch       the answers of `sbatch` on two Slurm clusters with accounts, against really submitting each seeded random
                 job. Needs slurmdbd and mariadb-server too. Fails if a sure outcome is wrong, or a tenth are unsure
    sites        the same on two clusters that are set up like public ones, with preemption, a submit plugin and budgets of
                 minutes, for the requests of ordinary job scripts. Fails if a sure list of victims is wrong, too
    native       the scripts of `script --native`, by running them. Needs what `changes` and `slurm` need
    sizes        the script for `rightsize`, and the bounds of `resize --container`. Needs what `changes` needs
    follow       the model of a console that follows seeded random changes, against a fresh import: also after a restart
                 of the API server, a compaction of etcd, a changed token and a killed proxy. Needs what `changes` needs
    usage        `usage URL` against a Prometheus that holds known use: in pages, over TLS, and through the API server's service
                 proxy; and `metrics.k8s.io`. Needs Debian's prometheus, and what `kubernetes` needs

With no check named it runs them all, or only `changes` if an option is given.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import following
import measured_use
import native_scripts
import native_sizes
import slurm_jobs
from control_plane import Scheduler, start_api_server
from kube_api import Json
from public_sites import PUBLIC_SITES
from record_cases import record
from replay_cases import replay
from servers import isolate, output, scratch, wait_until
from slurm_sites import SITES, Site, start_slurm
from terminal import ALLOT

MIB = 2**20


def allot(system: str, command: str) -> Json:
    done = subprocess.run([ALLOT, "run", "--from", system, "--json", "-c", command], capture_output=True, text=True, check=False)
    if done.returncode > 1:
        raise RuntimeError(done.stderr)
    answer: Json = json.loads(done.stdout)
    return answer


def expect(what: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        raise SystemExit(f"{what}: allot has {ours}, the scheduler {theirs}")
    print(f"ok  {what}: {ours}")


def asks(name: str, cpu: str, memory: str, **more: str) -> Json:
    return {"name": name, "image": "none", "resources": {"requests": {"cpu": cpu, "memory": memory}}, **more}


def create(kind: str, name: str, **parts: Json) -> None:
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name}}
    output("kubectl create -f -", json.dumps({"apiVersion": "v1", "kind": kind, "metadata": metadata, **parts}))


def pods() -> list[Json]:
    found: list[Json] = json.loads(output("kubectl get pods -o json"))["items"]
    return found


def schedule(specs: dict[str, Json]) -> int:
    """Creates pods, and says how many of them the scheduler placed."""
    for name, spec in specs.items():
        create("Pod", name, spec=spec)
    wait_until("the scheduler", lambda: all(pod["status"].get("conditions") for pod in pods()))
    return sum("nodeName" in pod["spec"] for pod in pods() if pod["metadata"]["name"] in specs)


def kubernetes(servers: ExitStack) -> None:
    start_api_server(servers)
    Scheduler(servers)
    specs: dict[str, Json] = {"a": {}, "b": {}, "shut": {"unschedulable": True}, "tainted": {"taints": [{"key": "k", "effect": "NoSchedule"}]}}
    for name, spec in specs.items():
        has = {"cpu": "3920m", "memory": "7906356Ki", "pods": "14"}
        create("Node", name, spec=spec, status={"allocatable": has, "capacity": has, "conditions": [{"type": "Ready", "status": "True"}]})
    sidecar = asks("side", "200m", "64Mi", restartPolicy="Always")
    placed = schedule({
        "init": {"containers": [asks("c", "100m", "512Mi")], "initContainers": [asks("i", "250m", "64Mi")]},
        "sidecar": {"containers": [asks("c", "500m", "129e6")], "initContainers": [sidecar, asks("i", "600m", "1Gi")]},
        "pod-level": {"containers": [asks("c", "100m", "100Mi")], "resources": {"requests": {"cpu": "1", "memory": "1Gi"}}},
        "tolerant": {"containers": [asks("c", "1", "500M")], "nodeSelector": {"kubernetes.io/hostname": "tainted"}, "tolerations": [{"operator": "Exists"}]},
        "too-big": {"containers": [asks("c", "24", "1Gi")]},
    })
    expect("pods running", sum(row["running"] for row in allot("kubernetes", "show jobs")["rows"]), placed)
    # What is left on each node, to the last thousandth and byte: a pod of just that fits, and none a little larger.
    for row in allot("kubernetes", "show nodes")["rows"]:
        cpu, memory = round(1000 * (row["threads_capacity"] - row["threads_used"])), row["memory_capacity"] - row["memory_used"]
        here = {"nodeSelector": {"kubernetes.io/hostname": row["name"]}, "tolerations": [{"operator": "Exists"}]}
        sizes = {"cpu": (cpu + 1, 1), "memory": (1, memory + 1), "exact": (cpu, memory)}
        fits = [schedule({f"probe-{name}": {"containers": [asks("c", f"{c}m", str(m))], **here}}) for name, (c, m) in sizes.items()]
        expect(f"{row['name']} has {cpu}m and {memory} bytes free", [0, 0, 1], fits)
        output("kubectl delete pod probe-cpu probe-memory probe-exact --force")
    count = allot("kubernetes", "fit --cores 0.7 --memory 1G --slots 1")["count"]
    expect("more pods that fit", count, schedule({f"more-{n}": {"containers": [asks("c", "700m", "1Gi")]} for n in range(count + 3)}))


def slurm(servers: ExitStack) -> None:
    def submit(options: str) -> None:
        output(f"sbatch -o /dev/null {options}", "#!/bin/sh\nsleep 300\n")

    def jobs(state: str) -> int:
        return len(output(f"squeue -h -t {state} -o %i").split())

    nodes = {f"n{nth}": "CPUs=8 RealMemory=16000" for nth in range(1, 5)}
    settings = "SelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=500\nPartitionName=batch Nodes=n[1-4] Default=YES\nPartitionName=short Nodes=n[3-4]\n"
    start_slurm(servers, Site(settings, nodes), has_accounts=False)
    for options in ["-N3 -n7 --mem=2G", "-c3 --mem-per-cpu=1500M", "-p short -c2", "--hold --array=1-9%2"]:
        submit(options)
    wait_until("three jobs", lambda: jobs("running") == 3)
    subprocess.run(["scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=bad fan State=x"], check=True)
    rows = {row["name"]: row for row in allot("slurm", "show nodes")["rows"]}
    for line in output("sinfo -h -N -p batch -O NodeList,CPUsState,AllocMem").splitlines():
        name, cpus, mib = line.split()
        expect(f"CPUs and bytes in use on {name}", (rows[name]["threads_used"], rows[name]["memory_used"]), (int(cpus.split("/")[0]), int(mib) * MIB))
    expect("the drained node", (rows["n2"]["state"], rows["n2"]["note"].split(" [")[0]), ("cordoned", "bad fan State=x"))
    count = allot("slurm", "fit --cores 2 --memory 3G")["count"]
    for _ in range(count + 2):
        submit("-c2 --mem=3G")
    wait_until("the scheduler", lambda: "None" not in output("squeue -h -t pending -o %r"))
    expect("more jobs that fit", count, jobs("running") - 3)


def record_changes(seeds: range, cases: Path) -> None:
    with scratch() as servers:
        record(servers, seeds, cases)


def record_jobs(seeds: range, cases: Path) -> None:
    slurm_jobs.record_sites(SITES, seeds, cases)


def record_public_jobs(seeds: range, cases: Path) -> None:
    slurm_jobs.record_sites(PUBLIC_SITES, seeds, cases)


# The checks whose cases are fixed. Each part gets servers of its own.
FIXED = {
    "kubernetes": [kubernetes],
    "slurm": [slurm],
    "native": [native_scripts.slurm, native_scripts.kubernetes],
    "sizes": [native_sizes.check],
    "usage": [measured_use.check],
}
# How each random check records its cases and replays them, and how many it has.
RANDOM = {
    "changes": (record_changes, replay, 300),
    "sbatch": (record_jobs, slurm_jobs.replay, 200),
    "sites": (record_public_jobs, slurm_jobs.replay, 200),
}


def random_check(name: str, first: int, count: int | None, keep: Path | None) -> bool:
    """Records cases. Unless they are to be kept for later, it replays them too."""
    write, holds, usual = RANDOM[name]
    cases = keep.resolve() if keep else Path(tempfile.mkdtemp(prefix="allot-cases-"))
    write(range(first, first + (count or usual)), cases)
    if keep:
        return True
    held = holds(cases)
    # A scheduler's choices depend on chance and on timing, so a failure may not come again from its seed.
    if held:
        shutil.rmtree(cases)
    return held


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", nargs="?", choices=[*FIXED, "follow", *RANDOM])
    parser.add_argument("--cases", type=int, metavar="N", help="how many random clusters (300), jobs (200), or changes in each round of `follow` (25)")
    parser.add_argument("--seed", type=int, default=1, metavar="S", help="the first case's seed; the next has S+1 (1)")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--record", type=Path, metavar="DIR", help="write the cases there, and do not run allot")
    only.add_argument("--replay", type=Path, metavar="DIR", help="run allot on those cases, with no servers")
    options = parser.parse_args()
    checks = [options.check or "changes"] if sys.argv[1:] else [*FIXED, "follow", *RANDOM]
    if options.replay:
        sys.exit(0 if RANDOM[options.check if options.check in RANDOM else "changes"][1](options.replay) else 1)
    isolate()
    for check in (check for name in checks for check in FIXED.get(name, [])):
        with scratch() as servers:
            check(servers)
    if "follow" in checks:
        with scratch() as servers:
            following.check(servers, options.seed, options.cases or following.CHANGES)
    results = [random_check(name, options.seed, options.cases, options.record) for name in RANDOM if name in checks]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
