"""Runs the scripts of `script --native` on a real Kubernetes control plane and a real Slurm."""

import json
import os
import re
import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from control_plane import Scheduler, start_api_server, start_controllers
from kube_api import Api, Json, new
from random_workloads import HOST, REQUIRED
from servers import output, wait_until
from slurm_sites import Site, start_slurm
from stand_ins import NEVER_READY, ZONE, start_stand_ins
from terminal import ALLOT

WORKERS = ["a1", "a2", "b1", "b2"]
CONTROL_PLANE = ["cp1", "cp2", "cp3"]


@dataclass
class Run:
    status: int
    said: str
    # The nodes that were to be patched at each pause.
    pauses: list[list[str]]


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise SystemExit(f"{what}: found {found}, wanted {wanted}")
    print(f"ok  {what}: {found}")


def write_script(system: str, commands: str) -> list[Json]:
    """Plans on a saved import, and returns the answers."""
    output(f"{ALLOT} import {system} -o saved.toml --force")
    command = [ALLOT, "run", "saved.toml", "--json", "-c", commands, "-c", "script --native plan.sh"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{commands}: {done.stdout}{done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def run_script(command: str = "sh plan.sh", at_pause: Callable[[list[str]], None] | None = None, timeout: int = 60) -> Run:
    """Presses Enter at each pause."""
    run, environment = Run(0, "", []), os.environ | {"ALLOT_TIMEOUT": str(timeout)}
    pipes: Json = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command.split(), env=environment, text=True, bufsize=1, **pipes) as script:
        assert script.stdin and script.stdout
        for line in script.stdout:
            run.said += line
            if pause := re.match("Now patch (.*), and then press Enter", line):
                run.pauses.append(pause[1].split(", "))
                if at_pause:
                    at_pause(run.pauses[-1])
                script.stdin.write("\n")
    run.status = script.returncode
    return run


def expect_success(what: str, run: Run) -> Run:
    if run.status:
        raise SystemExit(f"{run.said}\n{what}: the script failed")
    print(f"ok  {what}")
    return run


def add_node(api: Api, name: str) -> None:
    is_worker, role = name in WORKERS, "node-role.kubernetes.io/control-plane"
    has = {"cpu": "8", "memory": "16Gi", "pods": "110"}
    status = {"allocatable": has, "capacity": has, "conditions": [{"type": "Ready", "status": "True"}]}
    labels = {HOST: name, ZONE: name[0]} | ({} if is_worker else {role: ""})
    taints = [] if is_worker else [{"key": role, "effect": "NoSchedule"}]
    api.create(new("Node", name, labels=labels, spec={"taints": taints}, status=status))


def add_workload(api: Api, kind: str, name: str, replicas: int, labels: Json | None = None, pod: Json | None = None, **more: Json) -> Json:
    container = {"name": "c", "image": "none", "resources": {"requests": {"cpu": "500m", "memory": "256Mi"}}}
    template = {"metadata": {"labels": {"app": name} | (labels or {})}, "spec": {"containers": [container]} | (pod or {})}
    selector: Json = {"app": name} if kind == "ReplicationController" else {"matchLabels": {"app": name}}
    made = api.create(new(kind, name, "default", spec={"replicas": replicas, "selector": selector, "template": template, **more}))
    wait_until(f"the pods of {name}", lambda: len(running(api, name)) == replicas)
    return made


def add_budget(api: Api, app: str, max_unavailable: int) -> Json:
    spec = {"selector": {"matchLabels": {"app": app}}, "maxUnavailable": max_unavailable}
    budget = api.create(new("PodDisruptionBudget", app, "default", spec=spec))
    wait_until("the budget", lambda: api.get(budget)["status"]["expectedPods"] > 0)
    return budget


def running(api: Api, app: str | None = None) -> list[Json]:
    pods = [pod for pod in api.items("Pod") if pod["status"]["phase"] == "Running"]
    return [pod for pod in pods if app in (None, pod["metadata"]["labels"]["app"])]


def cordoned(api: Api) -> list[str]:
    return [node["metadata"]["name"] for node in api.items("Node") if node["spec"].get("unschedulable")]


def roll_kubernetes(api: Api, what: str, command: str, nodes: list[str]) -> None:
    def at_pause(wave: list[str]) -> None:
        left = [pod["metadata"]["name"] for pod in running(api) if pod["spec"]["nodeName"] in wave]
        expect(f"at the pause for {wave}, the pods there and the cordoned nodes", (left, cordoned(api)), ([], sorted(wave)))

    before = len(running(api))
    write_script("kubernetes", command)
    # This user has no rights, so the script fails if it acts on the current context.
    output("kubectl config use-context other")
    run = expect_success(what, run_script(at_pause=at_pause))
    output("kubectl config use-context check")
    expect("the nodes that were patched", sorted(node for wave in run.pauses for node in wave), sorted(nodes))
    expect("waves with several nodes of the control plane", [wave for wave in run.pauses if len(set(wave) & set(CONTROL_PLANE)) > 1], [])
    wait_until("every pod to run", lambda: len(running(api)) == before)
    expect("cordoned nodes at the end", cordoned(api), [])


def stop_and_go_on(api: Api) -> None:
    node = running(api, "web")[0]["spec"]["nodeName"]
    write_script("kubernetes", f"node drain {node}; node uncordon {node}")
    budget = add_budget(api, "web", max_unavailable=0)
    run = run_script(timeout=6)
    expect("a drain that a new budget blocks stops the script", (run.status, cordoned(api)), (1, [node]))
    expect("it says how to give up", f"kubectl --context=check uncordon {node}\n" in run.said, True)
    api.delete(budget)
    expect_success("the line that it gives goes on", run_script(re.findall("go on: +(.*)", run.said)[0]))
    expect("cordoned nodes at the end", cordoned(api), [])


def kubernetes(servers: ExitStack) -> None:
    api = start_api_server(servers)
    start_controllers(servers)
    scheduler = Scheduler(servers)
    start_stand_ins()
    output("kubectl config set-credentials nobody --token=wrong")
    output("kubectl config set-context other --cluster=check --user=nobody")
    for name in WORKERS + CONTROL_PLANE:
        add_node(api, name)
    add_workload(api, "Deployment", "web", 4)
    add_workload(api, "Deployment", "broken", 2, labels=NEVER_READY)
    add_workload(api, "StatefulSet", "db", 3, updateStrategy={"type": "OnDelete"})
    add_workload(api, "ReplicationController", "old", 2)
    roll_kubernetes(api, "a roll with an OnDelete StatefulSet and an unready Deployment", "roll", WORKERS + CONTROL_PLANE)
    stop_and_go_on(api)

    pod = running(api, "db")[0]
    write_script("kubernetes", f"rescale default/old 3; evict default/db {pod['spec']['nodeName']}")
    before = {pod["metadata"]["uid"] for pod in running(api, "db")}
    expect_success("a rescale and an eviction", run_script())
    expect("new pods of the StatefulSet", len({pod["metadata"]["uid"] for pod in running(api, "db")} - before), 1)
    wait_until("the ReplicationController's third pod", lambda: len(running(api, "old")) == 3)

    apart = [{"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": "edge"}}}]
    edge = add_workload(api, "Deployment", "edge", 4, pod={"affinity": {"podAntiAffinity": {REQUIRED: apart}}})
    add_budget(api, "edge", max_unavailable=1)
    scheduler.restart()
    roll_kubernetes(api, "a roll in which a workload runs a pod short", f"roll {','.join(WORKERS)}", WORKERS)
    api.patch(edge, {"spec": {"replicas": 0}})
    wait_until("its pods to end", lambda: not running(api, "edge"))

    before_count = len(running(api))
    plan = write_script("kubernetes", "consolidate --dry-run")[0]
    gone = {command.split()[2] for command in plan["commands"] if command.startswith("node remove")}
    expect("consolidate removes workers only", bool(gone) and gone < set(WORKERS), True)
    expect_success("a consolidation", run_script())
    expect("the nodes that are left", {node["metadata"]["name"] for node in api.items("Node")}, set(WORKERS + CONTROL_PLANE) - gone)
    wait_until("every pod to run", lambda: len(running(api)) == before_count)


