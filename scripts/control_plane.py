"""Starts the servers of a Kubernetes control plane on loopback, with their files in the current folder."""

import json
import os
import re
from contextlib import ExitStack, closing
from pathlib import Path

from kube_api import PORT, TOKEN, Api, connect
from servers import output, server, wait_until

ETCD = "http://127.0.0.1:2379"
SCHEDULER_PORT = 10259
CONTROLLERS = "deployment,replicaset,replicationcontroller,statefulset,daemonset,job,disruption,resourcequota,persistentvolume-binder"


def start_api_server(servers: ExitStack) -> Api:
    prepare_api_server(servers)
    return run_api_server(servers)


def prepare_api_server(servers: ExitStack) -> None:
    """Writes the credentials and starts etcd, which both outlast a restart of the API server."""
    output("openssl genrsa -out key.pem 2048")
    Path("tokens.csv").write_text(f"{TOKEN},admin,admin,system:masters\n")
    os.environ["KUBECONFIG"] = str(Path("kubeconfig").resolve())
    os.environ["KUBECACHEDIR"] = str(Path("cache").resolve())
    output(f"kubectl config set-cluster check --server=https://127.0.0.1:{PORT} --insecure-skip-tls-verify")
    output(f"kubectl config set-credentials admin --token={TOKEN}")
    output("kubectl config set-context check --cluster=check --user=admin")
    output("kubectl config use-context check")
    servers.enter_context(server(f"etcd --listen-client-urls {ETCD} --advertise-client-urls {ETCD} --unsafe-no-fsync"))


def run_api_server(servers: ExitStack) -> Api:
    servers.enter_context(server(
        f"kube-apiserver --etcd-servers={ETCD} --bind-address=127.0.0.1 --advertise-address=127.0.0.1"
        f" --secure-port={PORT} --endpoint-reconciler-type=none --cert-dir=certs --token-auth-file=tokens.csv"
        " --service-account-issuer=check --service-account-key-file=key.pem --service-account-signing-key-file=key.pem"
        # Each of these plugins waits on a controller that is not run.
        " --disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection"
        " --event-ttl=1m --enable-priority-and-fairness=false"
    ))
    wait_until("the API server", lambda: "default" in output("kubectl get namespaces"))
    return Api()


def start_controllers(servers: ExitStack) -> None:
    servers.enter_context(server(
        f"kube-controller-manager --kubeconfig=kubeconfig --controllers={CONTROLLERS} --leader-elect=false"
        " --secure-port=0 --kube-api-qps=1000 --kube-api-burst=1000 --pvclaimbinder-sync-period=1s"
    ))


class Scheduler:
    """kube-scheduler with its default profile."""

    def __init__(self, servers: ExitStack) -> None:
        Path("scheduler.json").write_text(json.dumps({
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": "kubeconfig", "qps": 1000, "burst": 1000},
            "leaderElection": {"leaderElect": False},
            "podMaxBackoffSeconds": 1,
        }))
        self.running = servers.enter_context(ExitStack())
        self.restart()

    def restart(self) -> None:
        """Makes it try every waiting pod again. Left alone, it may take five minutes to notice that one now fits."""
        self.running.close()
        self.running.enter_context(server(
            f"kube-scheduler --config=scheduler.json --bind-address=127.0.0.1 --secure-port={SCHEDULER_PORT}"
            " --tls-cert-file=certs/apiserver.crt --tls-private-key-file=certs/apiserver.key"
            " --authorization-always-allow-paths=/metrics",
            patience=0,
        ))
        wait_until("the scheduler", lambda: bool(self.metrics()), pause=0.05)

    def metrics(self) -> str:
        with closing(connect(SCHEDULER_PORT)) as connection:
            connection.request("GET", "/metrics")
            return connection.getresponse().read().decode()

    def given_up(self) -> int:
        """How many pods it has tried and set aside until something changes."""
        found = re.search(r'^scheduler_pending_pods\{queue="unschedulable"\} (\d+)', self.metrics(), re.MULTILINE)
        return int(found[1]) if found else 0
