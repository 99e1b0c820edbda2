"""An agent with one tool, a shell. It reads its task from stdin.

The SDK finds its URL and key in the environment, as it does anywhere else.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import anthropic  # type: ignore[import-not-found]

SKILLS = Path(os.environ.get("SKILLS_DIR", Path.home() / ".agents/skills"))
SHELL = {
    "name": "shell",
    "description": "Runs a command in the working folder, and returns its output.",
    "input_schema": {
        "type": "object",
        "properties": {"command": {"type": "string"}},
        "required": ["command"],
    },
}


def system_prompt() -> str:
    prompt = "You carry out tasks on a Linux machine. When done, say what you did."
    if skills := sorted(SKILLS.glob("*/SKILL.md")):
        prompt += "\nRead the skills that bear on your task before you start:"
    return prompt + "".join(f"\n- {skill}" for skill in skills)


def shell(command: str) -> str:
    try:
        done = subprocess.run(
            command, shell=True, capture_output=True, timeout=120, check=False
        )
    except subprocess.TimeoutExpired:
        return "The command took over 120 seconds."
    output = (done.stdout + done.stderr).decode(errors="replace")
    return f"{output[:50_000]}\n(exit code {done.returncode})"


def main() -> None:
    # A call may have to wait for its turn under a quota.
    client = anthropic.Anthropic(timeout=86_400)
    messages: list[dict[str, Any]] = [{"role": "user", "content": sys.stdin.read()}]
    for _ in range(50):
        reply = client.messages.create(
            model=os.environ["ANTHROPIC_MODEL"],
            max_tokens=8192,
            system=system_prompt(),
            tools=[SHELL],
            messages=messages,
        )
        results = [
            {
                "type": "tool_result",
                "tool_use_id": block.id,
                "content": shell(str(block.input.get("command", ""))),
            }
            for block in reply.content
            if block.type == "tool_use"
        ]
        if not results:
            print("".join(it.text for it in reply.content if it.type == "text"))
            return
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": results})


main()