def start_job(node: str, seconds: int) -> str:
    job = output(f"sbatch --parsable -o /dev/null -t 10 --requeue -w {node}", f"#!/bin/sh\nexec sleep {seconds}\n").strip()
    wait_until("the job to start", lambda: output(f"squeue -h -j {job} -o %T").strip() == "RUNNING")
    return job


def node_states(nodes: str) -> set[str]:
    return set(output(f"sinfo -h -N -n {nodes} -o %T").split())


def reservation() -> dict[str, str]:
    return dict(re.findall(r"(\w+)=(\S*)", output("scontrol -o show reservation")))


def reserve_on_slurm() -> None:
    day = datetime.now(UTC).date() + timedelta(days=2)
    write_script("slurm", f"set time_zone Asia/Kolkata; reservation add lab --nodes n[1-2] --from {day}T11:30 --to {day}T08:00Z")
    expect_success("a new reservation", run_script())
    found = [reservation()[key] for key in ("Nodes", "Users", "StartTime", "Duration")]
    expect("its nodes, users, start and duration", found, ["n[1-2]", "root", f"{day}T06:00:00", "02:00:00"])
    imported = output(f"env TZ=Asia/Tokyo SLURM_TIME_FORMAT=relative {ALLOT} import slurm --time-zone Asia/Kolkata")
    expect("its start, imported in another time zone", re.findall(r"^from = (.*)", imported, re.MULTILINE), [f"{day}T11:30:00+05:30"])
    write_script("slurm", "reservation set lab --nodes n3")
    expect_success("a change to it", run_script())
    expect("its nodes and duration", [reservation()[key] for key in ("Nodes", "Duration")], ["n3", "02:00:00"])
    write_script("slurm", "reservation remove lab; reservation add part --nodes n[1-2] --cores 3")
    expect_success("its removal, and a reservation of cores", run_script())
    expect("that one's name and cores", [reservation()[key] for key in ("ReservationName", "CoreCnt")], ["part", "6"])
    output("scontrol delete ReservationName=part")


def slurm(servers: ExitStack) -> None:
    nodes = {f"n{nth}": "CPUs=8 RealMemory=16000" for nth in range(1, 4)}
    settings = "SelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=500\nPartitionName=batch Nodes=n[1-3] Default=YES\n"
    start_slurm(servers, Site(settings, nodes), has_accounts=False)

    def at_pause(wave: list[str]) -> None:
        expect(f"at the pause, the state of {wave}", node_states(",".join(wave)), {"drained"})

    start_job("n1", seconds=15)
    write_script("slurm", "roll")
    run = expect_success("a roll with a busy node", run_script(at_pause=at_pause))
    expect("the nodes that were patched", sorted(node for wave in run.pauses for node in wave), list(nodes))
    expect("states at the end", node_states("n[1-3]"), {"idle"})

    reserve_on_slurm()

    job = start_job("n2", seconds=600)
    write_script("slurm", "node drain n2 --force")
    expect_success("a forced drain", run_script())
    expect("its node and its job", (node_states("n2"), output(f"squeue -h -j {job} -o %T").strip()), ({"drained"}, "PENDING"))

    write_script("slurm", "set context elsewhere; node cordon n3")
    expect("a script for another cluster fails and changes nothing", (run_script().status, node_states("n3")), (1, {"idle"}))
