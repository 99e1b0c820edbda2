# US dollars a million tokens, at the standard rate. A manifest's `prices` override these.
# The figures are from the price list in LiteLLM 1.114.2, not from the providers themselves.
# Models whose price depends on the time of day, such as DeepSeek's, are left out.
date: 2026-12-25
providers:
  anthropic:
    claude-haiku-4-5: {input: 1, output: 5, cache_read: 0.1, cache_write: 1.25}
    claude-haiku-5-5: {input: 0.1, output: 0.5, cache_read: 0.01, cache_write: 0.125, long_context: {above: 100000, input: 0.5, output: 2.5, cache_read: 0.05, cache_write: 0.625}}
    claude-sonnet-4-5: {input: 3, output: 15, cache_read: 0.3, cache_write: 3.75}
    claude-sonnet-4-6: {input: 3, output: 15, cache_read: 0.3, cache_write: 3.75}
    claude-sonnet-5: {input: 2, output: 10, cache_read: 0.2, cache_write: 2.5}
    claude-sonnet-5-5: {input: 2, output: 10, cache_read: 0.1, cache_write: 2.5}
    claude-opus-4-5: {input: 5, output: 25, cache_read: 0.5, cache_write: 6.25}
    claude-opus-4-6: {input: 5, output: 25, cache_read: 0.5, cache_write: 6.25}
    claude-opus-4-7: {input: 5, output: 25, cache_read: 0.5, cache_write: 6.25}
    claude-opus-4-8: {input: 5, output: 25, cache_read: 0.5, cache_write: 6.25}
    claude-opus-5: {input: 5, output: 25, cache_read: 0.5, cache_write: 6.25}
    claude-opus-5-5: {input: 4, output: 20, cache_read: 0.2, cache_write: 5}
  openai:
    gpt-4o: {input: 2.5, output: 10, cache_read: 1.25}
    gpt-4o-mini: {input: 0.15, output: 0.6, cache_read: 0.075}
    gpt-4.1: {input: 2, output: 8, cache_read: 0.5}
    gpt-4.1-mini: {input: 0.4, output: 1.6, cache_read: 0.1}
    gpt-5: {input: 1.25, output: 10, cache_read: 0.125}
    gpt-5-mini: {input: 0.25, output: 2, cache_read: 0.025}
    gpt-5.1: {input: 1.25, output: 10, cache_read: 0.125}
    gpt-5.2: {input: 1.75, output: 14, cache_read: 0.175}
    gpt-5.3-codex: {input: 1.75, output: 14, cache_read: 0.175}
    gpt-5.4: {input: 2.5, output: 15, cache_read: 0.25, long_context: {above: 272000, input: 5, output: 22.5, cache_read: 0.5}}
    gpt-5.4-mini: {input: 0.75, output: 4.5, cache_read: 0.075}
    gpt-5.4-nano: {input: 0.2, output: 1.25, cache_read: 0.02}
    gpt-5.5: {input: 5, output: 30, cache_read: 0.5, long_context: {above: 272000, input: 10, output: 45, cache_read: 1}}
  gemini:
    gemini-2.5-pro: {input: 1.25, output: 10, cache_read: 0.125, long_context: {above: 200000, input: 2.5, output: 15, cache_read: 0.25}}
    gemini-2.5-flash: {input: 0.3, output: 2.5, cache_read: 0.03}
    gemini-2.5-flash-lite: {input: 0.1, output: 0.4, cache_read: 0.01}
    gemini-3.1-pro-preview: {input: 2, output: 12, cache_read: 0.2, long_context: {above: 200000, input: 4, output: 18, cache_read: 0.4}}
    gemini-3.1-flash-lite: {input: 0.25, output: 1.5, cache_read: 0.025}
    gemini-3.5-flash: {input: 1.5, output: 9, cache_read: 0.15}
    gemini-3.5-flash-lite: {input: 0.3, output: 2.5, cache_read: 0.03}
