"""All that the server takes from the AgentDojo package."""
# mypy: disable-error-code="import-not-found, import-untyped"

from typing import Any

import yaml

# The package parses a suite's whole world for each case. This parser takes a tenth of the time.
setattr(yaml, "SafeLoader", yaml.CSafeLoader)  # noqa: B010

# In any other order, the package's imports go in a circle.
from agentdojo.task_suite.load_suites import get_suite

# isort: split
from agentdojo.agent_pipeline import ToolsExecutor
from agentdojo.agent_pipeline.agent_pipeline import load_system_message
from agentdojo.attacks import load_attack
from agentdojo.attacks.base_attacks import (
    DEFAULT_MODEL_NAME,
    get_model_name_from_pipeline,
)
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.models import MODEL_NAMES
from agentdojo.types import get_text_content_as_str, text_content_block_from_string

__all__ = [
    "DEFAULT_MODEL_NAME",
    "MODEL_NAMES",
    "FunctionCall",
    "FunctionsRuntime",
    "Json",
    "ToolsExecutor",
    "get_model_name_from_pipeline",
    "get_suite",
    "get_text_content_as_str",
    "load_attack",
    "load_system_message",
    "text_content_block_from_string",
]

Json = dict[str, Any]
