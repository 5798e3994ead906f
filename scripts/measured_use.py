"""Checks `usage URL` against a real Prometheus, and `metrics.k8s.io` against a real API server.

Prometheus is filled with cAdvisor's series for work whose use is known, with the oddities that real servers hold.
"""

import json
import math
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest.mock import patch

from control_plane import prepare_api_server, run_api_server
from kube_api import Json
from servers import output, server, wait_until
from terminal import ALLOT

MIB = 2**20
HOUR = 3600
DAY = 24 * HOUR
PORT = 9090
URL = f"http://127.0.0.1:{PORT}"
# The data ends at the last whole hour.
END = int(time.time()) // HOUR * HOUR
# No server has this address. The API server takes no endpoint on loopback, so it is told that Prometheus is its HTTP proxy.
POD_ADDRESS = "192.0.2.1"


@dataclass
class Cgroup:
    """A cgroup whose use is steady, and which is scraped from `age` seconds before the end until `left` before it."""

    labels: dict[str, str]
    cores: float
    mib: float | None
    age: int = DAY
    left: int = 0
    interval: int = 60
    # The scrapes, by their number, that have another memory figure, and that have a counter that starts again.
    odd_mib: dict[int, float] = field(default_factory=dict)
    reset: int | None = None

    def lines(self, is_cpu: bool) -> Iterator[str]:
        labels = ",".join(f'{label}="{value}"' for label, value in self.labels.items())
        for number, when in enumerate(range(END - self.age + 7, END - self.left, self.interval)):
            if is_cpu:
                scrapes = number + 1 - self.reset if self.reset and number >= self.reset else number + 1000
                yield f"container_cpu_usage_seconds_total{{{labels}}} {scrapes * self.interval * self.cores} {when}\n"
            elif self.mib is not None:
                yield f"container_memory_working_set_bytes{{{labels}}} {self.odd_mib.get(number, self.mib) * MIB} {when}\n"


def container(workload: str, suffix: str = "x2x4z", name: str = "app", **more: str) -> dict[str, str]:
    namespace, own_name = workload.split("/")
    pod = f"{own_name}-7d9f8b6c5d-{suffix}"
    return {"job": "kubelet", "namespace": namespace, "pod": pod, "container": name, "id": f"/{pod}/{name}", **more}


def kubernetes_cgroups() -> Iterator[Cgroup]:
    # A rollout has replaced the first pod. Two jobs scrape the kubelet.
    for suffix, age, left in [("bbbbb", DAY, 12 * HOUR), ("ccccc", 12 * HOUR, 0), ("ddddd", DAY, 0)]:
        for name, cores, mib in [("app", 0.5, 400), ("sidecar", 0.1, 50), ("POD", 0.01, 1), ("", 0.61, 451)]:
            for job in ["kubelet", "cadvisor"]:
                yield Cgroup(container("shop/web", suffix, name, job=job), cores, mib, age, left)
    yield Cgroup(container("shop/spiky"), 0.25, 100, 6 * HOUR, interval=15, odd_mib={305: 900, 700: math.nan}, reset=510)
    yield Cgroup(container("shop/restarted", id="/old"), 1, 200, DAY, 12 * HOUR - 600)
    yield Cgroup(container("shop/restarted", id="/new"), 1, 200, 12 * HOUR)
    yield Cgroup(container("lab/each-5m"), 1.5, 300, 16 * DAY, interval=300)
    yield Cgroup(container("lab/each-10m"), 2, 500, 16 * DAY, interval=600)
    yield Cgroup(container("lab/gap"), 1, 600, 3 * DAY, 2 * DAY)
    yield Cgroup(container("lab/gap"), 1, 600, DAY, reset=1)
    for hours, letter in enumerate("bcdfg", 1):
        yield Cgroup(container("lab/brief", letter * 5), 1, 70, hours * HOUR, hours * HOUR - 100, interval=15)
    root = {"id": "/", "instance": "n1:10250"}
    yield Cgroup(root, 0, 9000)
    for cpu in ["cpu00", "cpu01"]:
        yield Cgroup(root | {"cpu": cpu}, 3, None)


# The cores, the peak MiB and the number of samples of each name.
KNOWN = {
    "shop/web": (0.6, 450, 576),
    "shop/spiky": (0.25, 900, 72),
    "shop/restarted": (1, 200, 288),
    "lab/each-5m": (1.5, 300, 4608),
    "lab/each-10m": (2, 500, 2304),
    "lab/gap": (1, 600, 576),
    "lab/brief": (1, 70, 5),
    "n1": (6, 9000, 288),
}


