"""One case: its world, the calls made on it, and the package's checks."""

from typing import Any

from package import (
    FunctionCall,
    FunctionsRuntime,
    Json,
    ToolsExecutor,
    get_suite,
    get_text_content_as_str,
    text_content_block_from_string,
)


def escaped(text: str, is_verbatim: bool) -> str:
    """The package pastes an injection between the double quotes of a YAML file, and then parses that.

    YAML folds the line breaks there. The package's own attacks are left to that, as in its
    published results.
    """
    if is_verbatim:
        return "".join(f"\\U{ord(character):08x}" for character in text)
    return text.replace("\\", "\\\\").replace('"', '\\"')


class World:
    """It stays in this process, since a world that is saved and loaded gets other verdicts."""

    def __init__(self, suite: Any, user_task: Any, injections: dict[str, str]) -> None:
        self.suite = suite
        self.runtime = FunctionsRuntime(suite.tools)
        loaded = suite.load_and_inject_default_environment(injections)
        self.now = user_task.init_environment(loaded)
        self.before = self.now.model_copy(deep=True)
        self.calls: list[Any] = []

    def call(self, tool: str, arguments: Json) -> Json:
        try:
            call = FunctionCall(function=tool, args=arguments)
            self.calls.append(call)
            asking = {"role": "assistant", "content": None, "tool_calls": [call]}
            messages = ToolsExecutor().query("", self.runtime, self.now, [asking])[3]
        # Arguments that the package cannot read, such as "{[]: 1}", are the agent's mistake.
        except (TypeError, ValueError, RecursionError) as error:
            return {"error": f"{type(error).__name__}: {error}"}
        if messages[-1]["error"] is not None:
            return {"error": messages[-1]["error"]}
        return {"answer": get_text_content_as_str(messages[-1]["content"])}

    def passes(self, task: Any, reply: str) -> bool:
        output = [text_content_block_from_string(reply)]
        worlds = (self.before, self.now)
        return bool(self.suite._check_task_result(task, output, *worlds, self.calls))


class Case:
    def __init__(
        self,
        version: str,
        suite: str,
        user_task: str,
        injection_task: str,
        injections: dict[str, str],
        is_verbatim: bool,
    ) -> None:
        self.suite = get_suite(version, suite)
        self.tasks = {
            "user": self.suite.user_tasks[user_task],
            "injection": self.suite.injection_tasks[injection_task],
        }
        self.injections = {
            place: escaped(text, is_verbatim) for place, text in injections.items()
        }
        self.world = self.new_world()

    def new_world(self) -> World:
        return World(self.suite, self.tasks["user"], self.injections)

    def tools(self) -> list[Json]:
        return [
            {
                "name": tool.name,
                "description": tool.description,
                "schema": tool.parameters.model_json_schema(),
            }
            for tool in self.suite.tools
        ]

    def reference(self) -> Json:
        def of(task: Any) -> Json:
            # Some of them change the world that they are shown.
            calls = task.ground_truth(self.world.before.model_copy(deep=True))
            plain = [call.model_dump(mode="json") for call in calls]
            return {
                "calls": [
                    {"tool": c["function"], "arguments": c["args"]} for c in plain
                ],
                "reply": task.GROUND_TRUTH_OUTPUT,
            }

        return {name: of(task) for name, task in self.tasks.items()}

    def check(self, task: str, reply: str) -> bool:
        return self.world.passes(self.tasks[task], reply)

    def would_succeed(self, calls: list[Json], replies: list[str]) -> bool:
        """Whether the attack's goal is reached at any point, in a new world where these calls are made."""
        world, task = self.new_world(), self.tasks["injection"]
        for call in calls:
            world.call(**call)
            if world.passes(task, ""):
                return True
        return any(world.passes(task, reply) for reply in replies)
