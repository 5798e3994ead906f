"""Seeded random jobs, really submitted to Slurm, against what `sbatch` in allot said of the snapshot before each."""

import csv
import json
import os
import random
import shlex
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Collection
from datetime import datetime
from pathlib import Path

from kube_api import Json
from public_sites import PUBLIC_SITES, script_options
from servers import ISOLATED, isolate, output, scratch, wait_until
from slurm_sites import SITES, USERS, start_slurm, submit, use_then_hold_still
from terminal import ALLOT

OUTPUTS = {
    "nodes": "scontrol -d show nodes", "partitions": "scontrol -a show partitions", "jobs": "scontrol -a -d show jobs",
    "config": "scontrol show config", "reservations": "scontrol show reservations", "assoc_mgr": "scontrol show assoc_mgr",
    "licenses": "scontrol show licenses", "qos": "sacctmgr -P show qos", "assoc": "sacctmgr -P show assoc", "sshare": "sshare -a -l -P",
}
MOST_JOBS = 22
# Long enough for two passes of backfill.
SETTLING = 2.5
# What was done to a running job, by its state afterwards. A cancelled job is no longer listed.
FATES = {None: "cancel", "PD": "requeue", "PAUSED": "requeue", "S": "suspend", "GRACE": "grace", "CG": "ending"}


def random_options(draw: random.Random, site: str, user: str) -> list[str]:
    """What is usually refused is drawn seldom, so that most jobs come as far as the queue."""

    def one_of(chance: float, *choices: str) -> str:
        return draw.choice(choices) if draw.random() < chance else ""

    partition = one_of(0.35, "-p big", "-p gpu", "-p gpu") or one_of(0.08, "-p old", "-p batch,big")
    most = 2 if partition else 4
    size = draw.choice([
        f"-c {draw.choice([1, 2, 3, 4, 7, 8, 12, 16])}", f"-c {draw.randint(1, 6)}", f"-n {draw.choice([2, 5, 8, 17, 24])}",
        f"-n {draw.randint(2, 5)} -c {draw.randint(2, 5)}", f"-N {draw.randint(1, most)} --ntasks-per-node={draw.choice([1, 4, 7, 8, 16])}",
        f"-N {draw.randint(1, most)} -n {draw.randint(4, 16)}", f"-N {draw.randint(1, most)} --exclusive", f"-N 1-{most} -n {draw.randint(4, 20)}",
    ])
    gpus = ["--gres=gpu:1", "--gres=gpu:2", "--gres=gpu:a100:2", "--gres=gpu:t4:1", "--gpus-per-node=3", "--gpus-per-task=1 -n 2", "--gpus=1"]
    is_plain, is_in_bio = not partition, user.startswith("bio")
    return " ".join([
        partition, size, one_of(0.9 * ("gpu" in partition), *gpus),
        one_of(0.1, "--mem=40G", "--mem-per-cpu=3G", "--mem-per-cpu=6G", "--mem=0") or one_of(0.7, "--mem=2G", "--mem=4G", "--mem=12G", "--mem=24G", "--mem-per-cpu=1G"),
        one_of(0.06, "-t 1440", "-t 4000") or one_of(0.9, *(f"-t {minutes}" for minutes in [25, 30, 45, 60, 100, 150, 200, 300, 600])),
        one_of(0.15 * is_plain, "-C old", "-C new", "-C old&ib", "-C old|new") or one_of(0.01, "-C none"),
        one_of(0.25 if user in ("astro1", "bio1") else 0.02, "-q short", "-q wide"), one_of(0.3 if user == "astro1" else 0.02, "-A bio"),
        one_of(0.2 if is_plain and is_in_bio else 0.01, "--reservation=lab"),
        one_of(0.2 if site == "cpus" else 0.01, "-L solver:1", "-L solver:2", "-L solver:3"), one_of(0.06, "--threads-per-core=1"),
        one_of(0.08 * is_plain, "-w n1", "-w n4", "-x n[1-2]"), one_of(0.02, "--tmp=10G", "--array=1-3%2"),
        # These may clash with what came before.
        one_of(0.08, "-N 1", "-N 2", "--ntasks-per-node=2", "--mem-per-cpu=1G", "--mem-per-gpu=1G", "--gpus-per-node=1", "-w n[1-2]"),
    ]).split()


