"""Two Slurm clusters that are set up like public ones, and the requests of ordinary job scripts.

Both have a submit plugin, budgets of minutes, and CPUs and memory for each GPU. One preempts by partition, the other by QOS.
"""

import random

from slurm_sites import Site

PLUGIN = """
function slurm_job_submit(job, partitions, user)
    job.comment = "seen"
    return slurm.SUCCESS
end
function slurm_job_modify(job, record, partitions, user)
    return slurm.SUCCESS
end
"""
POLICY = """
    SelectTypeParameters=CR_Core_Memory
    AccountingStorageEnforce=associations,limits,qos,safe
    EnforcePartLimits=ANY
    JobSubmitPlugins=lua
    DefMemPerCPU=1900
    KillWait=1
    PriorityDecayHalfLife=7-0
    PriorityWeightAge=2000
    PriorityWeightJobSize=1000
    PriorityWeightPartition=1000
    PriorityWeightQOS=10000
    PriorityWeightTRES=CPU=1000,Mem=1000,GRES/gpu=3000
    PartitionName=DEFAULT DefaultTime=60 TRESBillingWeights=CPU=1.0,Mem=0.25G,GRES/gpu=16
"""
NODES = {
    **{f"cn{nth}": "Sockets=2 CoresPerSocket=16 ThreadsPerCore=1 RealMemory=128000" for nth in range(1, 6)},
    "gpu1": "Sockets=2 CoresPerSocket=16 ThreadsPerCore=1 RealMemory=256000 Gres=gpu:a100:4 Weight=10",
    "gpu2": "Sockets=2 CoresPerSocket=16 ThreadsPerCore=1 RealMemory=256000 Gres=gpu:v100:4 Weight=10",
}
# Jobs come near the budgets of `teaching` and `bio`, and never near that of `science`.
ACCOUNTS = """
    add qos debug MaxJobsPU=2 MaxSubmitJobsPerUser=4
    add account science Fairshare=60 GrpTRESMins=billing=60000000
    add account teaching Fairshare=10 GrpTRESMins=billing=20000
    add account astro Parent=science Fairshare=7 GrpWall=100000
    add account bio Parent=science Fairshare=5 GrpTRESRunMins=cpu=60000
    add user astro1 Account=astro Fairshare=4
    add user astro2 Account=astro MaxTRESMinsPerJob=cpu=20000
    add user bio1 Account=bio Fairshare=2
    add user bio2 Account=bio GrpTRES=billing=150
    add user class1 Account=teaching
    add user class2 Account=teaching Fairshare=3
"""
PUBLIC_SITES = {
    "partitions": Site(
        POLICY + """
        PreemptType=preempt/partition_prio
        PreemptMode=REQUEUE
        PartitionName=batch Nodes=cn[1-5] Default=YES MaxTime=3-0 MaxMemPerCPU=4000 PriorityTier=10 PreemptMode=OFF
        PartitionName=debug Nodes=cn[4-5] MaxTime=8:00:00 MaxNodes=2 QOS=debug PriorityTier=10 PreemptMode=OFF
        PartitionName=whole Nodes=cn[1-5] MaxTime=2-0 OverSubscribe=EXCLUSIVE PriorityTier=10 PreemptMode=OFF
        PartitionName=gpu Nodes=gpu[1-2] MaxTime=2-0 DefCpuPerGPU=4 DefMemPerGPU=32000 PriorityTier=10 PreemptMode=OFF
        PartitionName=spot Nodes=cn[1-2] MaxTime=1-0 PriorityTier=5 PreemptMode=CANCEL GraceTime=120
        PartitionName=scavenger Nodes=ALL MaxTime=3-0 PriorityTier=1
        """,
        NODES,
        accounts=ACCOUNTS + "modify qos normal set MaxTRESPU=cpu=128,gres/gpu=6",
        submit_plugin=PLUGIN,
    ),
    "qos": Site(
        POLICY + """
        PreemptType=preempt/qos
        PreemptMode=REQUEUE
        PriorityFlags=MAX_TRES
        PartitionName=batch Nodes=cn[1-5] Default=YES MaxTime=3-0
        PartitionName=debug Nodes=cn[4-5] MaxTime=8:00:00 MaxNodes=2 QOS=debug
        PartitionName=whole Nodes=cn[1-5] MaxTime=2-0 OverSubscribe=EXCLUSIVE
        PartitionName=gpu Nodes=gpu[1-2] MaxTime=2-0 DefCpuPerGPU=4 DefMemPerGPU=32000
        """,
        NODES,
        accounts=ACCOUNTS + """add qos scavenger UsageFactor=0
            add qos spot Priority=5 PreemptMode=cancel UsageFactor=0.5 Flags=UsageFactorSafe
            add qos sheltered Priority=5 PreemptExemptTime=1:00:00
            add qos high Priority=100 UsageFactor=2 Preempt=scavenger,spot,sheltered Flags=DenyOnLimit GrpTRESMins=billing=30000 MaxTRESMinsPerJob=cpu=10000
            modify qos normal set Priority=50 Preempt=scavenger,spot,sheltered
            modify account root set QOS=normal,scavenger,spot,sheltered,high DefaultQOS=normal""",
        submit_plugin=PLUGIN,
    ),
}


