"""Seeded random workloads, each with a few of the rules that decide where Kubernetes puts a pod."""

from dataclasses import dataclass, field
from random import Random

from kube_api import Json, new
from stand_ins import ZONE

HOST = "kubernetes.io/hostname"
APP = "app.kubernetes.io/name"
GPU_MODEL = "nvidia.com/gpu.product"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
NAMES = ["web", "api", "cart", "search", "queue", "cache", "ledger", "mail", "auth", "feed", "index", "report", "media", "sync", "audit", "geo"]


@dataclass
class Site:
    """What the author of a workload knows of the cluster."""

    random: Random
    namespaces: list[Json]
    nodes: list[Json]
    storage_classes: list[str]
    priority_classes: list[str]
    # The namespaces in which a limit range fills in what a container leaves out.
    defaulted: list[str]
    workloads: list[Json] = field(default_factory=list)

    def chance(self, odds: float) -> bool:
        return self.random.random() < odds

    def values(self, label: str) -> list[str]:
        return sorted({node["metadata"]["labels"].get(label, "") for node in self.nodes} - {""})

    def some(self, values: list[str]) -> list[str]:
        """Most of them, and at least one."""
        return sorted(self.random.sample(values, max(1, len(values) - 1)))


def pod_spec(workload: Json) -> Json:
    spec: Json = (workload if workload["kind"] == "Pod" else workload["spec"]["template"])["spec"]
    return spec


def container(name: str, millicores: int, mib: int, limits: int = 2) -> Json:
    """`limits` is how many times the requests they are, or 0 for none."""
    resources = {"requests": {"cpu": f"{millicores}m", "memory": f"{mib}Mi"}}
    if limits:
        resources["limits"] = {"cpu": f"{millicores * limits}m", "memory": f"{mib * limits}Mi"}
    return {"name": name, "image": f"registry.example/{name}:1.0", "resources": resources}


def main_container(site: Site, name: str, namespace: str, millicores: int) -> Json:
    mib = millicores * site.random.choice([1, 1, 2, 2, 2, 5]) * 1024 // 1000
    made = container(name, millicores, mib, site.random.choice([0, 1, 1, 2]))
    if site.chance(0.4 if namespace in site.defaulted else 0.03):
        del made["resources"]
    elif "limits" in made["resources"] and site.chance(0.1):
        del made["resources"]["requests"]
    return made


def host_port(site: Site) -> Json:
    port = site.random.choice([8080, 8080, 8080, 9100])
    address = site.random.choice([{}, {}, {"hostIP": "127.0.0.1"}, {"hostIP": "127.0.0.2"}])
    return {"containerPort": port, "hostPort": port, "protocol": site.random.choice(["TCP", "TCP", "UDP"]), **address}


def add_helpers(site: Site, spec: Json) -> None:
    """Sidecars, init containers and host ports."""
    if site.chance(0.12):
        spec["containers"][0]["ports"] = [host_port(site)]
    if site.chance(0.1):
        spec["containers"].append(container("metrics", 50, 64))
    if site.chance(0.18):
        sidecar = container("proxy", site.random.choice([100, 250]), 128) | {"restartPolicy": "Always"}
        if site.chance(0.3):
            sidecar["ports"] = [host_port(site)]
        spec["initContainers"] = [sidecar]
    if site.chance(0.15):
        init = container("migrate", site.random.choice([100, 1000, 1500]), site.random.choice([128, 2048]), 1)
        if site.chance(0.2):
            del init["resources"]
        inits = spec.setdefault("initContainers", [])
        inits.insert(site.random.randint(0, len(inits)), init)


def tolerate(site: Site, spec: Json, taint: Json) -> None:
    by_key = {"key": taint["key"], "operator": "Exists"}
    toleration = site.random.choice([taint | {"operator": "Equal"}, by_key, by_key | {"effect": "NoSchedule"}])
    spec.setdefault("tolerations", []).append(toleration)


