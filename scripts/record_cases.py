"""Builds random clusters on one control plane, one after another, and writes down what a change did to each.

A case is a folder: `cluster.json` is the dump from before the change, `new.yaml` the manifest if there is one, and
`truth.json` the question and what really happened.
"""

import json
import os
import re
import shutil
import time
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from changes import Change, app, cordon
from control_plane import Scheduler, start_api_server, start_controllers
from kube_api import Api, Json, Refused, collection, path
from random_clusters import Case, random_case
from servers import wait_until
from settling import is_ready, rest, settle
from stand_ins import readiness, report, start_stand_ins

# Owners come before what they own, so that what is deleted in this order stays deleted.
NAMESPACED = ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "PodDisruptionBudget", "ResourceQuota",
              "LimitRange", "Pod", "PersistentVolumeClaim"]
DUMPED = ["Namespace", "Node", "PriorityClass", "StorageClass", "PersistentVolume", *NAMESPACED]


def yaml_lines(value: Any) -> list[str]:
    """Block style, as people write manifests."""
    lines = []
    if value and isinstance(value, dict):
        for key, inner in value.items():
            nested = yaml_lines(inner)
            is_block = inner and isinstance(inner, dict | list)
            lines += [f"{key}:", *(f"  {line}" for line in nested)] if is_block else [f"{key}: {nested[0]}"]
    elif value and isinstance(value, list):
        for first, *others in map(yaml_lines, value):
            lines += [f"- {first}", *(f"  {line}" for line in others)]
    else:
        is_plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w./-]{3,}|\d+(m|Mi|Gi)", value)
        lines.append(value if is_plain else json.dumps(value))
    return lines


def build(api: Api, scheduler: Scheduler, case: Case) -> None:
    for item in case.fixtures:
        api.create(item)
    # Admission and the scheduler learn of these through watches of their own.
    rest(api, scheduler)
    for item in case.workloads:
        try:
            api.create(item)
        except Refused:
            # A limit range may refuse a pod, and the cluster is then without it.
            if item["kind"] != "Pod":
                raise
    pods = rest(api, scheduler)["Pod"]
    for item in case.policies:
        api.create(item)
    for node in case.cordoned:
        cordon(api, node)
    for workload in case.ailing:
        for pod in [pod for pod in pods if app(pod) == app(workload) and is_ready(pod)][-1:]:
            report(api, pod, readiness(False))
    settle(api, scheduler)


def wipe(api: Api, case: Case) -> None:
    """Does the namespace controller's work, without its delays."""
    namespaces = [item for item in case.fixtures if item["kind"] == "Namespace"]
    at_once = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}

    def clear(kind: str) -> bool:
        occupied = {item["metadata"].get("namespace") for item in api.items(kind)}
        for namespace in occupied - {"kube-system"}:
            with suppress(Refused):  # What is left is found on the next pass.
                api.call("DELETE", collection(kind, namespace), at_once)
        return occupied <= {"kube-system"}

    for namespace in namespaces:
        api.call("DELETE", path(namespace))
    kinds = [*NAMESPACED, "ControllerRevision", "ConfigMap", "PersistentVolume"]
    wait_until("an empty cluster", lambda: sum(map(clear, kinds)) == len(kinds), pause=0.1)
    for item in case.fixtures:
        if item["kind"] in ("Node", "StorageClass", "PriorityClass", "RuntimeClass"):
            api.call("DELETE", path(item))
    for namespace in namespaces:
        api.call("PUT", f"{path(namespace)}/finalize", api.get(namespace) | {"spec": {"finalizers": []}})


def record_case(api: Api, scheduler: Scheduler, seed: int, folder: Path) -> Json:
    case = random_case(seed)
    build(api, scheduler, case)
    folder.mkdir(parents=True)
    dump = {"apiVersion": "v1", "kind": "List", "items": [item for kind in DUMPED for item in api.items(kind)]}
    (folder / "cluster.json").write_text(json.dumps(dump, indent=1) + "\n")
    if case.manifest:
        documents = ["\n".join(yaml_lines(document)) + "\n" for document in case.manifest]
        (folder / case.question["manifest"]).write_text("---\n".join(documents))
    outcome = Change(api, scheduler).make(case.question, folder, case.manifest)
    real = {"all_placed": outcome.pending == 0, **asdict(outcome)}
    after = {pod["metadata"]["name"]: pod["spec"].get("nodeName") for pod in api.items("Pod")}
    truth = {"seed": seed, "why": outcome.message, "question": case.question, "real": real, "nodes_after": after}
    (folder / "truth.json").write_text(json.dumps(truth, indent=1) + "\n")
    wipe(api, case)
    return truth


def record_patiently(api: Api, scheduler: Scheduler, seed: int, folder: Path) -> Json:
    """Now and then the control plane does not come to rest. The same case is then made once more."""
    try:
        return record_case(api, scheduler, seed, folder)
    except TimeoutError as error:
        print(f"{seed:04} again, since it {error}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        wipe(api, random_case(seed))
        return record_case(api, scheduler, seed, folder)


def record(servers: ExitStack, seeds: range, cases: Path) -> None:
    os.environ["GOGC"] = "400"  # The servers then spend memory to save CPU.
    api = start_api_server(servers)
    start_controllers(servers)
    scheduler = Scheduler(servers)
    start_stand_ins()
    for seed in seeds:
        started = time.monotonic()
        truth = record_patiently(api, scheduler, seed, cases / f"{seed:04}")
        kind, answer = truth["question"]["kind"], "yes" if truth["real"]["all_placed"] else "no"
        print(f"{seed:04} {time.monotonic() - started:4.1f} s  {kind:5} {answer:3} {truth['why'][:150]}", flush=True)
