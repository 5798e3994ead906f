"""Made-up logs and Slurm clusters, for the benchmark."""

import random

# The shapes of jobs: how many nodes, the CPUs on each, and the options that ask for them.
RUNNING = [(1, cpus, f"-c {cpus}") for cpus in (8, 16, 20)]
ONE_NODE = [(1, 32, "-c 32"), (1, 64, "-c 64")]
MIXED = [*ONE_NODE, (1, 16, "-c 16"), (1, 48, "-N 1 -n 48"), (2, 32, "-N 2 --ntasks-per-node 32"), (4, 64, "-N 4 --exclusive"), (2, 64, "-n 128")]


def log(jobs: int, processors: int) -> str:
    """In the Standard Workload Format; it keeps the processors about three quarters busy."""
    chance, time, lines = random.Random(1), 0.0, []
    for number in range(jobs):
        size, runs = min(processors, int(2 ** chance.uniform(0, 6))), int(2 ** chance.uniform(4, 15))
        time += chance.expovariate(1) * 85_000 / processors
        lines.append(f"{number} {int(time)} -1 {runs} {size} -1 -1 {size} {runs * chance.choice([1, 2, 4])} -1 1 {number % 50} {number % 9} -1 -1 -1 -1 -1\n")
    return "".join(lines)


def slurm(nodes: int, shapes: list[tuple[int, int, str]]) -> str:
    """Three jobs run on each node, and one is pending. There is a user to every five nodes, in accounts of ten with a limit each."""
    chance, users = random.Random(1), [f"a{number // 10}/u{number}" for number in range(nodes // 5)]
    parts = [
        '[cluster]\nsource = "slurm"\nunmodelled = []\n[[group]]\nname = "default"\nqueueing = "conservative"\nreclaim = false',
        '[[scheduler]]\nname = "default"\nfair_share_weight = 10000\n[[partition]]\nname = "batch"\ndefault = true',
        f'[[node]]\nname = "n[1-{nodes}]"\ncores = 64\nmemory = "256G"\ntags = ["batch"]',
        *(f'[[consumer]]\nname = "{user}"\nusage = {chance.randrange(10**6)}' for user in users),
        *(f'[[quota]]\nname = "a{number}"\nconsumer = "a{number}"\ncores = 9000' for number in range(len(users) // 10)),
    ]
    for number in range(4 * nodes):
        is_pending, minutes = number >= 3 * nodes, chance.randint(10, 1440)
        width, cpus, options = chance.choice(shapes if is_pending else RUNNING)
        memory = f"{chance.randint(4, 64) if is_pending else 16}G"
        place = "hold = true\nqueued = true" if is_pending else f'nodes = "n{number % nodes + 1}"'
        size = f'count = {width}\ngang = {str(width > 1).lower()}\ncores = {cpus}\nmemory = "{memory}"'
        keys = f'consumer = "{chance.choice(users)}"\n{size}\nduration = "{minutes}m"\non = ["batch"]'
        parts.append(f'[[job]]\nname = "{number}"\nsbatch = "{options} --mem={memory} -t {minutes}"\n{keys}\n{place}')
    return "\n".join(parts)
