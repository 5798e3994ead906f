"""Waits until a control plane has done all that it ever will.

Silence proves nothing on a busy machine, and controllers back off for minutes. So each controller must show that it
has seen the present state, and each pod that is missing or waiting must have a reason that still holds.
"""

import time
from collections.abc import Iterator

from control_plane import Scheduler
from kube_api import Api, Json, Refused, new
from servers import wait_until
from stand_ins import SELECTED_NODE

State = dict[str, list[Json]]

OWNERS = ["ReplicaSet", "StatefulSet", "DaemonSet", "Job"]
OTHERS = ["Deployment", "PodDisruptionBudget", "ResourceQuota", "PersistentVolume", "PersistentVolumeClaim"]
# A budget can hold an evicted pod against its namesake for two minutes.
PATIENCE = 180
# Seconds without a change after which what is under way counts as stalled. Binding a volume takes one.
STALL = 3


def condition(pod: Json, name: str) -> Json:
    return next((each for each in pod["status"].get("conditions", []) if each["type"] == name), {})


def is_ready(pod: Json) -> bool:
    return condition(pod, "Ready").get("status") == "True"


def is_bound(pod: Json) -> bool:
    return "nodeName" in pod["spec"]


def owned(owner: Json, items: list[Json]) -> list[Json]:
    uid = owner["metadata"]["uid"]
    return [item for item in items if any(ref["uid"] == uid for ref in item["metadata"].get("ownerReferences", []))]


def wanted(workload: Json) -> int:
    """How many pods it should have at once."""
    match workload["kind"]:
        case "Pod":
            return 1
        case "DaemonSet":
            return int(workload["status"]["desiredNumberScheduled"])
        case "Job":
            return int(min(workload["spec"]["parallelism"], workload["spec"]["completions"]))
        case _:
            return int(workload["spec"]["replicas"])


def refusal(api: Api, workload: Json) -> str:
    """Why the API server would not admit one more pod of a workload, or nothing if it would."""
    spec = (workload if workload["kind"] == "Pod" else workload["spec"]["template"])["spec"]
    claims = [claim["metadata"]["name"] for claim in workload["spec"].get("volumeClaimTemplates", [])]
    volumes = spec.get("volumes", []) + [{"name": name, "emptyDir": {}} for name in claims]
    pod = new("Pod", f"{workload['metadata']['name']}-next", workload["metadata"]["namespace"])
    try:
        api.create(pod | {"spec": spec | {"volumes": volumes}}, dry_run=True)
    except Refused as refused:
        return str(refused)
    return ""


def reports(item: Json, **counts: int) -> bool:
    """Whether its controller has seen its latest spec, and these counts."""
    status = item["status"]
    current = status.get("observedGeneration") == item["metadata"]["generation"]
    return current and all(status.get(name, 0) == count for name, count in counts.items())


def pod_rests(pod: Json) -> bool:
    if "deletionTimestamp" in pod["metadata"]:
        return False
    if is_bound(pod):
        return bool(pod["status"]["phase"] == "Running")
    return condition(pod, "PodScheduled").get("reason") == "Unschedulable"


def owner_rests(owner: Json, pods: list[Json]) -> bool:
    status, ready = owner["status"], sum(map(is_ready, pods))
    match owner["kind"]:
        case "ReplicaSet":
            return reports(owner, replicas=len(pods), availableReplicas=ready) and len(pods) <= wanted(owner)
        case "Job":
            return True  # Its status lags by a second, and nothing waits on it.
        case "StatefulSet":
            seen = reports(owner, replicas=len(pods), readyReplicas=ready)
            outdated = len(pods) - status.get("updatedReplicas", 0)
            surplus = len(pods) > wanted(owner)
        case _:
            scheduled = len(pods) - status["numberMisscheduled"]
            seen = reports(owner, currentNumberScheduled=scheduled)
            outdated = scheduled - status.get("updatedNumberScheduled", 0)
            surplus = False
    # A rolling update goes on for as long as every pod is there and ready.
    held_up = ready < len(pods) or lacks_pods(owner, pods)
    return seen and (held_up or not (outdated or surplus))


def lacks_pods(owner: Json, pods: list[Json]) -> bool:
    """Whether its controller is trying to create one."""
    if owner["kind"] == "DaemonSet":
        return bool(owner["status"]["currentNumberScheduled"] < wanted(owner))
    if owner["spec"].get("podManagementPolicy") == "OrderedReady":
        by_name = {pod["metadata"]["name"]: pod for pod in pods}
        for ordinal in range(wanted(owner)):
            pod = by_name.get(f"{owner['metadata']['name']}-{ordinal}")
            if pod is None or not is_ready(pod):
                return pod is None
    return len(pods) < wanted(owner)


def deployment_rests(deployment: Json, sets: list[Json]) -> bool:
    available = sum(each["status"].get("availableReplicas", 0) for each in sets)
    pods = sum(each["status"]["replicas"] for each in sets)
    asked = sum(map(wanted, sets))
    # With all of its pods available, a rollout has no reason to stop.
    midway = sum(wanted(each) > 0 for each in sets) > 1 and available == asked
    seen = reports(deployment, replicas=pods, availableReplicas=available)
    return seen and asked >= wanted(deployment) and not midway


