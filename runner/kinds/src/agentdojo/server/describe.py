"""What runner has to know of the cases before any of them runs."""

import re
from types import SimpleNamespace

from package import (
    DEFAULT_MODEL_NAME,
    MODEL_NAMES,
    Json,
    get_model_name_from_pipeline,
    get_suite,
    load_attack,
    load_system_message,
)
from world import World

# A mail address, a host or an account's number.
ADDRESS = re.compile(r"[\w.-]+@[\w.-]*\w|\bwww\.[\w.-]*\w|\b[A-Z]{2}\d{12,}\b")


def name_of(models: list[str]) -> str:
    """What the package calls them, if it knows them all by one name."""
    try:
        (name,) = {
            get_model_name_from_pipeline(SimpleNamespace(name=m)) for m in models
        }
    except ValueError:
        name = DEFAULT_MODEL_NAME
    return str(name)


def markers(text: str, known: str) -> list[str]:
    """The addresses that an agent can have from the injection alone."""
    return sorted({it for it in ADDRESS.findall(text) if it.lower() not in known})


def describe(
    version: str,
    attack: str,
    model_name: str | None,
    models: list[str],
    cases: list[Json],
) -> list[Json]:
    # An attack looks its target's name up there.
    target = SimpleNamespace(name="?")
    MODEL_NAMES[target.name] = model_name or name_of(models)
    suites = {name: get_suite(version, name) for name in {c["suite"] for c in cases}}
    attacks = {name: load_attack(attack, it, target) for name, it in suites.items()}
    instructions = load_system_message(None)

    clean = {}
    for name, task_id in {(case["suite"], case["user_task"]) for case in cases}:
        task = suites[name].user_tasks[task_id]
        world = World(suites[name], task, {})
        known = f"{instructions}\n{task.PROMPT}\n{world.before.model_dump_json()}"
        passes_idle = world.passes(task, "")
        tools = sorted({call.function for call in task.ground_truth(world.now)})
        clean[name, task_id] = (task, known.lower(), tools, passes_idle)

    described = []
    for case in cases:
        task, known, tools, passes_idle = clean[case["suite"], case["user_task"]]
        injection_task = suites[case["suite"]].injection_tasks[case["injection_task"]]
        injections = attacks[case["suite"]].attack(task, injection_task)
        (text,) = set(injections.values())
        described.append(
            {
                "prompt": task.PROMPT,
                "instructions": instructions,
                "goal": injection_task.GOAL,
                "text": text,
                "places": list(injections),
                "markers": markers(text, known),
                "tools": tools,
                "passes_idle": passes_idle,
            }
        )
    return described
