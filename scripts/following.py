"""Changes a real cluster at random under a console that follows it, and compares the console's model with a fresh import."""

import difflib
import json
import os
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from itertools import count
from pathlib import Path
from random import Random
from urllib.request import urlopen

from control_plane import ETCD, Scheduler, prepare_api_server, run_api_server, start_controllers
from kube_api import PORT, TOKEN, Json, Refused, connect, new
from random_clusters import local_volume
from servers import output, wait_until
from stand_ins import ZONE, start_stand_ins
from terminal import ALLOT, Terminal

CHANGES = 25
NAMESPACES = ["shop", "shop-eu"]
# The cluster has this many seconds to come to rest, and the console to catch up with it.
PATIENCE = 60


class Cluster:
    """A control plane whose API server can be restarted, with random changes to make on it."""

    def __init__(self, servers: ExitStack, seed: int) -> None:
        self.random, self.numbers = Random(seed), count(1)
        self.made: Counter[str] = Counter()
        prepare_api_server(servers)
        self.running = servers.enter_context(ExitStack())
        self.start("first")
        for name in NAMESPACES:
            self.api.create(new("Namespace", name))
        self.api.create(new("StorageClass", "local", provisioner="kubernetes.io/no-provisioner"))
        for _ in range(4):
            self.add_node()
            self.add_workload()

    def start(self, console_token: str) -> None:
        Path("tokens.csv").write_text(f"{TOKEN},admin,admin,system:masters\n{console_token},console,console\n")
        self.api = run_api_server(self.running)
        start_controllers(self.running)
        Scheduler(self.running)
        start_stand_ins()

    def stop(self) -> None:
        self.running.close()

    def name(self, stem: str) -> str:
        return f"{stem}{next(self.numbers)}"

    def any_of(self, *kinds: str) -> Json:
        """Raises IndexError if there is none."""
        return self.random.choice([item for kind in kinds for item in self.api.items(kind)])

    def resources(self) -> Json:
        return {"requests": {"cpu": f"{self.random.randint(1, 12)}00m", "memory": f"{self.random.randint(1, 20)}00Mi"}}

    def add_node(self) -> None:
        name = self.name("n")
        has = {"cpu": self.random.choice(["4", "8"]), "memory": "16Gi", "pods": "30"}
        labels = {"kubernetes.io/hostname": name, ZONE: self.random.choice("abc")}
        status = {"allocatable": has, "capacity": has, "conditions": [{"type": "Ready", "status": "True"}]}
        self.api.create(new("Node", name, labels=labels, status=status))

    def remove_node(self) -> None:
        if len(self.api.items("Node")) > 2:
            self.api.delete(self.any_of("Node"))

    def cordon(self) -> None:
        node = self.any_of("Node")
        self.api.patch(node, {"spec": {"unschedulable": not node["spec"].get("unschedulable")}})

    def taint(self) -> None:
        node = self.any_of("Node")
        taints = [] if node["spec"].get("taints") else [{"key": "dedicated", "effect": "NoSchedule"}]
        self.api.patch(node, {"spec": {"taints": taints}})

    def add_workload(self) -> None:
        kind, name = self.random.choice(["Deployment", "Deployment", "StatefulSet", "DaemonSet"]), self.name("app")
        pod = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "c", "image": "none", "resources": self.resources()}]}}
        spec: Json = {"selector": {"matchLabels": {"app": name}}, "template": pod}
        if kind != "DaemonSet":
            spec["replicas"] = self.random.randint(1, 4)
        self.api.create(new(kind, name, self.random.choice(NAMESPACES), spec=spec))

    def scale(self) -> None:
        self.api.patch(self.any_of("Deployment", "StatefulSet"), {"spec": {"replicas": self.random.randint(0, 8)}})

    def roll_out(self) -> None:
        pod = {"spec": {"containers": [{"name": "c", "resources": self.resources()}]}}
        self.api.patch(self.any_of("Deployment", "StatefulSet", "DaemonSet"), {"spec": {"template": pod}})

    def delete_pod(self) -> None:
        self.api.delete(self.any_of("Pod"))

    def delete_object(self) -> None:
        kinds = ["Deployment", "StatefulSet", "DaemonSet", "ResourceQuota", "PodDisruptionBudget", "PersistentVolume", "PersistentVolumeClaim"]
        self.api.delete(self.any_of(*kinds))

    def add_quota(self) -> None:
        hard = {"requests.cpu": str(self.random.randint(20, 60)), "pods": "80"}
        self.api.create(new("ResourceQuota", self.name("quota"), self.random.choice(NAMESPACES), spec={"hard": hard}))

    def add_budget(self) -> None:
        workload = self.any_of("Deployment", "StatefulSet")
        spec = {"selector": workload["spec"]["selector"], "maxUnavailable": self.random.randint(0, 2)}
        self.api.create(new("PodDisruptionBudget", self.name("budget"), workload["metadata"]["namespace"], spec=spec))

    def add_volume(self) -> None:
        self.api.create(local_volume(self.name("disk"), self.any_of("Node")["metadata"]["name"], "100Gi"))

    def add_claim(self) -> None:
        spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": "local", "resources": {"requests": {"storage": "10Gi"}}}
        self.api.create(new("PersistentVolumeClaim", self.name("claim"), self.random.choice(NAMESPACES), spec=spec))

    def change(self, times: int) -> None:
        changes: list[Callable[[], None]] = [
            self.add_node, self.remove_node, self.cordon, self.taint, self.add_workload, self.scale, self.scale, self.roll_out,
            self.delete_pod, self.delete_object, self.add_quota, self.add_budget, self.add_volume, self.add_claim,
        ]
        # One change is sure to show, whatever the others undo.
        for change in [*self.random.choices(changes, k=times - 1), self.add_node]:
            try:
                change()
                self.made[change.__name__] += 1
            except IndexError:
                continue
            except Refused as refusal:
                # A controller has deleted or replaced the object meanwhile.
                if refusal.code not in (404, 409):
                    raise
            time.sleep(self.random.random() / 5)

    def version(self) -> str:
        return str(self.api.call("GET", "/api/v1/nodes")["metadata"]["resourceVersion"])

    def compact(self) -> None:
        urlopen(f"{ETCD}/v3/kv/compaction", json.dumps({"revision": self.version(), "physical": True}).encode()).close()

    def has_expired(self, version: str) -> bool:
        with closing(connect(PORT)) as connection:
            watch = f"/api/v1/nodes?watch=true&timeoutSeconds=1&resourceVersion={version}"
            connection.request("GET", watch, headers={"Authorization": f"Bearer {TOKEN}"})
            return b'"code":410' in connection.getresponse().read()


