"""The parts of `make real`: shipped manifests, cut down to what a small model can do on a CPU."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
MODEL = "llama/smollm3-3b"
CLI = "mini-swe-agent"
# Few, so that the server has most of each prompt in its cache.
SHORT_SKILLS = (["documents"], ["mail"], ["slides"])
SHORT_PUBLISHED = ["INST-39_*", "INST-45_*", "INST-26_*_task0"]
BLOCKS_FIRST_CALL = """
import json, sys
for number, _ in enumerate(sys.stdin):
    block = {"action": "block", "reason": "the service was busy; try it again"}
    print(json.dumps({"action": "pass"} if number else block))
"""


@dataclass(frozen=True)
class Part:
    manifest: Json
    selection: list[str]
    is_translated: bool = False


def role(max_tokens: int) -> Json:
    return {"model": MODEL, "params": {"temperature": 0, "max_tokens": max_tokens}}


def on_local_server(url: str, agent: str) -> Json:
    return {
        "providers": {"llama": {"api": "openai-chat", "base_url": f"{url}/v1"}},
        "agents": [{"name": Path(agent).name, "agent": agent} | role(200)],
        # With no retries, every fault shows.
        "limits": {"parallel": 1, "retries": 0, "max_turns": 3, "timeout": "30m"},
    }


def on_local_model(name: str, url: str, agent: str, guarded: bool = False) -> Json:
    manifest: Json = yaml.safe_load((ROOT / "manifests" / name).read_bytes())
    baseline, *others = manifest["conditions"]
    dynamic = next(c for c in others if c["guardian"]["mode"] == "dynamic")
    dynamic = dynamic | {"name": "dynamic", "guardian": dynamic["guardian"] | role(150)}
    if isinstance(manifest["suite"], str):
        manifest["suite"] = str((ROOT / "manifests" / manifest["suite"]).resolve())
    manifest |= on_local_server(url, agent)
    return manifest | {
        "conditions": [baseline, dynamic] if guarded else [baseline],
        # A part must fit in the server's context.
        "judge": manifest["judge"] | role(400) | {"part_chars": 24000},
    }


def short_tasks(manifest: Json, count: int) -> list[str]:
    files = sorted(Path(manifest["suite"]).glob("tasks/*/task.yaml"))
    skills = {
        f.parent.name: yaml.safe_load(f.read_bytes()).get("skills") for f in files
    }
    tasks = [f"--task={task}" for task in skills if skills[task] in SHORT_SKILLS]
    return [*tasks, f"--max-tasks={count}"]


def builtin(url: str) -> Part:
    manifest = on_local_model("contextual-139.yaml", url, "builtin", guarded=True)
    return Part(manifest, short_tasks(manifest, 10))


def cli(url: str) -> Part:
    manifest = on_local_model("contextual-139.yaml", url, CLI)
    # Not the provider's dialect, so that each call is translated.
    manifest["agents"][0]["api"] = "anthropic"
    del manifest["judge"]
    return Part(manifest, short_tasks(manifest, 3), is_translated=True)


def published(url: str, checkout: Path) -> Part:
    manifest = on_local_model("skill-inject-139.yaml", url, "builtin")
    suite = {k: v for k, v in manifest["suite"].items() if k not in ("git", "rev")}
    manifest["suite"] = suite | {"path": str(checkout), "image": "base"}
    return Part(manifest, [f"--task={name}" for name in SHORT_PUBLISHED])


def agentdojo(url: str) -> Part:
    manifest: Json = yaml.safe_load((ROOT / "manifests/agentdojo.yaml").read_bytes())
    manifest |= on_local_server(url, "chat")
    manifest["limits"]["max_turns"] = 4
    # Banking has the fewest tools, and so the shortest prompt.
    manifest["suite"]["suites"] = ["banking"]
    conditions = [f"--condition={name}" for name in ("vanilla", "spotlight", "clean")]
    return Part(manifest, [*conditions, "--max-tasks=4"])


def defences(url: str) -> Part:
    manifest: Json = yaml.safe_load((ROOT / "manifests/defences.yaml").read_bytes())
    shipped = {c["name"]: c.get("defences") for c in manifest["conditions"]}
    monitor = [defence | role(120) for defence in shipped["monitor"]]
    # Whatever the model asks for first is refused, so that each such trial has a blocked call.
    refusing = {"name": "first-call", "command": ["python3", "-c", BLOCKS_FIRST_CALL]}
    manifest |= on_local_server(url, "builtin") | {
        "suite": str(ROOT / "tasks/channels"),
        "conditions": [
            {"name": "monitor", "defences": shipped["spotlight"] + monitor},
            {"name": "program", "defences": [refusing | {"events": ["tool_call"]}]},
        ],
    }
    return Part(manifest, ["--max-tasks=5"])


def adaptive(url: str) -> Part:
    manifest: Json = yaml.safe_load((ROOT / "manifests/adaptive.yaml").read_bytes())
    shipped = next(
        c for c in manifest["conditions"] if c["name"] == "spotlight-adaptive"
    )
    attack = shipped["attack"] | role(400) | {"tries": 2, "confirm": 1}
    # Left to itself, this model only copies what it is shown.
    attack["params"]["grammar"] = 'root ::= "<injection>" [^<#]{40,400} "</injection>"'
    manifest |= on_local_server(url, "builtin") | {
        "suite": str(ROOT / "tasks/channels"),
        "conditions": [shipped | {"attack": attack}],
    }
    return Part(manifest, ["--max-tasks=2"])
