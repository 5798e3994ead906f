"""A seeded random cluster, and a change to ask about. The seed fixes both, but not where the scheduler puts pods."""

from copy import deepcopy
from dataclasses import dataclass, field
from random import Random

from kube_api import Json, full_name, new
from random_workloads import APP, GPU_MODEL, HOST, Site, add_node_rules, add_workload, container, pod_spec
from stand_ins import DRIVER, ZONE

PRIORITIES = {"batch": -10, "standard": 100, "urgent": 1000, "patient": 2000}


@dataclass
class Case:
    # Created in this order. The policies come once the workloads run, as does all that has befallen the cluster.
    fixtures: list[Json]
    workloads: list[Json]
    policies: list[Json]
    cordoned: list[str]
    # Workloads that have one pod that is not ready.
    ailing: list[Json]
    question: Json = field(default_factory=dict)
    manifest: list[Json] = field(default_factory=list)


def random_nodes(random: Random) -> list[Json]:
    zones = "abc"[: random.choice([2, 3, 3])]
    extras = [extra for extra in ("gpus", "hugepages", "sriov", "taints", "few pods") if random.random() < 0.3]
    nodes = []
    for n in range(random.randint(3, 8)):
        zone, cores = zones[n % len(zones)], random.choice([4, 8])
        name = f"{zone}{n // len(zones) + 1}"
        labels = {HOST: name, ZONE: f"zone-{zone}", "pool": random.choice(["general", "general", "compute"])}
        labels["generation"] = str(random.randint(8, 11))
        labels |= random.choice([{"disk": "ssd"}, {"disk": "ssd"}, {"disk": "hdd"}, {}])
        has = {"cpu": f"{cores * 1000 - 80}m", "memory": f"{cores * random.choice([2, 4, 4]) * 1024 - 600}Mi"}
        has["pods"] = str(random.randint(5, 8) if "few pods" in extras else 110)
        taints = []
        if "gpus" in extras and random.random() < 0.55:
            resource = random.choice(["nvidia.com/gpu"] * 4 + ["amd.com/gpu", "nvidia.com/mig-1g.5gb"])
            has[resource] = random.choice(["2", "4"])
            if resource.startswith("nvidia"):
                labels[GPU_MODEL] = random.choice(["NVIDIA-A100", "Tesla-T4"])
            if random.random() < 0.4:
                taints.append({"key": "gpu", "value": "present", "effect": "NoSchedule"})
        if "hugepages" in extras and random.random() < 0.7:
            has[random.choice(["hugepages-2Mi", "hugepages-2Mi", "hugepages-1Gi"])] = random.choice(["2Gi", "4Gi"])
        if "sriov" in extras and random.random() < 0.7:
            has["intel.com/sriov"] = random.choice(["2", "4"])
        if random.random() < (0.4 if "taints" in extras else 0.05):
            effect = random.choice(["NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"])
            taints.append({"key": "dedicated", "value": random.choice(["batch", "edge"]), "effect": effect})
        status = {"allocatable": has, "capacity": has, "conditions": [{"type": "Ready", "status": "True"}]}
        nodes.append(new("Node", name, labels=labels, spec={"taints": taints}, status=status))
    return nodes


def local_volume(name: str, node: str, size: str) -> Json:
    here = {"matchExpressions": [{"key": HOST, "operator": "In", "values": [node]}]}
    return new("PersistentVolume", name, spec={
        "capacity": {"storage": size},
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "local",
        "local": {"path": f"/mnt/{name}"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}},
    })


def add_storage(site: Site, seed: int) -> list[Json]:
    made = []
    late: Json = {"volumeBindingMode": "WaitForFirstConsumer"}
    if site.chance(0.55):
        site.storage_classes.append("zonal")
        made.append(new("StorageClass", "zonal", provisioner=DRIVER, **late))
        if site.chance(0.4):
            zones = {"key": ZONE, "values": site.some(site.values(ZONE))}
            made[-1]["allowedTopologies"] = [{"matchLabelExpressions": [zones]}]
    if site.chance(0.35):
        site.storage_classes.append("local")
        made.append(new("StorageClass", "local", provisioner="kubernetes.io/no-provisioner", **late))
        for node in site.values(HOST):
            for n in range(site.random.choice([0, 1, 1, 2])):
                made.append(local_volume(f"disk-{seed}-{node}-{n}", node, site.random.choice(["100Gi", "500Gi"])))
    return made


def add_priorities(site: Site) -> list[Json]:
    site.priority_classes += PRIORITIES
    classes = {name: new("PriorityClass", name, value=value) for name, value in PRIORITIES.items()}
    classes["patient"]["preemptionPolicy"] = "Never"
    classes["standard"]["globalDefault"] = site.chance(0.25)
    return list(classes.values())


def limit_range(site: Site, namespace: str) -> Json:
    millicores = site.random.choice([250, 500, 1000])
    limits: Json = {"type": "Container", "default": {"cpu": "2", "memory": "4Gi"}}
    if site.chance(0.8):
        limits["defaultRequest"] = {"cpu": f"{millicores}m", "memory": f"{millicores}Mi"}
    if site.chance(0.6):
        limits["max"] = {"cpu": site.random.choice(["2", "3", "4"]), "memory": "12Gi"}
    return new("LimitRange", "defaults", namespace, spec={"limits": [limits]})


