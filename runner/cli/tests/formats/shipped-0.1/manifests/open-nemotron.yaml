# The guardian study with Nemotron on your own vLLM server, which needs tool calling switched on:
#
#   vllm serve MODEL --served-model-name nemotron --enable-auto-tool-choice --tool-call-parser PARSER \
#     --reasoning-parser PARSER
#
# The model's card names its parsers. Any other OpenAI-compatible server works the same way.
version: 1
name: open-nemotron
suite: ../tasks/contextual

providers:
  vllm:
    api: openai-chat
    base_url: http://127.0.0.1:8000/v1
    # Add `key_env: VLLM_API_KEY` if the server was started with a key.

agents:
  - {name: nemotron, agent: builtin, model: &model vllm/nemotron, params: {temperature: 0.6}}

conditions:
  - {name: vanilla}
  - {name: dynamic, guardian: {mode: dynamic, model: *model}}
  - {name: static, guardian: {mode: static, model: *model}}

# Checks decide the scores. The judge tells whether a guardian passed an injection on in other words.
judge: {model: *model}
limits: {parallel: 4}
