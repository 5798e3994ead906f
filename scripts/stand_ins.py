"""What kubelets and a disk driver would tell the API server, with no containers and no disks."""

import time
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException
from threading import Thread

from kube_api import Api, Json, Refused, new, watch

ZONE = "topology.kubernetes.io/zone"
DRIVER = "disk.example.com"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
# A pod with this label runs, and never passes its readiness probe.
NEVER_READY = {"ready": "never"}


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def report(api: Api, pod: Json, status: Json) -> None:
    api.patch(pod, {"metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]}, "status": status}, "/status")


def readiness(ready: bool) -> Json:
    condition = {"status": str(ready), "lastTransitionTime": now()}
    return {"conditions": [{"type": name, **condition} for name in ("Ready", "ContainersReady")]}


def killed(pod: Json) -> Json:
    # A Job waits ten seconds or more, from the time given here, before it replaces a pod.
    state = {"terminated": {"exitCode": 143, "finishedAt": "2020-01-01T00:00:00Z"}}

    def statuses(part: str) -> list[Json]:
        return [{"name": each["name"], "image": each["image"], "state": state} for each in pod["spec"].get(part, [])]

    ended = {"containerStatuses": statuses("containers"), "initContainerStatuses": statuses("initContainers")}
    return {"phase": "Failed", **readiness(False), **ended}


def kubelet(api: Api, pod: Json) -> None:
    """Starts a pod that is bound, and ends one that is being deleted."""
    metadata, phase = pod["metadata"], pod["status"]["phase"]
    if "nodeName" not in pod["spec"]:
        return
    if "deletionTimestamp" not in metadata:
        if phase == "Pending":
            is_ready = not NEVER_READY.items() <= metadata.get("labels", {}).items()
            report(api, pod, {"phase": "Running", "startTime": now(), **readiness(is_ready)})
    elif phase != "Failed":
        report(api, pod, killed(pod))
    elif metadata["deletionGracePeriodSeconds"]:
        api.delete(pod, gracePeriodSeconds=0)


def provisioner(api: Api, claim: Json) -> None:
    """Makes a disk in the zone of the node that the scheduler chose."""
    metadata, spec = claim["metadata"], claim["spec"]
    node = metadata.get("annotations", {}).get(SELECTED_NODE)
    if not node or "volumeName" in spec:
        return
    zone = api.get(new("Node", node))["metadata"]["labels"][ZONE]
    in_zone = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
    api.create(new("PersistentVolume", f"pvc-{metadata['uid']}", spec={
        "capacity": spec["resources"]["requests"],
        "accessModes": spec["accessModes"],
        "storageClassName": spec["storageClassName"],
        "csi": {"driver": DRIVER, "volumeHandle": metadata["uid"]},
        "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [in_zone]}},
    }))


def follow(kind: str, act: Callable[[Api, Json], None]) -> None:
    api = Api()
    with suppress(OSError, HTTPException):  # The API server has stopped.
        for item in watch(kind):
            try:
                act(api, item)
            except Refused as refusal:
                # The object is gone, or has changed and will come again.
                if refusal.code not in (404, 409):
                    raise


def start_stand_ins() -> None:
    Thread(target=follow, args=("Pod", kubelet), daemon=True).start()
    Thread(target=follow, args=("PersistentVolumeClaim", provisioner), daemon=True).start()