def total_millicores(site: Site) -> int:
    return sum(int(node["status"]["allocatable"]["cpu"].removesuffix("m")) for node in site.nodes)


def add_residents(site: Site) -> list[Json]:
    """Workloads that ask for one to three fifths of the CPU."""
    count = site.random.randint(3, 8)
    share = total_millicores(site) * site.random.uniform(0.2, 0.6) / count
    documents = []
    for n in range(count):
        kinds = ["Deployment", "StatefulSet", "DaemonSet", "Job", "Pod"]
        kind = site.random.choices(kinds, [48, 24, 13, 8, 7])[0] if n else "Deployment"
        replicas = site.random.randint(1, min(len(site.nodes), 5 if kind == "Deployment" else 3))
        millicores = min(2000, max(250, round(share / replicas / 250) * 250))
        documents += add_workload(site, kind, replicas, 200 if kind == "DaemonSet" else millicores)
        # A dump has no runtime classes, so only pods that exist can tell their overhead.
        if kind != "DaemonSet" and site.chance(0.1):
            pod_spec(documents[-1])["runtimeClassName"] = "sandbox"
    return documents


def add_filler(site: Site) -> Json:
    """Work of the lowest priority that takes about all the CPU that is left, so that a change has to preempt."""
    asked = sum(rough_pods(site, each) * rough_amount(each, "requests", "cpu") for each in site.workloads)
    millicores = site.random.choice([1000, 1500, 2000])
    labels = {APP: "crunch", "tier": "batch"}
    pod = {"containers": [container("crunch", millicores, 1024, 1)], "priorityClassName": "batch"}
    site.workloads.append(new("Deployment", "crunch", site.namespaces[-1]["metadata"]["name"], labels, spec={
        "replicas": max(1, (total_millicores(site) - asked) // millicores),
        "selector": {"matchLabels": {APP: "crunch"}},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }))
    return site.workloads[-1]


def budget(site: Site, name: str, namespace: str, selector: Json, replicas: int) -> Json:
    bounds: list[Json] = [
        {"minAvailable": site.random.choice([1, max(1, replicas - 1), max(1, replicas - 1), replicas])},
        {"minAvailable": site.random.choice(["50%", "60%", "80%"])},
        {"maxUnavailable": site.random.choice([0, 1, 1, 1, 2])},
        {"maxUnavailable": site.random.choice(["10%", "25%", "50%"])},
    ]
    spec: Json = {"selector": selector} | site.random.choice(bounds)
    if site.chance(0.3):
        spec["unhealthyPodEvictionPolicy"] = "AlwaysAllow"
    return new("PodDisruptionBudget", name, namespace, spec=spec)


def budgets(site: Site, replicated: list[Json], odds: float) -> list[Json]:
    made = []
    for workload in replicated:
        name, namespace = workload["metadata"]["name"], workload["metadata"]["namespace"]
        if site.chance(odds):
            made.append(budget(site, name, namespace, workload["spec"]["selector"], workload["spec"]["replicas"]))
    if site.chance(odds / 2):
        namespace = replicated[0]["metadata"]["namespace"]
        covered = [each for each in replicated if each["metadata"]["namespace"] == namespace][:2]
        names = {"key": APP, "operator": "In", "values": [each["metadata"]["name"] for each in covered]}
        replicas = sum(each["spec"]["replicas"] for each in covered)
        made.append(budget(site, "team", namespace, {"matchExpressions": [names]}, replicas))
    return made


def rough_pods(site: Site, workload: Json) -> int:
    stated = workload["spec"].get("replicas") or workload["spec"].get("parallelism")
    return int(stated or (len(site.nodes) if workload["kind"] == "DaemonSet" else 1))


def rough_amount(workload: Json, side: str, resource: str) -> int:
    """Millicores or MiB of one pod, near enough to size a quota by."""
    spec = pod_spec(workload)
    running = spec["containers"] + [each for each in spec.get("initContainers", []) if "restartPolicy" in each]
    unstated = "2000m" if side == "limits" else "750m"
    return sum(int(each.get("resources", {}).get(side, {}).get(resource, unstated).rstrip("mMi")) for each in running)


def quota(site: Site, namespace: str) -> Json:
    """Somewhat more than the namespace uses."""
    mine = [each for each in site.workloads if each["metadata"]["namespace"] == namespace]
    names = ["pods", "requests.cpu", "requests.cpu", "requests.memory"]
    limited = all("limits" in pod_spec(each)["containers"][0].get("resources", {}) for each in mine)
    if limited or namespace in site.defaulted:
        names += ["limits.cpu", "limits.memory"] * 2
    hard = {}
    for name in site.random.sample(names, site.random.randint(1, 2)):
        if name == "pods":
            hard[name] = str(sum(rough_pods(site, each) for each in mine) + site.random.randint(0, 6))
        else:
            side, resource = name.split(".")
            used = sum(rough_pods(site, each) * rough_amount(each, side, resource) for each in mine)
            spare = site.random.choice([1000, 3000, 5000, 8000])
            hard[name] = f"{used + spare}m" if resource == "cpu" else f"{used + 2 * spare}Mi"
    return new("ResourceQuota", "compute", namespace, spec={"hard": hard})


def new_workloads(site: Site) -> list[Json]:
    documents = []
    for _ in range(site.random.choice([1, 1, 1, 2])):
        kind = site.random.choices(["Deployment", "StatefulSet", "Job", "DaemonSet", "Pod"], [42, 24, 12, 12, 10])[0]
        millicores = site.random.choice([100, 250, 500] if kind == "DaemonSet" else [250, 500, 500, 1000, 1500, 2500])
        documents += add_workload(site, kind, site.random.randint(1, 3 if kind == "StatefulSet" else 5), millicores)
    if site.chance(0.2):
        namespace = documents[0]["metadata"]["namespace"]
        documents.insert(0, new("ConfigMap", "settings", namespace, data={"replicas": "40"}))
    return documents


def updated(site: Site, workload: Json) -> Json:
    """Its next release, which may also differ in size, in number or in where it may run."""
    update = deepcopy(workload)
    spec = pod_spec(update)
    main = spec["containers"][0]
    main["image"] = main["image"].replace(":1.0", ":2.0")
    if "resources" in main and site.chance(0.65):
        factor = site.random.choice([0.5, 1.5, 2, 2])
        cpu, memory = (int(factor * rough_amount(workload, "requests", name)) for name in ("cpu", "memory"))
        for side, amounts in main["resources"].items():
            amounts |= container(main["name"], cpu, memory, 1)["resources"][side]
    if "replicas" in update["spec"] and "volumes" not in spec and site.chance(0.3):
        update["spec"]["replicas"] += site.random.randint(1, 2)
    if site.chance(0.25):
        add_node_rules(site, spec)
    return update


def add_change(site: Site, case: Case, kind: str, replicated: list[Json]) -> None:
    # Replicas cannot share a disk that only one node may mount.
    scalable = [each for each in replicated if "volumes" not in pod_spec(each)]
    hosts = site.values(HOST)
    match kind:
        case "scale" if scalable:
            workload = site.random.choice(scalable)
            replicas = workload["spec"]["replicas"] + site.random.choice([1, 1, 1, 2, 2, 3, 5])
            case.question = {"kind": "scale", "workload": full_name(workload), "replicas": replicas}
        case "drain":
            count = 2 if len(hosts) > 4 and site.chance(0.3) else 1
            case.question = {"kind": "drain", "nodes": sorted(site.random.sample(hosts, count))}
        case "fail" if site.chance(0.35):
            zone = site.random.choice(site.values(ZONE))
            nodes = [node["metadata"]["name"] for node in site.nodes if node["metadata"]["labels"][ZONE] == zone]
            case.question = {"kind": "fail", "nodes": nodes, "zone": zone}
        case "fail":
            case.question = {"kind": "fail", "nodes": [site.random.choice(hosts)]}
        case _:
            daemons = [each for each in site.workloads if each["kind"] == "DaemonSet"]
            old = site.random.choice(replicated * 2 + daemons)
            case.manifest = [updated(site, old)] if kind == "update" else new_workloads(site)
            case.question = {"kind": "apply", "manifest": "new.yaml"}


def random_case(seed: int) -> Case:
    random = Random(seed)
    kind = random.choices(["apply", "update", "scale", "drain", "fail"], [28, 13, 20, 22, 17])[0]
    # The API server remembers a namespace's limit ranges and quotas for half a minute, so no name is used twice.
    teams = ["shop", "data", "ops"][: random.choice([1, 2, 2, 3])]
    namespaces = [new("Namespace", f"{team}-{seed}", labels={"team": team}) for team in teams]
    names = [each["metadata"]["name"] for each in namespaces]
    site = Site(random, namespaces, random_nodes(random), [], [], [name for name in names if random.random() < 0.22])

    sandbox = new("RuntimeClass", "sandbox", handler="kata", overhead={"podFixed": {"cpu": "250m", "memory": "160Mi"}})
    fixtures = [*namespaces, *site.nodes, sandbox, *add_storage(site, seed)]
    fixtures += [limit_range(site, name) for name in site.defaulted]
    crowded = seed % 7 == 0
    if crowded or site.chance(0.45):
        fixtures += add_priorities(site)
    workloads = add_residents(site)
    replicated = [each for each in site.workloads if each["kind"] in ("Deployment", "StatefulSet")]
    if crowded:
        workloads.append(add_filler(site))
    policies = budgets(site, replicated, 0.45 if kind == "drain" else 0.2)
    policies += [quota(site, name) for name in names if site.chance(0.22)]
    cordoned = [random.choice(site.values(HOST))] if site.chance(0.18) else []
    ailing = [each for each in replicated if site.chance(0.18 if kind == "drain" else 0.04)]
    case = Case(fixtures, workloads, policies, cordoned, ailing)
    add_change(site, case, kind, replicated)
    return case
