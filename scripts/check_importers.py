#!/usr/bin/env python3
"""Checks `--from kubernetes` and `--from slurm` against real schedulers, using the release build.

Run it as root. The servers get a network namespace of their own, which has only loopback.

    kubernetes   needs etcd, kube-apiserver, kube-scheduler and kubectl on the PATH, and openssl
                 (conda-forge: etcd, kubernetes-server, kubernetes-client)
    slurm        needs Debian's slurmctld, slurmd, slurm-client and munge

With an argument, checks only that one.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from typing import Any

from terminal import ALLOT

Json = dict[str, Any]
MIB = 2**20


def output(command: str, given: str | None = None) -> str:
    return subprocess.run(command.split(), input=given, capture_output=True, text=True, check=True).stdout


def allot(system: str, command: str) -> Json:
    done = subprocess.run([ALLOT, "run", "--from", system, "--json", "-c", command], capture_output=True, text=True)
    if done.returncode > 1:
        raise RuntimeError(done.stderr)
    answer: Json = json.loads(done.stdout)
    return answer


@contextmanager
def server(command: str) -> Iterator[None]:
    with open(f"{command.split()[0]}.log", "a") as log:
        process = subprocess.Popen(command.split(), stdout=log, stderr=log)
    try:
        yield
    finally:
        process.terminate()
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            process.kill()


def wait_until(what: str, holds: Callable[[], bool]) -> None:
    for _ in range(240):
        try:
            if holds():
                return
        except subprocess.CalledProcessError:
            pass
        time.sleep(0.5)
    logs = "\n".join(f"{log}:\n{log.read_text()[-1500:]}" for log in Path().glob("*.log"))
    raise TimeoutError(f"{logs}\nwaited in vain for {what}")


def expect(what: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        raise SystemExit(f"{what}: allot has {ours}, the scheduler {theirs}")
    print(f"ok  {what}: {ours}")


def asks(name: str, cpu: str, memory: str, **more: str) -> Json:
    return {"name": name, "image": "none", "resources": {"requests": {"cpu": cpu, "memory": memory}}, **more}


def create(kind: str, name: str, **parts: Json) -> None:
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name}}
    output("kubectl create -f -", json.dumps({"apiVersion": "v1", "kind": kind, "metadata": metadata, **parts}))


def pods() -> list[Json]:
    found: list[Json] = json.loads(output("kubectl get pods -o json"))["items"]
    return found


def schedule(specs: dict[str, Json]) -> int:
    """Creates pods, and says how many of them the scheduler placed."""
    for name, spec in specs.items():
        create("Pod", name, spec=spec)
    wait_until("the scheduler", lambda: all(pod["status"].get("conditions") for pod in pods()))
    return sum("nodeName" in pod["spec"] for pod in pods() if pod["metadata"]["name"] in specs)


def start_kubernetes(servers: ExitStack) -> None:
    output("openssl genrsa -out key.pem 2048")
    Path("tokens.csv").write_text("check,admin,admin,system:masters\n")
    os.environ["KUBECONFIG"] = str(Path("kubeconfig").resolve())
    output("kubectl config set-cluster check --server=https://127.0.0.1:6443 --insecure-skip-tls-verify")
    output("kubectl config set-credentials admin --token=check")
    output("kubectl config set-context check --cluster=check --user=admin")
    output("kubectl config use-context check")
    servers.enter_context(server("etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379"))
    servers.enter_context(server(
        "kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address=127.0.0.1"
        " --endpoint-reconciler-type=none --cert-dir=certs --token-auth-file=tokens.csv --service-account-issuer=check"
        " --service-account-key-file=key.pem --service-account-signing-key-file=key.pem"
        " --disable-admission-plugins=ServiceAccount,TaintNodesByCondition"
    ))
    wait_until("the API server", lambda: "default" in output("kubectl get namespaces"))
    servers.enter_context(server("kube-scheduler --kubeconfig=kubeconfig --leader-elect=false --secure-port=0"))


def kubernetes(servers: ExitStack) -> None:
    start_kubernetes(servers)
    specs: dict[str, Json] = {"a": {}, "b": {}, "shut": {"unschedulable": True}, "tainted": {"taints": [{"key": "k", "effect": "NoSchedule"}]}}
    for name, spec in specs.items():
        has = {"cpu": "3920m", "memory": "7906356Ki", "pods": "14"}
        create("Node", name, spec=spec, status={"allocatable": has, "capacity": has, "conditions": [{"type": "Ready", "status": "True"}]})
    sidecar = asks("side", "200m", "64Mi", restartPolicy="Always")
    placed = schedule({
        "init": {"containers": [asks("c", "100m", "512Mi")], "initContainers": [asks("i", "250m", "64Mi")]},
        "sidecar": {"containers": [asks("c", "500m", "129e6")], "initContainers": [sidecar, asks("i", "600m", "1Gi")]},
        "pod-level": {"containers": [asks("c", "100m", "100Mi")], "resources": {"requests": {"cpu": "1", "memory": "1Gi"}}},
        "tolerant": {"containers": [asks("c", "1", "500M")], "nodeSelector": {"kubernetes.io/hostname": "tainted"}, "tolerations": [{"operator": "Exists"}]},
        "too-big": {"containers": [asks("c", "24", "1Gi")]},
    })
    expect("pods running", sum(row["running"] for row in allot("kubernetes", "show jobs")["rows"]), placed)
    # What is left on each node, to the last thousandth and byte: a pod of just that fits, and none a little larger.
    for row in allot("kubernetes", "show nodes")["rows"]:
        cpu, memory = round(1000 * (row["threads_capacity"] - row["threads_used"])), row["memory_capacity"] - row["memory_used"]
        here = {"nodeSelector": {"kubernetes.io/hostname": row["name"]}, "tolerations": [{"operator": "Exists"}]}
        sizes = {"cpu": (cpu + 1, 1), "memory": (1, memory + 1), "exact": (cpu, memory)}
        fits = [schedule({f"probe-{name}": {"containers": [asks("c", f"{c}m", str(m))], **here}}) for name, (c, m) in sizes.items()]
        expect(f"{row['name']} has {cpu}m and {memory} bytes free", [0, 0, 1], fits)
        output("kubectl delete pod probe-cpu probe-memory probe-exact --force")
    count = allot("kubernetes", "fit --cores 0.7 --memory 1G --slots 1")["count"]
    expect("more pods that fit", count, schedule({f"more-{n}": {"containers": [asks("c", "700m", "1Gi")]} for n in range(count + 3)}))


def start_slurm(servers: ExitStack) -> None:
    here = Path.cwd()
    Path("munge.key").write_bytes(os.urandom(128))
    Path("munge.key").chmod(0o600)
    Path("slurm.conf").write_text(f"""
        ClusterName=check
        SlurmctldHost=localhost(127.0.0.1)
        AuthInfo=socket={here}/munge
        StateSaveLocation={here}
        SlurmdSpoolDir={here}/spool-%n
        SlurmctldPidFile={here}/ctld.pid
        SlurmdPidFile={here}/%n.pid
        SlurmdParameters=config_overrides
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        MpiDefault=none
        SelectType=select/cons_tres
        SelectTypeParameters=CR_Core_Memory
        DefMemPerCPU=500
        NodeName=n[1-4] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[17001-17004] CPUs=8 RealMemory=16000
        PartitionName=batch Nodes=n[1-4] Default=YES
        PartitionName=short Nodes=n[3-4]
    """)
    os.environ["SLURM_CONF"] = str(here / "slurm.conf")
    servers.enter_context(server(f"munged -Ff --key-file={here}/munge.key --socket={here}/munge --pid-file={here}/munge.pid --seed-file={here}/seed"))
    wait_until("munge", Path("munge").exists)
    servers.enter_context(server("slurmctld -Dc"))
    for node in range(1, 5):
        servers.enter_context(server(f"slurmd -D -N n{node}"))
    wait_until("the nodes", lambda: output("sinfo -h -p batch -o %T:%D").split() == ["idle:4"])


def slurm(servers: ExitStack) -> None:
    def submit(options: str) -> None:
        output(f"sbatch -o /dev/null {options}", "#!/bin/sh\nsleep 300\n")

    def jobs(state: str) -> int:
        return len(output(f"squeue -h -t {state} -o %i").split())

    def cancel_all() -> None:
        output("scancel --user=root")
        wait_until("the jobs to end", lambda: not output("squeue -h"))

    start_slurm(servers)
    servers.callback(cancel_all)
    for options in ["-N3 -n7 --mem=2G", "-c3 --mem-per-cpu=1500M", "-p short -c2", "--hold --array=1-9%2"]:
        submit(options)
    wait_until("three jobs", lambda: jobs("running") == 3)
    subprocess.run(["scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=bad fan State=x"], check=True)
    rows = {row["name"]: row for row in allot("slurm", "show nodes")["rows"]}
    for line in output("sinfo -h -N -p batch -O NodeList,CPUsState,AllocMem").splitlines():
        name, cpus, mib = line.split()
        expect(f"CPUs and bytes in use on {name}", (rows[name]["threads_used"], rows[name]["memory_used"]), (int(cpus.split("/")[0]), int(mib) * MIB))
    expect("the drained node", (rows["n2"]["state"], rows["n2"]["note"].split(" [")[0]), ("cordoned", "bad fan State=x"))
    count = allot("slurm", "fit --cores 2 --memory 3G")["count"]
    for _ in range(count + 2):
        submit("-c2 --mem=3G")
    wait_until("the scheduler", lambda: "None" not in output("squeue -h -t pending -o %r"))
    expect("more jobs that fit", count, jobs("running") - 3)


def isolate() -> None:
    """Starts this script again in a network namespace of its own."""
    if "ALLOT_CHECK_ISOLATED" not in os.environ:
        os.execvpe("unshare", ["unshare", "--net", "--uts", sys.executable, *sys.argv], os.environ | {"ALLOT_CHECK_ISOLATED": "1"})
    # With 127.0.0.1 alone, the C library takes IPv4 to be absent.
    for command in ["ip link set lo up", "ip address add 127.0.0.2/8 dev lo", "hostname localhost"]:
        output(command)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]


def main() -> None:
    isolate()
    for check in (kubernetes, slurm):
        if len(sys.argv) == 1 or check.__name__ in sys.argv:
            with tempfile.TemporaryDirectory() as folder, chdir(folder), ExitStack() as servers:
                check(servers)


if __name__ == "__main__":
    main()
