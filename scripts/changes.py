"""Makes a change on a real control plane, and tells what came of it.

The answer is yes if every pod that the change adds or displaces ends up bound. What a new pod preempts does not count,
but a drain or a failure must leave everything running.
"""

import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from control_plane import Scheduler
from kube_api import Api, Json, Refused, full_name, new, path
from random_workloads import APP, pod_spec
from settling import condition, is_bound, refusal, rest, settle, wanted

WORKLOADS = ["Deployment", "StatefulSet", "DaemonSet", "Job", "Pod"]
UNREACHABLE = "node.kubernetes.io/unreachable"


@dataclass
class Outcome:
    # Of the pods that the change adds or displaces: how many are bound, and how many are not.
    placed: int = 0
    pending: int = 0
    # Why some are not: the scheduler finds no node, or they do not exist.
    unschedulable: int = 0
    not_created: int = 0
    message: str = ""
    # Pods that were bound and are gone, those that a drain could not evict, and those that nothing starts again.
    evicted: list[str] = field(default_factory=list)
    blocked: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)


def app(item: Json) -> str:
    """The name of the workload that a pod is of. No two in a case have the same."""
    return str(item["metadata"]["labels"][APP])


def controller(pod: Json) -> str | None:
    return next((owner["kind"] for owner in pod["metadata"].get("ownerReferences", [])), None)


def without(pods: list[Json], others: list[Json]) -> list[Json]:
    uids = {pod["metadata"]["uid"] for pod in others}
    return [pod for pod in pods if pod["metadata"]["uid"] not in uids]


def movable(pods: list[Json], nodes: list[str]) -> list[Json]:
    return [pod for pod in pods if pod["spec"].get("nodeName") in nodes and controller(pod) != "DaemonSet"]


def taint(api: Api, name: str, key: str, effects: list[str], **spec: bool) -> None:
    node = api.get(new("Node", name))
    others = [each for each in node["spec"].get("taints", []) if each["key"] != key]
    api.patch(node, {"spec": {"taints": others + [{"key": key, "effect": effect} for effect in effects], **spec}})


def cordon(api: Api, name: str) -> None:
    # The taint is the node controller's part. It is not run, since it would find every kubelet dead.
    taint(api, name, "node.kubernetes.io/unschedulable", ["NoSchedule"], unschedulable=True)