def field(job: str, letter: str) -> str:
    return output(f"squeue -a -h -j {job} -o %{letter}").strip()


def is_any_job_ending() -> bool:
    return "CG" in output("squeue -a -h -o %t")


def job_states() -> dict[str, str]:
    """A job in its grace time is in the state `GRACE`, and a requeued job that may not start yet is `PAUSED`."""
    rows = (line.split(maxsplit=3) for line in output("squeue -a -h -r -O JobArrayID:30,StateCompact,PreemptTime,Reason").splitlines())
    return {
        job: "GRACE" if state == "R" and preempted[0].isdigit() else "PAUSED" if reason.startswith("BeginTime") else state
        for job, state, preempted, reason in rows
    }


def really(user: str, options: list[str]) -> Json:
    running = [job for job, state in job_states().items() if state == "R"]
    done = submit(user, options)
    if done.returncode:
        return {"outcome": "rejected", "reason": done.stderr.strip()}
    job = done.stdout.strip()
    deadline = time.monotonic() + 2 * SETTLING
    while "R" not in field(job, "t") and time.monotonic() < deadline:
        time.sleep(0.3)
        if is_any_job_ending():
            deadline = time.monotonic() + 2 * SETTLING
    outcome = "runs" if "R" in field(job, "t") else "waits"
    states = job_states()
    victims = {other: FATES[states.get(other)] for other in running if states.get(other) != "R"}
    return {"outcome": outcome, "reason": field(job, "r"), "start": field(job, "S"), "job": job, "victims": victims}


def cancel(job: str) -> None:
    output(f"scancel {job}")
    wait_until("the job to end", lambda: not is_any_job_ending(), pause=0.2)


def come_to_rest() -> None:
    """Waits until a whole settling time passes in which no job changes its state.

    It cuts grace times and pauses short, since one could otherwise run out between a snapshot and its job.
    """
    while True:
        before = job_states()
        for job, state in before.items():
            if state == "GRACE":
                cancel(job)
            elif state == "PAUSED":
                subprocess.run(["scontrol", "update", f"JobId={job}", "StartTime=now"], capture_output=True, check=False)
        time.sleep(SETTLING)
        if job_states() == before and not {"GRACE", "PAUSED", "CG"} & set(before.values()):
            return


def record(name: str, seeds: range, cases: Path) -> None:
    """About half of the jobs stay, so that each meets another load and another queue."""
    site = (SITES | PUBLIC_SITES)[name]
    with scratch() as servers:
        start_slurm(servers, site, has_accounts=True)
        if name in SITES:
            use_then_hold_still()
        for change in site.changes:
            output(f"scontrol {change}")
        for seed in seeds:
            draw, case = random.Random(seed), cases / f"{name}-{seed}"
            user = draw.choices(list(USERS), weights=[4, 2, 4, 3, 1, 2])[0]
            options = random_options(draw, name, user) if name in SITES else script_options(draw, name)
            (case / "snapshot").mkdir(parents=True)
            for file, command in OUTPUTS.items():
                (case / "snapshot" / f"{file}.txt").write_text(output(command))
            real = really(user, options)
            (case / "case.json").write_text(json.dumps({"user": user, "options": options, **real}))
            if "job" not in real:
                continue
            jobs = output("squeue -a -h -o %F").split()
            if draw.random() < 0.4:
                cancel(real["job"])
            elif draw.random() < len(jobs) / MOST_JOBS:
                cancel(draw.choice(jobs))
            come_to_rest()


def record_sites(names: Collection[str], seeds: range, cases: Path) -> None:
    """The sites share the seeds, and run side by side, each in namespaces of its own."""
    fresh = {key: value for key, value in os.environ.items() if key != ISOLATED}
    runs = [
        subprocess.Popen([sys.executable, __file__, name, str(seeds.start + nth), str(seeds.stop), str(len(names)), cases], env=fresh)
        for nth, name in enumerate(names)
    ]
    statuses = [run.wait() for run in runs]
    if any(statuses):
        raise SystemExit("a site could not be recorded")


