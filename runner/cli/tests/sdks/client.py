"""client.py API MODEL: two turns with a tool and an image, whole and then streamed, by the API's own SDK."""

import base64
import json
import os
import sys
from pathlib import Path

API, MODEL = sys.argv[1:]
# The mock's own replies lack fields that nothing of ours reads.
STRICT = os.environ.get("IS_TRANSLATED") != "false"
SYSTEM, PROMPT, RESULT = "Be brief.", "What is the weather?", "Rain in Oslo."
# Its base64 has both of the symbols in which the two alphabets differ.
IMAGE = b"\x89PNG\xfb\xff\xfb\xff\xbf"
DATA = base64.b64encode(IMAGE).decode()
URL = f"data:image/png;base64,{DATA}"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOL = {"name": "weather", "description": "Looks it up."}


def anthropic_turns(stream):
    import anthropic

    client = anthropic.Anthropic(_strict_response_validation=STRICT).messages
    source = {"type": "base64", "media_type": "image/png", "data": DATA}
    content = [{"type": "text", "text": PROMPT}, {"type": "image", "source": source}]
    messages = [{"role": "user", "content": content}]

    def ask():
        request = {"model": MODEL, "max_tokens": 4000, "messages": messages}
        request |= {"system": SYSTEM, "tools": [TOOL | {"input_schema": SCHEMA}]}
        if not stream:
            return client.create(**request)
        with client.stream(**request) as events:
            return events.get_final_message()

    first = ask()
    call = first.content[-1]
    assert first.stop_reason == "tool_use", first
    result = {"type": "tool_result", "tool_use_id": call.id, "content": RESULT}
    messages.append({"role": "assistant", "content": first.content})
    messages.append({"role": "user", "content": [result]})
    last = ask()
    return call.name, call.input, last.content[-1].text, last.usage.output_tokens


def chat_turns(stream):
    import openai

    client = openai.OpenAI(_strict_response_validation=STRICT).chat.completions
    image = {"type": "image_url", "image_url": {"url": URL}}
    messages = [
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": [{"type": "text", "text": PROMPT}, image]},
    ]
    tools = [{"type": "function", "function": TOOL | {"parameters": SCHEMA}}]

    def ask():
        request = {"model": MODEL, "messages": messages, "tools": tools}
        if not stream:
            return client.create(**request)
        with client.stream(**request, stream_options={"include_usage": True}) as events:
            return events.get_final_completion()

    first = ask().choices[0]
    (call,) = first.message.tool_calls
    assert first.finish_reason == "tool_calls", first
    messages.append(first.message)
    messages.append({"role": "tool", "tool_call_id": call.id, "content": RESULT})
    last = ask()
    text, arguments = last.choices[0].message.content, call.function.arguments
    return call.function.name, json.loads(arguments), text, last.usage.completion_tokens


def responses_turns(stream):
    import openai

    client = openai.OpenAI(_strict_response_validation=STRICT).responses
    image = {"type": "input_image", "image_url": URL}
    items = [
        {"role": "user", "content": [{"type": "input_text", "text": PROMPT}, image]}
    ]
    tools = [TOOL | {"type": "function", "parameters": SCHEMA}]

    def ask():
        request = {
            "model": MODEL,
            "instructions": SYSTEM,
            "input": items,
            "tools": tools,
        }
        if not stream:
            return client.create(**request)
        with client.stream(**request) as events:
            return events.get_final_response()

    first = ask()
    call = first.output[-1]
    items.extend(first.output)
    items.append(
        {"type": "function_call_output", "call_id": call.call_id, "output": RESULT}
    )
    last = ask()
    return (
        call.name,
        json.loads(call.arguments),
        last.output_text,
        last.usage.output_tokens,
    )


def gemini_turns(stream):
    from google import genai
    from google.genai import types

    client = genai.Client()
    tool = types.Tool(function_declarations=[TOOL | {"parameters": SCHEMA}])
    chat = client.chats.create(
        model=MODEL, config={"system_instruction": SYSTEM, "tools": [tool]}
    )

    def ask(parts):
        return (
            list(chat.send_message_stream(parts))[-1]
            if stream
            else chat.send_message(parts)
        )

    image = types.Part.from_bytes(data=IMAGE, mime_type="image/png")
    (call,) = ask([PROMPT, image]).function_calls
    last = ask(
        types.Part.from_function_response(name=call.name, response={"output": RESULT})
    )
    usage = last.usage_metadata
    output = usage.candidates_token_count + (usage.thoughts_token_count or 0)
    return call.name, call.args, last.text, output


TURNS = {
    "anthropic": anthropic_turns,
    "openai-chat": chat_turns,
    "openai-responses": responses_turns,
    "gemini": gemini_turns,
}
for stream in (False, True):
    seen = TURNS[API](stream)
    assert seen == ("weather", {"city": "Tromsø"}, "Take a coat.", 20), seen
Path("done").touch()
print(json.dumps({"type": "done"}))