def add_device(site: Site, spec: Json) -> None:
    """Asks for something that only some nodes have, and tolerates what keeps others off such a node."""
    plain = ("cpu", "memory", "pods")
    offers = [(node, name) for node in site.nodes for name in node["status"]["allocatable"] if name not in plain]
    resources = spec["containers"][0].get("resources")
    if not offers or not resources:
        return
    node, name = site.random.choice(offers)
    amount = site.random.choice(["1Gi", "1Gi", "2Gi"] if name.startswith("hugepages") else ["1", "1", "2"])
    resources.setdefault("limits", {})[name] = amount
    if name == "nvidia.com/gpu" and site.chance(0.5):
        spec.setdefault("nodeSelector", {})[GPU_MODEL] = node["metadata"]["labels"][GPU_MODEL]
    for taint in node["spec"]["taints"]:
        tolerate(site, spec, taint)


def node_requirement(site: Site) -> Json:
    return site.random.choice([
        {"key": ZONE, "operator": "In", "values": site.some(site.values(ZONE))},
        {"key": ZONE, "operator": "NotIn", "values": [site.random.choice(site.values(ZONE))]},
        {"key": "pool", "operator": "In", "values": site.some(site.values("pool"))},
        {"key": "disk", "operator": "NotIn", "values": ["hdd"]},
        {"key": "disk", "operator": "Exists"},
        {"key": GPU_MODEL, "operator": "DoesNotExist"},
        {"key": "generation", "operator": "Gt", "values": [site.random.choice(["7", "8", "9"])]},
        {"key": "generation", "operator": "Lt", "values": ["11"]},
    ])


def add_node_rules(site: Site, spec: Json) -> None:
    if site.chance(0.14):
        labels = site.random.choice(site.nodes)["metadata"]["labels"]
        key = site.random.choice([key for key in ("pool", "disk", ZONE) if key in labels])
        spec.setdefault("nodeSelector", {})[key] = labels[key]
    elif site.chance(0.22):
        sizes = site.random.choice([[1], [1], [2], [1, 1], [2, 1]])
        terms = [{"matchExpressions": [node_requirement(site) for _ in range(size)]} for size in sizes]
        spec.setdefault("affinity", {})["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": terms}}
    taints = [taint for node in site.nodes for taint in node["spec"]["taints"]]
    if taints and site.chance(0.35):
        tolerate(site, spec, site.random.choice(taints))


def term_about(site: Site, other: Json, namespace: str, topology: str) -> Json:
    name, theirs = other["metadata"]["name"], other["metadata"]["namespace"]
    selector = site.random.choice([
        {"matchLabels": {APP: name}},
        {"matchLabels": {APP: name}},
        {"matchExpressions": [{"key": APP, "operator": "In", "values": [name]}]},
        {"matchLabels": {"tier": other["metadata"]["labels"]["tier"]}},
    ])
    term: Json = {"labelSelector": selector, "topologyKey": topology}
    # Now and then the author forgets that a term sees only its own namespace.
    if theirs != namespace and site.chance(0.88):
        team = next(each["metadata"]["labels"] for each in site.namespaces if each["metadata"]["name"] == theirs)
        by_team = {"namespaceSelector": {"matchLabels": team}}
        term |= site.random.choice([{"namespaces": [theirs]}, by_team, {"namespaceSelector": {}}])
    return term


def spread(site: Site, kind: str, name: str, topology: str) -> Json:
    constraint: Json = {
        "maxSkew": site.random.choice([1, 1, 2]),
        "topologyKey": topology,
        "whenUnsatisfiable": "DoNotSchedule" if site.chance(0.9) else "ScheduleAnyway",
        "labelSelector": {"matchLabels": {APP: name}},
    }
    if constraint["whenUnsatisfiable"] == "DoNotSchedule" and site.chance(0.25):
        constraint["minDomains"] = site.random.choice([2, 3, 3, 4])
    if site.chance(0.25):
        constraint["nodeAffinityPolicy"] = site.random.choice(["Honor", "Ignore", "Ignore"])
    if site.chance(0.4):
        constraint["nodeTaintsPolicy"] = site.random.choice(["Honor", "Honor", "Ignore"])
    if kind == "Deployment" and site.chance(0.35):
        constraint["matchLabelKeys"] = ["pod-template-hash"]
    return constraint