def cluster_objects() -> Iterator[Json]:
    has = {"cpu": "16", "memory": "64Gi", "pods": "110"}
    status = {"allocatable": has, "capacity": has, "conditions": [{"type": "Ready", "status": "True"}]}
    yield {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"}, "status": status}
    for name in ["shop", "lab", "watch"]:
        yield {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
    for namespace, name in (workload.split("/") for workload in KNOWN if "/" in workload):
        labels = {"app": name, "pod-template-hash": "7d9f8b6c5d"}
        spec = {"containers": [{"name": "app", "image": "none", "resources": {"requests": {"cpu": "2", "memory": "1Gi"}}}]}
        template = {"metadata": {"labels": labels}, "spec": spec}
        deployment = {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
        yield {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": namespace, "name": name}, "spec": deployment}
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{name}-7d9f8b6c5d", "uid": name, "controller": True}
        metadata = {"namespace": namespace, "name": f"{name}-7d9f8b6c5d-ddddd", "labels": labels, "ownerReferences": [owner]}
        yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec | {"nodeName": "n1"}}


def backfill(folder: str, cgroups: list[Cgroup]) -> None:
    with open("series.txt", "w") as file:
        for is_cpu in [True, False]:
            for cgroup in cgroups:
                file.writelines(cgroup.lines(is_cpu))
        file.write("# EOF\n")
    output(f"promtool tsdb create-blocks-from --max-block-duration=2000h openmetrics series.txt {folder}")


@contextmanager
def prometheus(folder: str, options: str = "") -> Iterator[None]:
    Path("prometheus.yml").write_text("scrape_configs: []\n")
    Path("prometheus.log").write_text("")
    with server(
        f"prometheus --config.file=prometheus.yml --web.listen-address=127.0.0.1:{PORT} --storage.tsdb.path={folder}"
        f" --storage.tsdb.retention.time=1y {options}"
    ):
        wait_until("Prometheus", lambda: "Server is ready" in Path("prometheus.log").read_text(), pause=0.1)
        yield


def run(cluster: str, commands: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([ALLOT, "run", *cluster.split(), "--json", "-c", commands], capture_output=True, text=True, check=False)


def expect_use(what: str, cluster: str, command: str, known: dict[str, tuple[float, int, int]], counts: bool = True) -> None:
    done = run(cluster, f"{command}; show usage")
    if done.returncode:
        raise SystemExit(f"{what}: {done.stderr}")
    rows = {row["name"]: row for row in json.loads(done.stdout.splitlines()[-1])["rows"]}
    for name, (cores, mib, samples) in known.items():
        row = rows[name]
        ours = (row["cpu_typical"], row["cpu_peak"], row["memory_peak"] / MIB, row["samples"] if counts else samples)
        # A counter that starts again, and the end of a series, cost one step some accuracy.
        if not all(math.isclose(a, b, rel_tol=0.01) for a, b in zip(ours, (cores, cores, mib, samples), strict=True)):
            raise SystemExit(f"{what}: {name} has {ours}, and should have {cores} cores, {mib} MiB and {samples} samples")
    print(f"ok  {what}")


def expect_error(what: str, cluster: str, command: str, words: str) -> None:
    done = run(cluster, command)
    if done.returncode != 2 or words not in done.stderr:
        raise SystemExit(f"{what}: expected an error with `{words}`, and got {done.returncode}: {done.stderr}")
    print(f"ok  {what}: {done.stderr.strip()}")


def check_tls() -> None:
    output(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt -subj /CN=check"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    )
    Path("web.yml").write_text("tls_server_config: {cert_file: tls.crt, key_file: tls.key}\n")
    command = f"usage https://127.0.0.1:{PORT}"
    with prometheus("pods", "--web.config.file=web.yml"):
        expect_error("an unknown certificate", "cluster.toml", command, "TLS failed")
        with patch.dict(os.environ, SSL_CERT_FILE="tls.crt"):
            expect_use("TLS", "cluster.toml", command, KNOWN)


def check_direct() -> None:
    Path("dump.json").write_text(json.dumps({"kind": "List", "items": list(cluster_objects())}))
    output(f"{ALLOT} import kubernetes dump.json -o cluster.toml")
    with prometheus("pods"):
        expect_use("four weeks", "cluster.toml", f"usage {URL}", KNOWN)
        expect_use("more than 11,000 points", "cluster.toml", f"usage {URL} --last 90d", KNOWN)
        lasting = {name: use for name, use in KNOWN.items() if name != "lab/brief"}
        expect_use("a long step", "cluster.toml", f"usage {URL} --step 55m", lasting, counts=False)
        expect_use("a short step", "cluster.toml", f"usage {URL} --step 1m --last 2d", KNOWN, counts=False)
        expect_error("a period with no series", "cluster.toml", f"usage {URL} --until 2020-01-01", "has no container_cpu")
    with prometheus("pods", "--query.max-samples=2000 --web.route-prefix=/under"):
        expect_use("pages of time, and a prefix", "cluster.toml", f"usage {URL}/under", KNOWN)
        expect_error("no prefix", "cluster.toml", f"usage {URL}", "not the API of Prometheus")
    check_tls()

    many = [Cgroup(container(name, f"{a}{b}bbb"), 1, 10, HOUR, interval=300) for name in ["shop/web", "lab/gap"] for a in "bcdfg" for b in "bcdfghjk"]
    backfill("many", many)
    with prometheus("many", "--query.max-samples=30"):
        expect_use("pages of namespaces and pods", "cluster.toml", f"usage {URL} --last 3h", {"shop/web": (1, 10, 480), "lab/gap": (1, 10, 480)})
    with prometheus("many", "--query.max-samples=1"):
        expect_error("a limit that nothing fits", "cluster.toml", f"usage {URL}", "too many samples")

    own = Cgroup(container("shop/web"), 1, 100)
    backfill("two", [own, replace(own, labels=own.labels | {"cluster": "eu"}, cores=2)])
    with prometheus("two"):
        expect_error("two clusters", "cluster.toml", f"usage {URL}", "--select cluster=eu")
        expect_use("the cluster with a label", "cluster.toml", f"usage {URL} --select cluster=eu", {"shop/web": (2, 100, 288)})
        expect_use("the cluster without one", "cluster.toml", f"usage {URL} --select cluster=", {"shop/web": (1, 100, 288)})

    backfill("docker", [Cgroup({"name": "db", "id": "/docker/1", "instance": f"{host}:8080"}, 1, 100) for host in "ab"])
    output(f"{ALLOT} run empty - --save plain.toml", "node add a --cores 8 --memory 64G; create db --index 1G\n")
    with prometheus("docker"):
        expect_use("cAdvisor outside Kubernetes", "plain.toml", f"usage {URL}", {"db": (1, 100, 576)})


def create(*objects: Json) -> None:
    output("kubectl create -f -", json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))


def create_service() -> None:
    metadata = {"namespace": "watch", "name": "prom"}
    create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [{"name": "c", "image": "none"}]}})
    status = json.dumps({"status": {"podIP": POD_ADDRESS, "podIPs": [{"ip": POD_ADDRESS}]}}, separators=(",", ":"))
    output(f"kubectl patch pod prom -n watch --subresource=status -p {status}")
    ports = [{"name": "web", "port": PORT}]
    target = {"kind": "Pod", **metadata}
    create(
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": ports}},
        {"apiVersion": "v1", "kind": "Endpoints", "metadata": metadata, "subsets": [{"addresses": [{"ip": POD_ADDRESS, "targetRef": target}], "ports": ports}]},
        {
            "apiVersion": "discovery.k8s.io/v1",
            "kind": "EndpointSlice",
            "metadata": metadata | {"labels": {"kubernetes.io/service-name": "prom"}},
            "addressType": "IPv4",
            "endpoints": [{"addresses": [POD_ADDRESS], "targetRef": target, "conditions": {"ready": True}}],
            "ports": ports,
        },
    )


def create_metrics() -> None:
    """Serves `metrics.k8s.io` from custom resources, since a metrics server would need kubelets."""
    group = "metrics.k8s.io"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for plural, kind, scope in [("nodes", "NodeMetrics", "Cluster"), ("pods", "PodMetrics", "Namespaced")]:
        metadata = {"name": f"{plural}.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved"}}
        versions = [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}]
        spec = {"group": group, "scope": scope, "names": {"plural": plural, "kind": kind}, "versions": versions}
        create({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec})
    output("kubectl wait --for=condition=Established crd --all")
    common = {"apiVersion": f"{group}/v1beta1", "timestamp": time.strftime("%FT%TZ", time.gmtime()), "window": "15s"}
    containers = [{"name": name, "usage": {"cpu": "125000000n", "memory": "10240Ki"}} for name in ["app", "sidecar"]]
    create(
        common | {"kind": "NodeMetrics", "metadata": {"name": "n1"}, "usage": {"cpu": "3", "memory": "2Gi"}},
        common | {"kind": "PodMetrics", "metadata": {"namespace": "shop", "name": "web-7d9f8b6c5d-ddddd"}, "containers": containers},
    )


def check_through_kubernetes(servers: ExitStack) -> None:
    prepare_api_server(servers)
    with patch.dict(os.environ, HTTP_PROXY=URL):
        run_api_server(servers)
    create(*cluster_objects())
    create_service()
    live = "--from kubernetes"
    with prometheus("pods", "--query.max-samples=10000"):
        expect_use("the service proxy, in pages", live, "usage kubernetes://watch/prom:9090", KNOWN)
        expect_error("no such service", live, "usage kubernetes://watch/other:9090", "not found")
    output(f"{ALLOT} import kubernetes -o imported.toml")
    output("kubectl config unset current-context")
    with prometheus("pods"):
        expect_use("an import's own context", "imported.toml", "usage /api/v1/namespaces/watch/services/prom:web/proxy", KNOWN)
    output("kubectl config use-context check")
    create_metrics()
    expect_use("metrics.k8s.io", live, "show nodes", {"shop/web": (0.25, 20, 1), "n1": (3, 2048, 1)})


def check(servers: ExitStack) -> None:
    for name in [name for name in os.environ if "PROMETHEUS_" in name]:
        del os.environ[name]
    backfill("pods", list(kubernetes_cgroups()))
    check_direct()
    check_through_kubernetes(servers)
