"""A client for the API server on loopback. It keeps one connection, where kubectl would cost a process a call."""

import json
import ssl
from collections.abc import Iterator
from http.client import HTTPSConnection
from typing import Any

Json = dict[str, Any]

PORT = 6443
TOKEN = "check"

# Each kind's API version and plural.
KINDS = {
    "Namespace": ("v1", "namespaces"),
    "Node": ("v1", "nodes"),
    "Pod": ("v1", "pods"),
    "Deployment": ("apps/v1", "deployments"),
    "ReplicaSet": ("apps/v1", "replicasets"),
    "ReplicationController": ("v1", "replicationcontrollers"),
    "StatefulSet": ("apps/v1", "statefulsets"),
    "DaemonSet": ("apps/v1", "daemonsets"),
    "ControllerRevision": ("apps/v1", "controllerrevisions"),
    "Job": ("batch/v1", "jobs"),
    "HorizontalPodAutoscaler": ("autoscaling/v2", "horizontalpodautoscalers"),
    "ConfigMap": ("v1", "configmaps"),
    "PersistentVolume": ("v1", "persistentvolumes"),
    "PersistentVolumeClaim": ("v1", "persistentvolumeclaims"),
    "StorageClass": ("storage.k8s.io/v1", "storageclasses"),
    "PodDisruptionBudget": ("policy/v1", "poddisruptionbudgets"),
    "PriorityClass": ("scheduling.k8s.io/v1", "priorityclasses"),
    "RuntimeClass": ("node.k8s.io/v1", "runtimeclasses"),
    "ResourceQuota": ("v1", "resourcequotas"),
    "LimitRange": ("v1", "limitranges"),
}


class Refused(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def new(kind: str, name: str, namespace: str | None = None, labels: Json | None = None, **parts: Any) -> Json:
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    stated = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": KINDS[kind][0], "kind": kind, "metadata": stated, **parts}


def full_name(item: Json) -> str:
    return f"{item['metadata']['namespace']}/{item['metadata']['name']}"


def collection(kind: str, namespace: str | None = None) -> str:
    version, plural = KINDS[kind]
    root = "/api/v1" if version == "v1" else f"/apis/{version}"
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


def path(item: Json) -> str:
    return f"{collection(item['kind'], item['metadata'].get('namespace'))}/{item['metadata']['name']}"


def connect(port: int) -> HTTPSConnection:
    # The servers sign their own certificate, and nothing else is in their network namespace.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return HTTPSConnection("127.0.0.1", port, context=context)


def watch(kind: str) -> Iterator[Json]:
    """Every object of a kind, and then each again whenever it changes."""
    while True:  # The server ends a watch after half an hour or so.
        connection = connect(PORT)
        connection.request("GET", f"{collection(kind)}?watch=true", headers={"Authorization": f"Bearer {TOKEN}"})
        for line in connection.getresponse():
            event = json.loads(line)
            if event["type"] in ("ADDED", "MODIFIED"):
                yield event["object"]


class Api:
    """For one thread."""

    def __init__(self) -> None:
        self.connection = connect(PORT)

    def call(self, method: str, where: str, body: Json | None = None) -> Json:
        form = "application/strategic-merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": form}
        self.connection.request(method, where, None if body is None else json.dumps(body).encode(), headers)
        response = self.connection.getresponse()
        answer: Json = json.load(response)
        if response.status >= 400:
            raise Refused(response.status, answer["message"])
        return answer

    def get(self, item: Json) -> Json:
        return self.call("GET", path(item))

    def items(self, kind: str) -> list[Json]:
        """Of all namespaces, as `kubectl get -A -o json` prints them."""
        found = self.call("GET", collection(kind))["items"]
        for item in found:
            item["metadata"].pop("managedFields", None)
        return [{"apiVersion": KINDS[kind][0], "kind": kind, **item} for item in found]

    def create(self, item: Json, dry_run: bool = False) -> Json:
        options = "?fieldValidation=Strict" + ("&dryRun=All" if dry_run else "")
        return self.call("POST", collection(item["kind"], item["metadata"].get("namespace")) + options, item)

    def patch(self, item: Json, change: Json, part: str = "") -> Json:
        return self.call("PATCH", path(item) + part, change)

    def delete(self, item: Json, **options: Any) -> None:
        # A StatefulSet's next pod has the same name.
        self.call("DELETE", path(item), {"preconditions": {"uid": item["metadata"]["uid"]}, **options})