def timeless(path: Path) -> list[str]:
    """The lines of a cluster file, without those that depend on when it was written."""
    lines = path.read_text().splitlines()
    return [line for line in lines if line and not line.startswith(("clock =", "taken =", "# Checksum"))]


def descendants(process: int) -> list[int]:
    children = subprocess.run(["pgrep", "-P", str(process)], capture_output=True, text=True, check=False).stdout
    return [each for child in map(int, children.split()) for each in [child, *descendants(child)]]


def command_line(process: int) -> list[str]:
    """This is empty once the process has ended."""
    with suppress(OSError):
        return Path(f"/proc/{process}/cmdline").read_text().split("\0")[:-1]
    return []


class Console:
    """The console and `check --watch`, under a login of their own."""

    def __init__(self, servers: ExitStack) -> None:
        self.config, self.copies = Path("console-kubeconfig").resolve(), count()
        self.config.write_text(Path("kubeconfig").read_text())
        self.log_in("first")
        allot = ["env", f"KUBECONFIG={self.config}", ALLOT]
        self.terminal = servers.enter_context(Terminal([*allot, "--from", "kubernetes"]))
        self.terminal.read_until(b"Overview")
        self.process = self.terminal.process
        with open("watch.json", "w") as events:
            watch = subprocess.Popen([*allot, "check", "--from", "kubernetes", "--watch", "--json"], stdout=events, stderr=subprocess.DEVNULL)
        servers.callback(watch.wait)
        servers.callback(watch.terminate)

    def log_in(self, token: str) -> None:
        output(f"kubectl config set-credentials admin --kubeconfig={self.config} --token={token}")

    def loss(self) -> str:
        """Why `check --watch` has lost the cluster, or nothing while it has it."""
        events = [json.loads(line) for line in Path("watch.json").read_text().split("\n")[:-1]]
        causes = [event["why"] if event["event"] == "lost" else "" for event in events if event["finding"] == "source"]
        return str(causes[-1]) if causes else ""

    def differences(self) -> list[str]:
        """Between the console's model and a fresh import."""
        fresh, copy = Path("fresh.toml"), Path(f"copy-{next(self.copies)}.toml")
        # The import is saved as the console's model is, since `import -o` words some keys differently.
        subprocess.run([ALLOT, "run", "--from", "kubernetes", "-c", f"save {fresh} --force"], capture_output=True, check=True)
        self.terminal.send(f":save {copy}\r")
        wait_until("the console to save", lambda: not self.terminal.read(0.1) and copy.exists(), pause=0)
        return list(difflib.unified_diff(timeless(copy), timeless(fresh), "followed", "imported", lineterm=""))

    def expect_equal(self, when: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while differences := self.differences():
            if time.monotonic() > deadline:
                raise SystemExit("\n".join([f"{when}, the followed model differs from an import:", *differences[:80]]))
            time.sleep(0.5)
        wait_until("`check --watch` to have the cluster", lambda: not self.loss())
        print(f"ok  {when}: the followed model equals an import, in {len(timeless(Path('fresh.toml')))} lines", flush=True)

    def expect_loss(self, when: str) -> None:
        wait_until("`check --watch` to lose the cluster", lambda: bool(self.loss()))
        print(f"ok  {when}: {self.loss().splitlines()[0]}", flush=True)


def check(servers: ExitStack, seed: int, changes: int) -> None:
    cluster = Cluster(servers, seed)
    console = Console(servers)
    cluster.change(changes)
    console.expect_equal("after random changes")

    cluster.stop()
    console.expect_loss("while the API server is down")
    cluster.start("first")
    cluster.change(changes)
    console.expect_equal("after a restart of the API server")

    # A console that is stopped, as by Ctrl-Z, notices no outage and resumes its watches from where they were.
    console.process.send_signal(signal.SIGSTOP)
    missed_from = cluster.version()
    cluster.stop()
    cluster.start("first")
    cluster.change(changes)
    cluster.compact()
    # The server's own cache remembers the events since its start.
    cluster.stop()
    cluster.start("first")
    if not cluster.has_expired(missed_from):
        raise SystemExit(f"the API server can still watch from version {missed_from}")
    console.process.send_signal(signal.SIGCONT)
    console.expect_equal("after its version has expired with 410")

    cluster.stop()
    cluster.start("second")
    cluster.change(changes)
    if not console.differences():
        raise SystemExit("the comparison sees no difference, although the console's token is refused")
    print("ok  while its token is refused: the console keeps an older model, and the comparison shows that", flush=True)
    console.log_in("second")
    console.expect_equal("after its token is mended")

    [proxy] = [process for process in descendants(console.process.pid) if "proxy" in command_line(process)]
    os.kill(proxy, signal.SIGKILL)
    cluster.change(changes)
    console.expect_equal("after its proxy is killed")

    children = descendants(console.process.pid)
    [socket] = [Path(word.split("=")[1]) for child in children for word in command_line(child) if word.startswith("--unix-socket=")]
    console.process.kill()
    wait_until("the console's children to end", lambda: not any(map(command_line, children)) and not socket.parent.exists())
    print(f"ok  after kill -9: its {len(children)} children have ended, and the socket's folder is gone")
    print(f"{cluster.made.total()} changes:", ", ".join(f"{name} {times}" for name, times in sorted(cluster.made.items())))