class Change:
    def __init__(self, api: Api, scheduler: Scheduler) -> None:
        self.api, self.scheduler = api, scheduler
        self.before = [pod for pod in api.items("Pod") if is_bound(pod)]
        self.outcome = Outcome()

    def make(self, question: Json, folder: Path, manifest: list[Json]) -> Outcome:
        match question["kind"]:
            case "apply":
                self.apply(folder / question["manifest"], manifest)
            case "scale":
                self.scale(question["workload"], question["replicas"])
            case "drain":
                self.drain(question["nodes"])
            case "fail":
                self.fail(question["nodes"])
        self.outcome.evicted = [full_name(pod) for pod in without(self.before, self.api.items("Pod"))]
        return self.outcome

    def workload(self, name: str) -> Json:
        return next(each for kind in WORKLOADS for each in self.api.items(kind) if each["metadata"]["name"] == name)

    def tally(self, workload: Json, due: int, pods: list[Json]) -> None:
        """Counts a workload that is due so many more bound pods, and has `pods` to show for it."""
        placed = sum(map(is_bound, pods))
        waiting = [pod for pod in pods if not is_bound(pod)]
        missing = max(0, due - placed)
        self.outcome.placed += min(due, placed)
        self.outcome.pending += missing
        self.outcome.unschedulable += min(missing, len(waiting))
        self.outcome.not_created += max(0, missing - len(waiting))
        if missing and not self.outcome.message:
            why = condition(waiting[0], "PodScheduled")["message"] if waiting else refusal(self.api, workload)
            self.outcome.message = f"{app(workload)}: {why or 'held up by another of its pods, or preempted'}"

    def apply(self, file: Path, manifest: list[Json]) -> None:
        done = subprocess.run(["kubectl", "apply", "--validate=false", "-f", file], capture_output=True, text=True, check=False)
        errors = [line for line in done.stderr.splitlines() if not line.startswith("Warning")]
        # Admission may refuse a pod. Any other error is a fault of the manifest.
        if done.returncode and not all('pods "' in line or 'Pod "' in line for line in errors):
            raise RuntimeError(done.stderr)
        fresh = without(settle(self.api, self.scheduler), self.before)
        for document in [each for each in manifest if each["kind"] in WORKLOADS]:
            image = pod_spec(document)["containers"][0]["image"]
            pods = [pod for pod in fresh if pod["spec"]["containers"][0]["image"] == image]
            workload = document if document["kind"] == "Pod" else self.api.get(document)
            self.tally(workload, wanted(workload), pods)

    def scale(self, name: str, replicas: int) -> None:
        workload = self.workload(name.split("/")[1])
        self.api.patch(workload, {"spec": {"replicas": replicas}}, "/scale")
        pods = [pod for pod in settle(self.api, self.scheduler) if app(pod) == app(workload)]
        fresh = without(pods, self.before)
        self.tally(workload, replicas - (len(pods) - len(fresh)), fresh)

    def drain(self, nodes: list[str]) -> None:
        """As `kubectl drain --ignore-daemonsets` does, but knowing when to stop trying."""
        for node in nodes:
            cordon(self.api, node)
        pods = rest(self.api, self.scheduler)["Pod"]
        for node in nodes:
            staying = movable(pods, [node])
            if bare := [full_name(pod) for pod in staying if not controller(pod)]:
                self.outcome.message = f"cannot delete pods that declare no controller: {', '.join(bare)}"
            else:
                while staying and sum([self.evict(pod) for pod in staying]):
                    pods = settle(self.api, self.scheduler)
                    staying = movable(pods, [node])
            if staying:
                self.outcome.blocked = [full_name(pod) for pod in staying]
                self.outcome.pending += len(staying)
                break
            self.outcome.message = ""
        self.tally_displaced(nodes, pods)

    def evict(self, pod: Json) -> bool:
        metadata = {key: pod["metadata"][key] for key in ("name", "namespace")}
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata}
        try:
            self.api.call("POST", f"{path(pod)}/eviction", eviction)
        except Refused as refused:
            if "disruption budget" not in str(refused) and "PodDisruptionBudget" not in str(refused):
                raise
            self.outcome.message = f"{full_name(pod)}: {refused}"
            return False
        return True

    def fail(self, nodes: list[str]) -> None:
        """The nodes get the taints of being unreachable, and then their pods are deleted."""
        silent = {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}
        for node in nodes:
            self.api.patch(new("Node", node), silent, "/status")
            taint(self.api, node, UNREACHABLE, ["NoSchedule", "NoExecute"])
        for pod in movable(rest(self.api, self.scheduler)["Pod"], nodes):
            self.api.delete(pod)
        self.outcome.lost = [full_name(pod) for pod in movable(self.before, nodes) if not controller(pod)]
        self.outcome.pending += len(self.outcome.lost)
        self.tally_displaced(nodes, settle(self.api, self.scheduler))
        if self.outcome.lost and not self.outcome.message:
            self.outcome.message = f"nothing starts {self.outcome.lost[0]} again"

    def tally_displaced(self, nodes: list[str], pods: list[Json]) -> None:
        """A workload is due a pod for each that left the nodes or was preempted. One that was waiting may be that pod."""
        fresh = without(pods, self.before)
        if strays := movable(fresh, nodes):
            raise RuntimeError(f"{full_name(strays[0])} was bound before the scheduler saw its node close")
        elsewhere = [pod for pod in self.before if pod["spec"]["nodeName"] not in nodes]
        self.outcome.pending += sum(not controller(pod) for pod in without(elsewhere, pods))
        gone = without(movable(self.before, nodes) + elsewhere, pods)
        for name, due in Counter(app(pod) for pod in gone if controller(pod)).items():
            self.tally(self.workload(name), due, [pod for pod in fresh if app(pod) == name])
