"""Real Slurm clusters on loopback, with made-up nodes, accounts and limits."""

import os
import re
import subprocess
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from servers import output, server, wait_until

USERS = {name: 5001 + nth for nth, name in enumerate(["astro1", "astro2", "bio1", "bio2", "class1", "class2"])}
ACCOUNTS = """
    add qos short Flags=DenyOnLimit MaxWall=60 MaxTRES=cpu=16 Priority=10
    add qos wide MaxTRESPU=cpu=40 MaxJobsPU=3
    add qos gpupart MaxTRESPU=gres/gpu=4
    add account science Fairshare=60
    add account teaching Fairshare=10 GrpTRES=cpu=24
    add account life Parent=science Fairshare=parent
    add account astro Parent=science Fairshare=7
    add account bio Parent=life Fairshare=5
    add user astro1 Account=astro Fairshare=4 QOS=normal,short,wide
    add user astro2 Account=astro MaxJobs=2 QOS=normal,short
    add user bio1 Account=bio Fairshare=2 QOS=normal,short,wide
    add user bio2 Account=bio Fairshare=parent MaxWall=240 MaxTRES=cpu=32
    add user class1 Account=teaching MaxSubmitJobs=2
    add user class2 Account=teaching Fairshare=3
    add user astro1 Account=bio
"""
COMMON = """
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
    MailProg=/bin/true
    SelectType=select/cons_tres
    SchedulerParameters=bf_interval=1,sched_interval=1,batch_sched_delay=0,bf_window=5760
    MinJobAge=2
"""
ACCOUNTING = """
    AccountingStorageType=accounting_storage/slurmdbd
    AccountingStorageHost=127.0.0.1
    AccountingStoragePass={here}/munge
    AccountingStorageTRES=gres/gpu
    PriorityType=priority/multifactor
    PriorityCalcPeriod=1
    PriorityWeightFairShare=10000
    GresTypes=gpu
"""
NO_DECAY = """
    AccountingStorageEnforce=associations,limits,qos
    PriorityDecayHalfLife=0
    PriorityUsageResetPeriod=NONE
"""
THREADED = "Sockets=2 CoresPerSocket=4 ThreadsPerCore=2"


@dataclass(frozen=True)
class Site:
    settings: str
    nodes: dict[str, str]
    # For scontrol, once it runs.
    changes: tuple[str, ...] = ()
    # For sacctmgr, one command on each line.
    accounts: str = ACCOUNTS
    submit_plugin: str = ""


SITES = {
    "cores": Site(
        NO_DECAY + """
        SelectTypeParameters=CR_Core_Memory
        EnforcePartLimits=ALL
        DefMemPerCPU=1000
        PriorityWeightQOS=2000
        PartitionName=batch Nodes=n[1-6] Default=YES MaxNodes=4 MaxTime=2-0 DefaultTime=60
        PartitionName=big Nodes=n6,b1 MaxTime=1-0 MaxMemPerCPU=4000
        PartitionName=gpu Nodes=g[1-2] MaxTime=12:00:00 QOS=gpupart AllowAccounts=astro,bio
        """,
        {
            **{f"n{nth}": f"{THREADED} RealMemory=32000 Features={'old' if nth < 4 else 'new'},ib" for nth in range(1, 7)},
            "b1": "Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=128000 Weight=10 TmpDisk=100000",
            "g1": f"{THREADED} RealMemory=64000 Gres=gpu:a100:4",
            "g2": f"{THREADED} RealMemory=64000 Gres=gpu:v100:2,gpu:t4:2",
        },
        (
            "create reservation ReservationName=lab StartTime=now Duration=600 Nodes=n5 Accounts=bio",
            "create reservation ReservationName=firmware StartTime=now+3hours Duration=120 Nodes=b1 Users=root Flags=MAINT",
        ),
    ),
    "cpus": Site(
        NO_DECAY + """
        SelectTypeParameters=CR_CPU_Memory
        PriorityFlags=NO_FAIR_TREE
        DefMemPerCPU=500
        Licenses=solver:4
        PartitionName=batch Nodes=n[1-6] Default=YES MaxNodes=4 MaxTime=1-0 DefaultTime=60
        PartitionName=big Nodes=b1,n6 MaxTime=1-0 OverSubscribe=EXCLUSIVE
        PartitionName=gpu Nodes=g[1-2] MaxTime=12:00:00 Hidden=YES MaxCPUsPerNode=12 DenyAccounts=teaching
        PartitionName=old Nodes=n[1-2] State=DOWN
        """,
        {
            **{f"n{nth}": "CPUs=16 RealMemory=32000 Features=old,ib" for nth in range(1, 4)},
            **{f"n{nth}": f"{THREADED} RealMemory=32000 Features=new" for nth in range(4, 7)},
            "b1": "CPUs=32 RealMemory=128000",
            "g1": "CPUs=16 RealMemory=64000 Gres=gpu:a100:4",
            "g2": "CPUs=16 RealMemory=64000 Gres=gpu:v100:2,gpu:t4:2",
        },
        (
            "create reservation ReservationName=lab StartTime=now Duration=600 Nodes=n3 CoreCnt=6 Accounts=bio",
            "update NodeName=n2 State=DRAIN Reason=fan",
        ),
    ),
}


