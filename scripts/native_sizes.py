"""Runs the script for `rightsize` on a real Kubernetes control plane, and compares its sizes and refusals with allot's."""

import json
import subprocess
import time
import tomllib
from contextlib import ExitStack
from pathlib import Path

from control_plane import Scheduler, start_api_server, start_controllers
from kube_api import Api, Json, Refused, new
from native_scripts import WORKERS, add_node, expect, expect_success, run_script, running, write_script
from servers import output, wait_until
from stand_ins import start_stand_ins
from terminal import ALLOT

HOUR = 3600
LIMIT_RANGE = [
    {"type": "Container", "min": {"cpu": "150m"}, "max": {"cpu": "2"}, "maxLimitRequestRatio": {"memory": "3.3"}, "default": {"memory": "1Gi"},
     "defaultRequest": {"cpu": "1"}},
    {"type": "Pod", "min": {"cpu": "200m"}, "max": {"cpu": "3"}},
]


def container(name: str, requests: Json | None = None, limits: Json | None = None, **more: str) -> Json:
    return {"name": name, "image": "none", "resources": {"requests": requests or {}, "limits": limits or {}}, **more}


def add(api: Api, kind: str, name: str, containers: list[Json], init: list[Json] | None = None, namespace: str = "default") -> None:
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": containers, "initContainers": init or []}}
    count = {} if kind == "DaemonSet" else {"replicas": 2}
    api.create(new(kind, name, namespace, spec={"selector": {"matchLabels": {"app": name}}, "template": template, **count}))
    wait_until(f"the pods of {name}", lambda: len(running(api, name)) == count.get("replicas", len(WORKERS)))


def add_workloads(api: Api) -> None:
    large = {"cpu": "1", "memory": "1Gi"}
    add(api, "Deployment", "web", [container("app", large), container("log", large)], [container("proxy", large, restartPolicy="Always")])
    add(api, "StatefulSet", "db", [container("app", large), container("backup", large)], [container("setup", {"cpu": "50m"})])
    add(api, "DaemonSet", "agent", [container("app")])
    add(api, "Deployment", "tight", [container("app", {"memory": "64Mi"}, {"memory": "110Mi", "cpu": "1"})])
    add(api, "Deployment", "fixed", [container("app", limits=large)])
    add(api, "Deployment", "scaled", [container("app", large)])
    memory = {"type": "Resource", "resource": {"name": "memory", "target": {"type": "Utilization", "averageUtilization": 70}}}
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "scaled"}
    spec = {"scaleTargetRef": target, "maxReplicas": 4, "metrics": [memory]}
    api.create(new("HorizontalPodAutoscaler", "scaled", "default", spec=spec))
    api.create(new("Namespace", "ranged"))
    api.create(new("LimitRange", "range", "ranged", spec={"limits": LIMIT_RANGE}))
    add(api, "Deployment", "bounded", [container("app")], namespace="ranged")


def write_history(api: Api) -> None:
    """Ten days in which each pod uses a tenth of a CPU and 100 MiB."""
    names = {f"{pod['metadata']['namespace']}/{pod['metadata']['labels']['app']}" for pod in running(api)}
    rows = [f"{int(time.time()) - hour * HOUR},{name},0.1,100M\n" for name in names for hour in range(240)]
    Path("use.csv").write_text("time,name,cores,memory\n" + "".join(rows))


def sizes(cluster_file: str) -> Json:
    """The keys of each workload that follow from the sizes of its containers."""
    keys = ("count", "cores", "memory", "containers", "charges", "unstated")
    return {job["name"]: [job.get(key) for key in keys] for job in tomllib.loads(Path(cluster_file).read_text())["job"]}


def real_sizes() -> Json:
    output(f"{ALLOT} import kubernetes -o real.toml --force")
    return sizes("real.toml")


def compare(what: str, commands: str) -> None:
    write_script("kubernetes", f"{commands}; save planned.toml --force")
    expect_success(what, run_script())
    wait_until("the old pods to end", lambda: not any("~" in name for name in real_sizes()))
    planned, real = sizes("planned.toml"), real_sizes()
    expect("workloads whose real sizes differ from the plan", {name: keys for name, keys in real.items() if planned[name] != keys}, {})


def resources(api: Api, app: str) -> Json:
    found: Json = running(api, app)[0]["spec"]["containers"][0]["resources"]
    return found


def compare_refusals(api: Api) -> None:
    """allot must refuse just the sizes with which the API server creates no pod."""
    for cpu, cpu_limit, memory in [("200m", "2", "311Mi"), ("199m", "2", "311Mi"), ("200m", "2001m", "311Mi"), ("200m", "2", "310Mi"), ("2", "1", "1Gi")]:
        stated = container("app", {"cpu": cpu, "memory": memory}, {"cpu": cpu_limit})
        try:
            is_admitted = bool(api.create(new("Pod", "trial", "ranged", spec={"containers": [stated]}), dry_run=True))
        except Refused:
            is_admitted = False
        resize = f"resize ranged/bounded --container app --cores {cpu} --cores-limit {cpu_limit} --memory {memory}"
        answer = subprocess.run([ALLOT, "run", "real.toml", "--json", "-c", resize], capture_output=True, check=False)
        expect(resize, json.loads(answer.stdout)["ok"], is_admitted)


def check(servers: ExitStack) -> None:
    api = start_api_server(servers)
    start_controllers(servers)
    Scheduler(servers)
    start_stand_ins()
    for name in WORKERS:
        add_node(api, name)
    add_workloads(api)
    write_history(api)

    compare("the script for rightsize", "usage use.csv; rightsize")
    right = {"cpu": "110m", "memory": "192Mi"}
    expect("requests that are right", [resources(api, app)["requests"] for app in ("web", "db", "agent", "tight")], [right] * 4)
    expect("a limit that had to rise", resources(api, "tight")["limits"], {"cpu": "1", "memory": "192Mi"})
    expect("a Guaranteed pod", resources(api, "fixed")["requests"], {"cpu": "1", "memory": "1Gi"})
    expect("a pod whose autoscaler reads memory", resources(api, "scaled")["requests"], right | {"memory": "1Gi"})
    expect("a pod under a limit range", resources(api, "bounded")["requests"], {"cpu": "200m", "memory": "311Mi"})
    sets = [item for item in api.items("ReplicaSet") if item["metadata"]["labels"]["app"] == "web"]
    expect("ReplicaSets of a Deployment after three of its containers changed", len(sets), 2)

    compare_refusals(api)
    compare("a limit by itself, and a resize of whole pods", "resize default/fixed --memory-limit 2G; resize default/agent --by 50%")
