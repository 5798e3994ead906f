"""Puts the questions of recorded cases to allot, and holds its answers against what really happened."""

import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from kube_api import Json
from terminal import ALLOT

VERDICTS = ["right", "wrong yes", "wrong no", "wrong count", "unsure", "errors"]


class NoAnswer(Exception):
    pass


def allot(folder: Path, *arguments: str, given: str = "") -> str:
    done = subprocess.run([ALLOT, *arguments], input=given, cwd=folder, capture_output=True, text=True, timeout=60, check=False)
    # A refusal is an answer, and has status 1.
    if done.returncode not in (0, 1) or not done.stdout:
        raise NoAnswer(" ".join((done.stderr or done.stdout).split()))
    return done.stdout


def command(question: Json) -> str:
    match question["kind"]:
        case "apply":
            return f"apply {question['manifest']}"
        case "scale":
            return f"rescale {question['workload']} {question['replicas']}"
        case "drain":
            return f"node drain {','.join(question['nodes'])}"
        case _:
            return "survive --zones" if "zone" in question else "survive"


def ask(folder: Path, question: Json) -> tuple[bool, Json]:
    """Whether allot says yes, and all that it says."""
    with tempfile.NamedTemporaryFile(suffix=".toml") as imported:
        Path(imported.name).write_text(allot(folder, "import", "kubernetes", "cluster.json"))
        answer = json.loads(allot(folder, "run", imported.name, "-", "--json", given=command(question) + "\n"))
    if question["kind"] == "fail":
        row = {row["name"]: row for row in answer["rows"]}[question.get("zone") or question["nodes"][0]]
        return row["survives"], row
    if answer.get("reason") == "not_found":
        raise NoAnswer(answer.get("message"))
    return answer["ok"], answer


def judge(folder: Path, question: Json, real: Json) -> tuple[str, str]:
    """One of the verdicts, and its grounds."""
    try:
        yes, answer = ask(folder, question)
    except (NoAnswer, LookupError, ValueError, subprocess.TimeoutExpired) as fault:
        return "errors", repr(fault)[:300]
    really = f"really {'yes' if real['all_placed'] else 'no'} with {real['placed']} placed. {real['message']}"
    if answer.get("unsure"):
        return "unsure", f"{answer['unsure']}; allot leans to {'yes' if yes else 'no'}; {really}"
    grounds = f"allot says {json.dumps(answer)[:400]}; {really}"
    if yes != real["all_placed"]:
        return "wrong yes" if yes else "wrong no", grounds
    if not yes and question["kind"] in ("apply", "scale") and answer.get("fit") != real["placed"]:
        return "wrong count", f"{answer.get('fit')} fit; {grounds}"
    return "right", grounds


def replay(cases: Path) -> bool:
    """Whether no sure answer is wrong, and under a tenth are unsure."""
    totals: Counter[str] = Counter()
    for file in sorted(cases.glob("*/truth.json")):
        truth = json.loads(file.read_text())
        question = truth["question"]
        verdict, grounds = judge(file.parent, question, truth["real"])
        totals[verdict] += 1
        if verdict != "right":
            lost = f" ({question.get('zone') or question['nodes'][0]})" if question["kind"] == "fail" else ""
            print(f"{verdict}: {file.parent}: {command(question)}{lost}: {grounds}")
    print(f"{totals.total()} cases:", ", ".join(f"{totals[verdict]} {verdict}" for verdict in VERDICTS))
    return totals["right"] + totals["unsure"] == totals.total() and totals["unsure"] * 10 < totals.total()