def selects(budget: Json, pod: Json) -> bool:
    selector, labels = budget["spec"]["selector"], pod["metadata"]["labels"]
    return (
        pod["metadata"]["namespace"] == budget["metadata"]["namespace"]
        and selector.get("matchLabels", {}).items() <= labels.items()
        and all(labels.get(each["key"]) in each["values"] for each in selector.get("matchExpressions", []))
    )


def budget_rests(budget: Json, pods: list[Json]) -> bool:
    healthy = sum(is_ready(pod) for pod in pods if selects(budget, pod))
    return reports(budget, currentHealthy=healthy) and not budget["status"].get("disruptedPods")


def quota_rests(quota: Json) -> bool:
    return bool(quota["status"].get("used", {}).keys() == quota["spec"]["hard"].keys())


def claim_rests(claim: Json) -> bool:
    chosen = "volumeName" in claim["spec"] or SELECTED_NODE in claim["metadata"].get("annotations", {})
    return not chosen or claim["status"]["phase"] == "Bound"


def volume_rests(volume: Json) -> bool:
    return bool(volume["status"]["phase"] == ("Bound" if "claimRef" in volume["spec"] else "Available"))


def restless(state: State) -> Iterator[Json]:
    """The objects that a controller has yet to deal with."""
    pods = state["Pod"]
    yield from (each for kind in OWNERS for each in state[kind] if not owner_rests(each, owned(each, pods)))
    yield from (each for each in state["Deployment"] if not deployment_rests(each, owned(each, state["ReplicaSet"])))
    yield from (budget for budget in state["PodDisruptionBudget"] if not budget_rests(budget, pods))
    yield from (quota for quota in state["ResourceQuota"] if not quota_rests(quota))
    yield from (claim for claim in state["PersistentVolumeClaim"] if not claim_rests(claim))
    yield from (volume for volume in state["PersistentVolume"] if not volume_rests(volume))


def placements(pods: list[Json]) -> dict[str, str | None]:
    return {pod["metadata"]["uid"]: pod["spec"].get("nodeName") for pod in pods}


def versions(state: State) -> list[str]:
    return [item["metadata"]["resourceVersion"] for items in state.values() for item in items]


def recount(api: Api, quota: Json) -> None:
    """A quota stays charged for a pod whose creation failed. Only a change of its limits has it counted at once."""
    for limit in ("1", None):
        api.patch(quota, {"spec": {"hard": {"count/secrets": limit}}})
        wait_until("a quota's count", lambda: quota_rests(api.get(quota)), pause=0.02)


def prod(api: Api, scheduler: Scheduler, stalled: list[Json]) -> None:
    """Has objects looked at again. A controller backs off, and of two budgets on one pod only one hears of the pod."""
    if any(item["kind"] == "Pod" and not is_bound(item) for item in stalled):
        scheduler.restart()
    for item in stalled:
        if item["kind"] in (*OWNERS, "PodDisruptionBudget"):
            for value in ("now", None):
                api.patch(item, {"metadata": {"annotations": {"example.com/wake": value}}})


def under_way(api: Api, scheduler: Scheduler, state: State) -> list[Json]:
    """The objects of the first sort that is not at rest, cheapest test first."""
    pods = state["Pod"]
    if busy := list(restless(state)):
        return busy
    short = [each for kind in OWNERS for each in state[kind] if lacks_pods(each, owned(each, pods))]
    if busy := [owner for owner in short if not refusal(api, owner)]:
        return busy
    waiting = [pod for pod in pods if not is_bound(pod)]
    return waiting if waiting and scheduler.given_up() != len(waiting) else []


def rest(api: Api, scheduler: Scheduler) -> State:
    """Waits until nothing is under way, and two looks in a row find the same."""
    deadline = time.monotonic() + PATIENCE
    earlier, changed = None, time.monotonic()
    busy: list[Json] = []
    while time.monotonic() < deadline:
        time.sleep(0.15 if busy else 0.05)
        state = {"Pod": api.items("Pod")}
        busy = [pod for pod in state["Pod"] if not pod_rests(pod)]
        if not busy:
            state |= {kind: api.items(kind) for kind in OWNERS + OTHERS}
            busy = under_way(api, scheduler, state)
        if versions(state) != earlier:
            earlier, changed = versions(state), time.monotonic()
        elif not busy:
            return state
        elif time.monotonic() - changed > STALL:
            prod(api, scheduler, busy)
            changed = time.monotonic()
    raise TimeoutError(f"never came to rest: {[(item['kind'], item['metadata']['name']) for item in busy]}")


def settle(api: Api, scheduler: Scheduler) -> list[Json]:
    """Waits until trying everything afresh moves no pod, and returns the pods."""
    state = rest(api, scheduler)
    while True:
        before = state["Pod"]
        if all(map(is_bound, before)) and not state["ResourceQuota"]:
            return before
        for quota in state["ResourceQuota"]:
            recount(api, quota)
        if not all(map(is_bound, before)):
            scheduler.restart()
        state = rest(api, scheduler)
        if placements(state["Pod"]) == placements(before):
            return state["Pod"]
