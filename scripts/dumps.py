"""A made-up Kubernetes cluster of any size, as `kubectl get -o json` prints it, for the benchmark.

It has three zones, a pool for general work and a tainted one for databases, two DaemonSets, and about 30 pods on each node.
Deployments have from 3 to 30 replicas, and some have a budget or anti-affinity. A *fragile* cluster also has Deployments
of one or two replicas, some with a higher priority, and some with a required spread over zones.
"""

import json
from collections.abc import Iterator
from itertools import cycle
from random import Random
from typing import Any

Json = dict[str, Any]

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
READY = {"conditions": [{"type": "Ready", "status": "True"}]}
GROUPS = {"Deployment": "apps/", "ReplicaSet": "apps/", "DaemonSet": "apps/", "PodDisruptionBudget": "policy/", "PriorityClass": "scheduling.k8s.io/"}
PODS_PER_NODE = 28
NODES_PER_NAMESPACE = 10


def item(kind: str, name: str, namespace: str | None = None, labels: Json | None = None, owner: Json | None = None, **body: object) -> Json:
    metadata: Json = {"name": name, "labels": labels or {}}
    if namespace:
        metadata["namespace"] = namespace
    if owner:
        metadata["ownerReferences"] = [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"], "controller": True}]
    return {"apiVersion": GROUPS.get(kind, "") + "v1", "kind": kind, "metadata": metadata, **body}


def pool_of(node: int) -> str:
    return "data" if node // 3 % 5 == 4 else "general"


def node(number: int) -> Json:
    labels = {HOST: f"node{number}", ZONE: f"zone{number % 3}", "pool": pool_of(number)}
    is_data = pool_of(number) == "data"
    taints = [{"key": "data", "effect": "NoSchedule"}] if is_data else []
    allocatable = {"cpu": "48", "memory": "384Gi" if is_data else "192Gi", "pods": "110"}
    return item("Node", f"node{number}", labels=labels, spec={"taints": taints}, status={"allocatable": allocatable, **READY})


def pod_spec(millicores: int, mebibytes: int) -> Json:
    return {"containers": [{"name": "main", "image": "main", "resources": {"requests": {"cpu": f"{millicores}m", "memory": f"{mebibytes}Mi"}}}]}


def controller(kind: str, name: str, namespace: str, labels: Json, spec: Json, replicas: int | None, owner: Json | None = None) -> Json:
    body: Json = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}}
    return item(kind, name, namespace, labels, owner, spec=body if replicas is None else body | {"replicas": replicas})


def pods(owner: Json, hosts: list[int]) -> Iterator[Json]:
    metadata, spec = owner["metadata"], owner["spec"]["template"]["spec"]
    for host in hosts:
        bound, status = spec | {"nodeName": f"node{host}"}, {"phase": "Running", **READY}
        yield item("Pod", f"{metadata['name']}-{host}", metadata["namespace"], metadata["labels"], owner, spec=bound, status=status)


def deployment(name: str, namespace: str, pool: str, hosts: list[int], is_fragile: bool, chance: Random) -> Iterator[Json]:
    labels = {"app": name}
    selector = {"matchLabels": labels}
    spec = pod_spec(chance.choice([100, 250, 500, 1000, 2000]), chance.choice([256, 512, 1024, 2048, 4096]) * (4 if pool == "data" else 1))
    if pool == "data":
        spec |= {"nodeSelector": {"pool": pool}, "tolerations": [{"key": "data", "operator": "Exists"}]}
    if chance.random() < 0.1 and is_fragile:
        spec["priorityClassName"] = "high"
        spec["priority"] = 1000
    if chance.random() < 0.15:
        spec["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": HOST, "labelSelector": selector}]}}
    if chance.random() < 0.05 and is_fragile:
        spec["topologySpreadConstraints"] = [{"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}]
    if len(hosts) > 1 and chance.random() < 0.3:
        yield item("PodDisruptionBudget", name, namespace, spec={"maxUnavailable": 1, "selector": selector})
    parent = controller("Deployment", name, namespace, labels, spec, len(hosts))
    replica_set = controller("ReplicaSet", f"{name}-5d8f", namespace, labels | {"pod-template-hash": "5d8f"}, spec, len(hosts), parent)
    yield from (parent, replica_set, *pods(replica_set, hosts))


def kubernetes(nodes: int, is_fragile: bool) -> str:
    replicas = [1, 2, 3, 3, 6, 12, 30] if is_fragile else [3, 3, 6, 12, 30]
    chance, namespaces = Random(1), [f"team{number}" for number in range(nodes // NODES_PER_NAMESPACE)]
    items = [item("PriorityClass", "high", value=1000), *(item("Namespace", name) for name in ["system", *namespaces]), *map(node, range(nodes))]
    for name in ("logs", "network"):
        daemon = controller("DaemonSet", name, "system", {"app": name}, pod_spec(100, 256) | {"tolerations": [{"operator": "Exists"}]}, None)
        items += [daemon, *pods(daemon, list(range(nodes)))]
    for pool in ("general", "data"):
        members = [number for number in range(nodes) if pool_of(number) == pool]
        # Consecutive nodes are in different zones, so dealing the pods out in turn keeps every rule.
        turns, left = cycle(members), PODS_PER_NODE * len(members)
        while left > 0:
            hosts = [next(turns) for _ in range(min(chance.choice(replicas), len(members) // 2))]
            items += deployment(f"{pool}{left}", chance.choice(namespaces), pool, hosts, is_fragile, chance)
            left -= len(hosts)
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
