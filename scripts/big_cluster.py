"""Fills an API server with 5,000 nodes and 10,000 running pods, as if a scheduler and controllers had been at work."""

import itertools
import random
import time
from threading import Event

from kube_api import Api, Json, collection, new
from random_workloads import APP, HOST, container
from stand_ins import ZONE, now, readiness

NODES = 5000
DEPLOYMENTS = 1000
REPLICAS = 10
NAMESPACES = 20


def node_name(n: int) -> str:
    return f"node{n % NODES:04}"


def node(n: int) -> Json:
    labels = {HOST: node_name(n), ZONE: f"zone-{'abc'[n % 3]}", "pool": f"pool-{n % 8}"}
    labels |= {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", "node.kubernetes.io/instance-type": "large"}
    has = {"cpu": "64", "memory": "256Gi", "pods": "110"}
    status = {"allocatable": has, "capacity": has, "conditions": [{"type": "Ready", "status": "True"}]}
    return new("Node", node_name(n), labels=labels, status=status)


def pod_spec(name: str, n: int) -> Json:
    main = container(name, 250 * (1 + n % 8), 512 * (1 + n % 6)) | {
        "ports": [{"name": "http", "containerPort": 8080}],
        "env": [{"name": "SERVICE_NAME", "value": name}, {"name": "LOG_LEVEL", "value": "info"}],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
        "volumeMounts": [{"name": "settings", "mountPath": "/etc/settings"}],
    }
    return {"containers": [main], "volumes": [{"name": "settings", "configMap": {"name": name}}]}


def running(pod: Json) -> Json:
    state = {"ready": True, "started": True, "state": {"running": {"startedAt": now()}}}
    containers = [{"name": each["name"], "image": each["image"], **state} for each in pod["spec"]["containers"]]
    return {"phase": "Running", "startTime": now(), "containerStatuses": containers, **readiness(True)}


def create_under(api: Api, owner: Json, item: Json) -> Json:
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    item["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return api.create(item)


def deploy(api: Api, n: int) -> None:
    name, namespace, revision = f"service{n:03}", f"team{n % NAMESPACES:02}", f"{n * 7919:08x}"

    def replicated(kind: str, called: str, labels: Json) -> Json:
        template = {"metadata": {"labels": labels}, "spec": pod_spec(name, n)}
        spec = {"replicas": REPLICAS, "selector": {"matchLabels": labels}, "template": template}
        return new(kind, called, namespace, labels, spec=spec)

    labels = {APP: name, "app.kubernetes.io/part-of": namespace, "tier": ["front", "back", "store"][n % 3]}
    deployment = api.create(replicated("Deployment", name, labels))
    labels |= {"pod-template-hash": revision}
    replica_set = create_under(api, deployment, replicated("ReplicaSet", f"{name}-{revision}", labels))
    for replica in range(REPLICAS):
        spec = pod_spec(name, n) | {"nodeName": node_name(n * REPLICAS + replica)}
        pod = new("Pod", f"{name}-{revision}-{replica:05}", namespace, labels, spec=spec)
        create_under(api, replica_set, pod)
        api.patch(pod, {"status": running(pod)}, "/status")


def populate(api: Api) -> None:
    for n in range(NAMESPACES):
        api.create(new("Namespace", f"team{n:02}"))
    for n in range(NODES):
        api.create(node(n))
    for n in range(DEPLOYMENTS):
        deploy(api, n)


def churn(pods_per_second: int, stop: Event) -> None:
    """Deletes pods, and starts the replacement of each on another node. Each replacement changes two pods."""
    api = Api()
    pods = [pod for n in range(NAMESPACES) for pod in api.call("GET", collection("Pod", f"team{n:02}"))["items"]]
    chance = random.Random(1)
    started = time.monotonic()
    for count in itertools.count():
        if stop.wait(max(0, started + 2 * count / pods_per_second - time.monotonic())):
            return
        position = chance.randrange(len(pods))
        old = pods[position] | {"kind": "Pod"}
        api.delete(old, gracePeriodSeconds=0)
        metadata = old["metadata"]
        pod = new("Pod", "", metadata["namespace"], metadata["labels"], spec=old["spec"] | {"nodeName": node_name(chance.randrange(NODES))})
        pod["metadata"] |= {"generateName": f"{metadata['ownerReferences'][0]['name']}-", "ownerReferences": metadata["ownerReferences"]}
        pods[position] = api.patch(api.create(pod), {"status": running(pod)}, "/status")
