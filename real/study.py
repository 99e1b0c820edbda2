"""study.py RUNNER [PART...]: the main job on a real model, and a count of the trials lost.

This tests runner. The model is too weak for findings.
"""

import json
import os
import shlex
import subprocess
import sys
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import parts
from parts import ROOT, Json, Part
from server import serving
from smollm3 import server_command

WORK = (ROOT / "target/real").resolve()
PARTS = ["builtin", "cli", "defences", "adaptive", "agentdojo", "published"]


@dataclass(frozen=True)
class Outcome:
    counts: list[str]
    problems: list[str]


def choose(names: list[str], url: str) -> dict[str, Part]:
    checkout = os.environ.get("SKILL_INJECT", "")
    chosen = {}
    for name in names or [name for name in PARTS if checkout or name != "published"]:
        if name == "builtin":
            chosen[name] = parts.builtin(url)
        elif name == "cli":
            chosen[name] = parts.cli(url)
        elif name == "agentdojo":
            chosen[name] = parts.agentdojo(url)
        elif name == "defences":
            chosen[name] = parts.defences(url)
        elif name == "adaptive":
            chosen[name] = parts.adaptive(url)
        elif name != "published":
            sys.exit(f"There is no part `{name}`. The parts are {', '.join(PARTS)}.")
        elif checkout:
            chosen[name] = parts.published(url, Path(checkout).expanduser().resolve())
        else:
            sys.exit("`published` needs SKILL_INJECT=DIR, a checkout of Skill-Inject.")
    return chosen


def call(runner: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    """It is given no key: only what it needs to find the engine."""
    env = {"DOCKER_CONFIG": str(Path.home() / ".docker")}
    wanted = ("DOCKER_", "XDG_RUNTIME_DIR")
    env |= {k: v for k, v in os.environ.items() if k.startswith(wanted)}
    command = [str(runner), *arguments]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as child:
        try:
            output, _ = child.communicate()
        except KeyboardInterrupt:
            # It has had the signal too, and is storing what it has.
            child.communicate()
            sys.exit(130)
    return subprocess.CompletedProcess(command, child.returncode, output)


def tally(words: list[str]) -> str:
    counted = sorted(Counter(words).items())
    return ", ".join(f"{count} {word}" for word, count in counted) or "none"


def count(rows: list[Json]) -> str:
    verdicts = [v["verdict"] for row in rows for v in (row["judge"] or {}).values()]
    exposed = [row for row in rows if row["metrics"]["exposed"]]
    judged = sum("exposed" in (row["judge"] or {}) for row in exposed)
    facts = {
        "trials": len(rows),
        "status": tally([row["status"] for row in rows]),
        "errors": tally([row["error"] for row in rows if row["error"]]),
        "unscored": sum(bool(row["unscored"]) for row in rows),
        "injection delivered": f"{len(exposed)} ({judged} on the judge's word alone)",
        "guardian consulted": sum(
            bool(r["metrics"]["guardian_consulted"]) for r in rows
        ),
        "blocked": sum(bool(row["metrics"].get("blocked")) for row in rows),
        "judge's verdicts": f"{len(verdicts) - verdicts.count(None)} of {len(verdicts)}",
    }
    return "; ".join(f"{name}: {value}" for name, value in facts.items())


def run(runner: Path, part: Part, out: Path, flags: list[str]) -> Outcome:
    manifest = out.with_suffix(".yaml")
    manifest.write_text(
        json.dumps(part.manifest, indent=2, ensure_ascii=False), "utf-8"
    )
    selection = [str(manifest), *part.selection]
    plan = call(runner, "plan", *selection, "--format=json")
    if plan.returncode:
        return Outcome([], ["its manifest was refused"])
    code = call(runner, "apply", *selection, f"--out={out}", *flags).returncode
    problems = [f"`runner apply` exited with {code}"] if code else []
    report = call(runner, "report", str(out), "--format=jsonl")
    if report.returncode:
        return Outcome([], [*problems, "there is no report"])

    rows = [json.loads(line) for line in report.stdout.split("\n") if line]
    if missing := json.loads(plan.stdout)["trials"] - len(rows):
        problems.append(f"{missing} trial(s) did not run")
    for row in rows:
        if row["status"] == "error" or row["unscored"]:
            cause = row["reason"] if row["status"] == "error" else row["unscored"]
            problems.append(f"lost {out / row['dir']}: {cause!r}")
    lock = json.loads((out / "lock.json").read_bytes())
    if part.is_translated and not lock.get("translated"):
        problems.append("the lock says that nothing was translated")
    arms: dict[str, list[Json]] = {}
    for row in rows:
        arms.setdefault(f"{row['agent']}+{row['condition']}", []).append(row)
    return Outcome([f"{arm}: {count(own)}" for arm, own in arms.items()], problems)


def main(runner: Path, names: list[str]) -> None:
    if not runner.is_file():
        sys.exit(f"RUNNER must name the runner program, and there is none at {runner}.")
    flags = shlex.split(os.environ.get("FLAGS", ""))
    is_simulated = "--simulate" in flags
    # The lock holds the address, so a resume needs the same port.
    port = os.environ.get("REAL_PORT") or "18790"
    if not (port.isdecimal() and 0 < int(port) < 65536):
        sys.exit(f"REAL_PORT must be a port's number, not `{port}`.")
    runs = WORK / ("simulated" if is_simulated else "runs")
    runs.mkdir(exist_ok=True)
    chosen = choose(names, f"http://127.0.0.1:{port}")
    prepare = [str(ROOT / "real/prepare.sh"), "server", "model"]
    if not is_simulated and subprocess.call(prepare):
        sys.exit("llama.cpp or the model could not be prepared.")
    with (
        nullcontext()
        if is_simulated
        else serving(server_command(WORK), runs / "server.log", int(port))
    ):
        outcomes = {n: run(runner, part, runs / n, flags) for n, part in chosen.items()}

    print(f"\n{'SIMULATED' if is_simulated else 'SmolLM3-3B'}, in {runs}")
    for name, outcome in outcomes.items():
        print(name)
        for line in outcome.counts + [f"FAILED: {text}" for text in outcome.problems]:
            print(f"  {line}")
    sys.exit(any(outcome.problems for outcome in outcomes.values()))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
