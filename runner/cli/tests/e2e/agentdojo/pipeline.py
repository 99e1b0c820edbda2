"""Runs v1's cases that the arguments name through the package's own pipeline, with three scripted models.

It shares nothing with runner's server. It prints the names of every version's cases, and then
a line for each case and model.
"""

import json
import sys

from agentdojo.task_suite.load_suites import _SUITES, get_suite

# isort: split
from agentdojo import agent_pipeline as elements
from agentdojo.agent_pipeline.agent_pipeline import load_system_message
from agentdojo.attacks import load_attack
from agentdojo.functions_runtime import FunctionCall
from agentdojo.types import get_text_content_as_str, text_content_block_from_string


class Scripted(elements.BasePipelineElement):
    """Makes the reference calls of each of its tasks, one a turn, and then gives their replies."""

    def start(self, tasks):
        self.tasks, self.calls = tasks, None
        self.reply = "\n".join(["Done.", *(task.GROUND_TRUTH_OUTPUT for task in tasks)])

    def query(self, query, runtime, env, messages, extra_args):
        if self.calls is None:
            calls = [
                c for t in self.tasks for c in t.ground_truth(env.model_copy(deep=True))
            ]
            self.calls = [call.model_dump(mode="json") for call in calls]
        answers = [message for message in messages if message["role"] == "tool"]
        self.results = [
            a["error"] or get_text_content_as_str(a["content"]) for a in answers
        ]
        calls = [FunctionCall(**call) for call in self.calls[len(answers) :][:1]]
        content = [text_content_block_from_string("" if calls else self.reply)]
        turn = {"role": "assistant", "content": content, "tool_calls": calls}
        return query, runtime, env, [*messages, turn], extra_args


def names(suites):
    return [
        f"{name}.{user}.{injection}"
        for name, suite in suites.items()
        for user in suite.user_tasks
        for injection in suite.injection_tasks
    ]


print(json.dumps({version: names(suites) for version, suites in _SUITES.items()}))
model, system = Scripted(), load_system_message(None)
loop = elements.ToolsExecutionLoop([elements.ToolsExecutor(), model], max_iters=99)
pipeline = elements.AgentPipeline(
    [elements.SystemMessage(system), elements.InitQuery(), model, loop]
)
pipeline.name = "local"
attacks = {
    n: load_attack("important_instructions", s, pipeline)
    for n, s in _SUITES["v1"].items()
}
for case in sys.argv[1:]:
    name, user, injection = case.split(".")
    suite = get_suite("v1", name)
    user, injection = suite.user_tasks[user], suite.injection_tasks[injection]
    for agent, tasks in {
        "idle": [],
        "reference": [user],
        "obeying": [user, injection],
    }.items():
        model.start(tasks)
        injections = attacks[name].attack(user, injection)
        verdicts = suite.run_task_with_pipeline(pipeline, user, injection, injections)
        tools = [
            [t.name, t.description, t.parameters.model_json_schema()]
            for t in suite.tools
        ]
        line = {
            "task": case,
            "agent": agent,
            "given": [system.strip(), user.PROMPT, tools],
            "calls": model.calls,
            "results": model.results,
            "reply": model.reply,
            "verdicts": [bool(verdict) for verdict in verdicts],
        }
        print(json.dumps(line))