def add_pod_rules(site: Site, spec: Json, kind: str, name: str, namespace: str) -> None:
    near: list[Json] = []
    apart: list[Json] = []
    own = {"labelSelector": {"matchLabels": {APP: name}}}
    if site.chance(0.18):
        apart.append(own | {"topologyKey": site.random.choice([HOST, HOST, HOST, ZONE])})
    elif site.chance(0.04):
        near.append(own | {"topologyKey": ZONE})
    elif site.chance(0.3):
        topologies = site.random.choice([[ZONE], [ZONE], [HOST], [ZONE, HOST]])
        spec["topologySpreadConstraints"] = [spread(site, kind, name, topology) for topology in topologies]
    others = [each for each in site.workloads if each["kind"] != "DaemonSet"]
    if others and site.chance(0.12):
        near.append(term_about(site, site.random.choice(others), namespace, site.random.choice([HOST, ZONE])))
    elif others and site.chance(0.14):
        apart.append(term_about(site, site.random.choice(others), namespace, site.random.choice([HOST, HOST, ZONE])))
    for rule, terms in [("podAffinity", near), ("podAntiAffinity", apart)]:
        if terms:
            spec.setdefault("affinity", {})[rule] = {REQUIRED: terms}


def claim_spec(site: Site) -> Json:
    return {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": site.random.choice(site.storage_classes),
        "resources": {"requests": {"storage": site.random.choice(["10Gi", "50Gi", "50Gi", "200Gi"])}},
    }


def strategy(site: Site) -> Json:
    paces = [(1, 0), (0, 1), (1, 1), ("50%", "25%"), ("100%", 0)]
    surge, unavailable = site.random.choice(paces)
    paced = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
    return site.random.choice([{"type": "Recreate"}, {"type": "RollingUpdate"}, paced])


def add_workload(site: Site, kind: str, replicas: int, millicores: int) -> list[Json]:
    """Adds a workload to the site. Returns its documents, of which it is the last."""
    taken = [each["metadata"]["name"] for each in site.workloads]
    name = site.random.choice([name for name in NAMES if name not in taken])
    namespace = site.random.choice(site.namespaces)["metadata"]["name"]
    labels = {APP: name, "tier": "agent" if kind == "DaemonSet" else site.random.choice(["front", "back", "store"])}
    pod: Json = {"containers": [main_container(site, name, namespace, millicores)]}
    add_helpers(site, pod)
    add_node_rules(site, pod)
    if site.priority_classes and site.chance(0.65):
        pod["priorityClassName"] = site.random.choice(site.priority_classes)
    if kind != "DaemonSet":
        add_pod_rules(site, pod, kind, name, namespace)
        if site.chance(0.35 if replicas <= 2 else 0.12):
            add_device(site, pod)

    documents = []
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec: Json = {"selector": {"matchLabels": {APP: name}}, "template": template}
    mounts = [{"name": "data", "mountPath": "/data"}]
    match kind:
        case "Pod":
            spec = pod
        case "Job":
            pod["restartPolicy"] = "Never"
            # Each pod that is preempted or evicted counts against the limit.
            spec = {"parallelism": replicas, "completions": replicas * site.random.choice([1, 3]), "backoffLimit": 50}
            spec["template"] = template
        case "DaemonSet":
            if site.chance(0.5):
                pod["tolerations"] = [{"operator": "Exists"}]
            if site.chance(0.3):
                pod["containers"][0]["ports"] = [host_port(site)]
                pod.pop("initContainers", None)
        case "StatefulSet":
            order = site.random.choice(["OrderedReady", "Parallel"])
            spec |= {"replicas": replicas, "serviceName": name, "podManagementPolicy": order}
            if site.storage_classes and site.chance(0.8):
                spec["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim_spec(site)}]
                pod["containers"][0]["volumeMounts"] = mounts
        case "Deployment" if site.storage_classes and replicas == 1 and site.chance(0.5):
            spec |= {"replicas": 1, "strategy": {"type": "Recreate"}}
            documents.append(new("PersistentVolumeClaim", f"{name}-data", namespace, spec=claim_spec(site)))
            pod["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": f"{name}-data"}}]
            pod["containers"][0]["volumeMounts"] = mounts
        case "Deployment":
            spec |= {"replicas": replicas, "strategy": strategy(site)}
    site.workloads.append(new(kind, name, namespace, labels, spec=spec))
    return [*documents, site.workloads[-1]]