def script_options(draw: random.Random, site: str) -> list[str]:
    """The kinds of job in universities' guides: serial, threaded, MPI, hybrid, whole nodes, GPUs and arrays."""
    memory = draw.choice(["", "--mem=4G", "--mem=16G", "--mem=32G", "--mem=64G", "--mem-per-cpu=1G", "--mem-per-cpu=2G", "--mem-per-cpu=4G"])
    cpu_job = draw.choice([
        "--nodes=1 --ntasks=1 --cpus-per-task=1",
        f"--nodes=1 --ntasks=1 --cpus-per-task={draw.choice([4, 8, 16, 32])}",
        f"-N 1 -c {draw.choice([2, 8, 12, 24])}",
        f"--ntasks={draw.choice([4, 16, 40])}",
        f"--nodes={draw.randint(1, 3)} --ntasks-per-node={draw.choice([4, 8, 16, 32])}",
        f"--nodes={draw.randint(1, 2)} --ntasks-per-node={draw.choice([2, 3, 4])} --cpus-per-task={draw.choice([4, 8])}",
        f"--array=1-{draw.randint(2, 4)} -n 1 -c {draw.choice([1, 4])}",
    ])
    gpu_job = draw.choice([
        "--gres=gpu:1", "--gres=gpu:a100:2", "--gres=gpu:4 -c 8", "--nodes=1 --ntasks=1 --cpus-per-task=4 --gres=gpu:1",
        "--gpus=1 -c 2", "-N 1 --gpus-per-node=2 --ntasks-per-node=2", "-N 2 --gpus-per-node=4 --ntasks-per-node=4",
    ])
    wants_gpus = draw.random() < 0.25
    partition = "-p gpu" if wants_gpus else draw.choice(["", "", "", "-p batch", "-p debug", "-p whole"])
    is_preemptible = draw.random() < 0.45
    if site == "qos":
        qos = draw.choice(["scavenger", "scavenger", "spot", "spot", "sheltered"] if is_preemptible else ["normal", "normal", "high"])
        partition += f" --qos={qos}"
    elif is_preemptible:
        partition = "-p spot" if draw.random() < 0.2 and not wants_gpus else "-p scavenger"
    time = draw.choice(["", "-t 00:30:00", "-t 45", "-t 01:30:00", "-t 02:00:00", "-t 04:00:00", "-t 0-08:00", "-t 12:00:00", "-t 1-00:00:00"])
    return f"{partition} {gpu_job if wants_gpus else cpu_job} {memory} {time} {'--no-requeue' * (draw.random() < 0.1)}".split()
