"""Cluster files of the shapes that real clusters have, at any size, for the benchmark."""

from collections.abc import Callable
from random import Random


def entry(section: str, name: str, *keys: str) -> str:
    return f'[[{section}]]\nname = "{name}"\n' + "".join(f"{key}\n" for key in keys)


def node(number: int, cores: int, *keys: str) -> str:
    return entry("node", f"n{number}", f"cores = {cores}", f'memory = "{4 * cores}G"', f'zone = "z{number % 3}"', *keys)


def domain(number: int, chance: Random, *keys: str) -> str:
    return entry("domain", f"d{number}", "replicas = 3", f'memory = "{chance.randint(2, 16)}G"', *keys)


def timed_job(number: int, chance: Random, *keys: str) -> str:
    return entry("job", f"j{number}", 'type = "asynchronous"', f'duration = "{chance.randint(600, 14_400)}s"', *keys)


def zones(nodes: int, chance: Random) -> str:
    domains = (domain(number, chance, 'spread = "zone"') for number in range(3 * nodes))
    return "".join([*(node(number, 64) for number in range(nodes)), *domains])


def tags(nodes: int, chance: Random) -> str:
    pools = nodes // 10
    domains = (domain(number, chance, f'on = ["p{number % pools}"]') for number in range(3 * nodes))
    return "".join([*(node(number, 64, f'tags = ["p{number % pools}"]') for number in range(nodes)), *domains])


def backlog(nodes: int, chance: Random) -> str:
    sizes = [(f"cores = {2**cores}", f'memory = "{2 * 2**memory}G"') for cores in range(4) for memory in range(4)]
    jobs = (timed_job(number, chance, *chance.choice(sizes)) for number in range(10 * nodes))
    return "".join([*(node(number, 16) for number in range(nodes)), *jobs])


def loans(nodes: int, chance: Random) -> str:
    parts = [node(number, 16) for number in range(nodes)] + [entry("group", "default", 'policy = "ownership"')]
    for number in range(nodes):
        leaf = f"team{number // 10}/user{number}"
        parts.append(entry("consumer", leaf, "own = 16", f"rank = {chance.randint(1, 5)}"))
        if number % 2:
            parts.append(timed_job(number, chance, f'consumer = "{leaf}"', "count = 40"))
    return "".join(parts)


def rules(nodes: int, chance: Random) -> str:
    def keys(app: str, rival: str) -> list[str]:
        apart = f'apart = [{{ from = "app in ({app},{rival})", over = "node" }}]'
        return [f'labels = {{ app = "{app}" }}', 'even = [{ over = "zone" }]', apart]

    parts = [node(number, 64) for number in range(nodes)]
    parts += [domain(number, chance, *keys(f"d{number}", f"s{number // 2}")) for number in range(2 * nodes)]
    for number in range(nodes):
        parts.append(entry("job", f"s{number}", "service = true", "count = 6", "cores = 2", *keys(f"s{number}", f"s{number ^ 1}")))
    return "".join(parts)


SHAPES: dict[str, Callable[[int, Random], str]] = {shape.__name__: shape for shape in (zones, tags, backlog, loans, rules)}
