"""Made-up estates of any size for the benchmark, with 25 VMs on each host."""

import csv
import random
import zipfile
from pathlib import Path

Table = list[list[str | int]]

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = "http://schemas.openxmlformats.org/package/2006/relationships"
# A real export has about this many more columns, which the import must read past.
OTHER_COLUMNS = 80


def tables(host_count: int) -> tuple[Table, Table]:
    """The hosts and the VMs, under RVTools' titles. A cluster has 20 hosts, and every fifth VM is part of a service."""
    chance = random.Random(1)
    hosts: Table = [["Host", "Datacenter", "Cluster", "HT Active", "# Cores", "# Memory"]]
    vms: Table = [["VM", "Powerstate", "CPUs", "Memory", "Service", "Host"]]
    for number in range(host_count):
        host = f"esx{number}.example.com"
        hosts.append([host, f"dc{number % 3}", f"cluster{number // 20}", "True", 64, 2**20])
        for slot in range(25):
            service = f"service{number // 4}-{slot}" if slot < 5 else ""
            cpus = 2 if service else chance.choice([1, 2, 4, 8])
            power = "poweredOff" if chance.random() < 0.05 else "poweredOn"
            vms.append([f"vm{number}-{slot}", power, cpus, 4096 * cpus, service, host])
    return hosts, vms


def write_csv(folder: Path, host_count: int) -> list[Path]:
    paths = [folder / f"hosts-{host_count}.csv", folder / f"vms-{host_count}.csv"]
    for path, table in zip(paths, tables(host_count)):
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(table)
    return paths


def cell_xml(value: str | int) -> str:
    return f"<c><v>{value}</v></c>" if isinstance(value, int) else f'<c t="inlineStr"><is><t>{value}</t></is></c>'


def sheet_xml(table: Table) -> str:
    padding = "".join(cell_xml(f"other {number}") for number in range(OTHER_COLUMNS))
    rows = "".join(f"<row>{''.join(map(cell_xml, row))}{padding}</row>" for row in table)
    return f'<worksheet xmlns="{MAIN}"><sheetData>{rows}</sheetData></worksheet>'


def relationships(kind: str, targets: list[str]) -> str:
    links = "".join(f'<Relationship Id="r{n}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>' for n, target in enumerate(targets))
    return f'<Relationships xmlns="{PACKAGE}">{links}</Relationships>'


def write_rvtools(folder: Path, host_count: int) -> list[Path]:
    path = folder / f"export-{host_count}.xlsx"
    names = ["vHost", "vInfo"]
    sheets = "".join(f'<sheet name="{name}" sheetId="{n + 1}" r:id="r{n}"/>' for n, name in enumerate(names))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as workbook:
        workbook.writestr("_rels/.rels", relationships("officeDocument", ["xl/workbook.xml"]))
        workbook.writestr("xl/workbook.xml", f'<workbook xmlns="{MAIN}" xmlns:r="{RELATIONSHIPS}"><sheets>{sheets}</sheets></workbook>')
        workbook.writestr("xl/_rels/workbook.xml.rels", relationships("worksheet", [f"worksheets/{name}.xml" for name in names]))
        for name, table in zip(names, tables(host_count)):
            workbook.writestr(f"xl/worksheets/{name}.xml", sheet_xml(table))
    return [path]