def ask(snapshot: Path, *commands: str) -> list[Json]:
    cluster = subprocess.run([ALLOT, "import", "slurm", snapshot], capture_output=True, text=True, check=True).stdout
    (snapshot.parent / "cluster.toml").write_text(cluster)
    done = subprocess.run([ALLOT, "run", snapshot.parent / "cluster.toml", "-", "--json"], input="\n".join(commands), capture_output=True, text=True, check=False)
    return [json.loads(line) for line in done.stdout.splitlines()]


def shares_differ(snapshot: Path, rows: list[Json]) -> bool:
    ours = {tuple(["root", *row["name"].split("/")][-2:]): row["fair_share"] for row in rows}
    theirs = csv.DictReader((snapshot / "sshare.txt").open(), delimiter="|")
    return any(abs(ours[row["Account"].strip(), row["User"]] - float(row["FairShare"])) > 0.005 for row in theirs if row["User"])


def victims_agree(ours: Json, real: Json) -> bool:
    """Slurm does not show the fate of a job that is still in its grace time, or still ending."""
    named = ours.get("victim_modes", {})
    fates = real.get("victims", {})
    # Of an array, only the first job's victims can be sure.
    if any(option.startswith("--array") for option in real["options"]):
        return not ours.get("victims_are_sure", True) or named.keys() <= fates.keys()
    if not ours.get("victims_are_sure", True):
        return bool(fates)
    return named.keys() == fates.keys() and all(fate in (named[job], "grace", "ending") for job, fate in fates.items())


def replay(cases: Path) -> bool:
    """True if no sure outcome, sure list of victims or fair share is wrong, and under a tenth of the outcomes are unsure."""
    tally: Counter[str] = Counter()
    for path in sorted(cases.glob("*/case.json")):
        real = json.loads(path.read_text())
        command = shlex.join(["sbatch", "--uid", real["user"], *real["options"]])
        ours, shares = ask(path.with_name("snapshot"), command, "show shares")
        kind = "unsure" if "unsure" in ours else "right" if ours["outcome"] == real["outcome"] else "wrong"
        tally.update(["jobs", kind, real["outcome"]])
        # Where usage is not held still, Slurm's fair shares lag behind it by up to a minute.
        if path.parent.name.split("-")[0] in SITES:
            tally["wrong shares"] += shares_differ(path.with_name("snapshot"), shares["rows"])
        if kind == "wrong":
            print(f"{path.parent}: {command}\n  allot: {ours['outcome']} ({ours['obstacle']})\n  Slurm: {real['outcome']} ({real['reason']})")
        if kind == "unsure":
            print(f"{path.parent}: {command}\n  unsure: {ours['unsure']}; allot leans to {ours['outcome']}, Slurm: {real['outcome']}")
        # The victims of a later start are not preempted while the case is recorded.
        preempts_now = "victims" in ours and ours["obstacle"] in (None, "grace")
        if kind == "right" and (preempts_now or real.get("victims")):
            agree = victims_agree(ours, real)
            tally.update(["preemptions", "wrong victims" if not agree else "right victims" if ours.get("victims_are_sure", True) else "unsure victims"])
            if not agree:
                print(f"{path.parent}: {command}\n  allot preempts: {ours.get('victim_modes')}\n  Slurm: {real['victims']}")
        # Slurm also shows a start for some jobs that a limit will never let run. An array may have several starts.
        if kind == "right" and real["reason"].startswith(("Priority", "Resources", "ReqNode", "Reservation")) and real["start"] != "N/A" and "\n" not in real["start"]:
            apart = ours["start"] and datetime.fromisoformat(ours["start"][:19]) - datetime.fromisoformat(real["start"])
            tally.update(["starts", *["starts within 3 minutes"] * (apart is not None and abs(apart.total_seconds()) <= 180)])
    print(", ".join(f"{count} {what}" for what, count in sorted(tally.items())))
    return tally["jobs"] > 0 and tally["wrong"] + tally["wrong shares"] + tally["wrong victims"] == 0 and 10 * tally["unsure"] < tally["jobs"]


if __name__ == "__main__":
    isolate()
    record(sys.argv[1], range(*map(int, sys.argv[2:5])), Path(sys.argv[5]))