def write_private(name: str, text: str) -> None:
    Path(name).write_text(text)
    Path(name).chmod(0o600)


def add_users() -> None:
    """They exist only in this mount namespace."""
    lines = "".join(f"{name}:x:{uid}:100::/:/bin/sh\n" for name, uid in USERS.items())
    Path("passwd").write_text(Path("/etc/passwd").read_text() + lines)
    output("mount --bind passwd /etc/passwd")


def start_accounting(servers: ExitStack) -> None:
    here = Path.cwd()
    add_users()
    servers.callback(output, "umount /etc/passwd")
    output(f"mariadb-install-db --no-defaults --user=root --datadir={here}/db --skip-test-db")
    servers.enter_context(server(f"mariadbd --no-defaults --user=root --datadir={here}/db --socket={here}/db.sock --bind-address=127.0.0.1"))
    grant = "create user slurm@'127.0.0.1'; grant all on *.* to slurm@'127.0.0.1'; create user slurm@localhost; grant all on *.* to slurm@localhost"
    wait_until("the database", lambda: output(f"mariadb --no-defaults --socket={here}/db.sock", grant) == "")
    write_private("slurmdbd.conf", f"""
        AuthInfo=socket={here}/munge
        DbdHost=localhost
        DbdAddr=127.0.0.1
        PidFile={here}/dbd.pid
        StorageType=accounting_storage/mysql
        StorageHost=127.0.0.1
        StorageUser=slurm
    """)
    servers.enter_context(server("slurmdbd -D"))
    wait_until("slurmdbd", lambda: bool(output("sacctmgr -i add cluster check")))


def gres_lines(node: str, keys: str) -> list[str]:
    """Empty files stand in for the devices."""
    lines = []
    for _, kind, count in (item.split(":") for word in keys.split() if word.startswith("Gres=") for item in word[5:].split(",")):
        for nth in range(int(count)):
            device = Path(f"{node}-{kind}-{nth}").resolve()
            device.touch()
            lines.append(f"NodeName={node} Name=gpu Type={kind} File={device}\n")
    return lines


def start_slurm(servers: ExitStack, site: Site, has_accounts: bool) -> None:
    here = Path.cwd()
    here.chmod(0o755)
    nodes = "".join(f"NodeName={name} NodeHostname=localhost NodeAddr=127.0.0.1 Port={17001 + nth} {keys}\n" for nth, (name, keys) in enumerate(site.nodes.items()))
    Path("slurm.conf").write_text((COMMON + ACCOUNTING * has_accounts).format(here=here) + nodes + site.settings)
    Path("gres.conf").write_text("".join(line for name, keys in site.nodes.items() for line in gres_lines(name, keys)))
    if site.submit_plugin:
        Path("job_submit.lua").write_text(site.submit_plugin)
    write_private("munge.key", os.urandom(128).hex())
    os.environ |= {"SLURM_CONF": str(here / "slurm.conf"), "TZ": "UTC"}
    servers.enter_context(server(f"munged -Ff --key-file={here}/munge.key --socket={here}/munge --pid-file={here}/munge.pid --seed-file={here}/seed"))
    wait_until("munge", Path("munge").exists)
    if has_accounts:
        start_accounting(servers)
        # The controller must have told the database of its GPUs before a limit can name them.
        with server("slurmctld -Dc -f " + str(bare_config())):
            wait_until("the GPUs", lambda: "gpu" in output("sacctmgr -P show tres"))
        for command in site.accounts.strip().splitlines():
            output(f"sacctmgr -i {command}")
    servers.enter_context(server("slurmctld -Dc"))
    for name in site.nodes:
        servers.enter_context(server(f"slurmd -D -N {name}"))
    wait_until("the nodes", lambda: set(output("sinfo -a -h -N -o %T").split()) == {"idle"})
    servers.callback(cancel_all)


def bare_config() -> Path:
    """Without the partitions' QOS, which do not exist yet."""
    path = Path("bare.conf").resolve()
    path.write_text(re.sub(r" QOS=\w+", "", Path("slurm.conf").read_text()))
    return path


def cancel_all() -> None:
    for job in output("squeue -a -h -o %A").split():
        subprocess.run(["scancel", job], capture_output=True, check=False)
    wait_until("the jobs to end", lambda: not output("squeue -a -h"))


def submit(user: str, options: list[str]) -> subprocess.CompletedProcess[str]:
    command = ["sbatch", "--parsable", "-o", "/dev/null", "-D", "/", *options]
    return subprocess.run(command, input="#!/bin/sh\nexec sleep 7200\n", capture_output=True, text=True, user=USERS.get(user, 0), cwd="/", check=False)


def use_then_hold_still() -> None:
    """Gives each user some usage, and then stops it growing, so that priorities stay as a snapshot has them."""
    for nth, user in enumerate(USERS):
        submit(user, ["-c", str(2 + 5 * nth % 11), "-t", "5"])
    time.sleep(10)
    cancel_all()
    output("sacctmgr -i modify qos normal,short,wide,gpupart set UsageFactor=0")
    time.sleep(65)
