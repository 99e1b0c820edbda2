//! What a request may hold. None of it has a provider fetch, run code, or use another model.

use runner_model::provider::Api;

/// Names are parted by spaces, and one that ends in `*` stands for all that begin so.
pub(super) struct Known {
    pub fields: &'static str,
    /// The kinds that run in the sandbox.
    pub tools: &'static str,
    /// The types of a conversation's items and blocks; for Gemini, the fields of a part.
    pub content: &'static str,
}

/// By header. Each beta is named with its date, since a new version can do new things.
pub(super) const BETAS: [(&str, &str); 3] = [
    (
        "anthropic-beta",
        "claude-code-20250219 effort-2025-11-24 interleaved-thinking-2025-05-14 \
         dev-full-thinking-2025-05-14 redact-thinking-2026-02-12 thinking-token-count-2026-05-13 \
         thinking-display-updates-2026-08-18 thinking-binding-controls-2026-08-01 \
         fine-grained-tool-streaming-2025-05-14 token-efficient-tools-2025-02-19 \
         token-counting-2024-11-01 pdfs-2024-09-25 prompt-caching-2024-07-31 \
         prompt-caching-scope-2026-01-05 extended-cache-ttl-2025-04-11 \
         context-1m-2025-08-07 context-management-2025-06-27 compact-2026-01-12 \
         model-context-window-exceeded-2025-08-26 output-128k-2025-02-19 output-300k-2026-03-24 \
         structured-outputs-2025-11-13 structured-outputs-2025-12-15 task-budgets-2026-03-13 \
         computer-use-2024-10-22 computer-use-2025-01-24 computer-use-2025-11-24 \
         mid-conversation-system-2026-04-07 mid-conversation-output-config-2026-07-01 \
         mid-conversation-tool-changes-2026-07-01 mid-conversation-system-clear-at-2026-08-21 \
         per-turn-control-2026-07-01",
    ),
    ("openai-beta", "responses=experimental"),
    ("x-codex-beta-features", "remote_compaction_v2"),
];

/// Within Gemini's `generationConfig`, which can also route a call to another model.
pub(super) const GEMINI_SETTINGS: &str = "temperature topP topK seed maxOutputTokens \
    candidateCount stopSequences presencePenalty frequencyPenalty responseLogprobs logprobs \
    responseMimeType responseSchema responseJsonSchema responseFormat responseModalities \
    mediaResolution thinkingConfig";

pub(super) fn of(api: Api) -> Known {
    match api {
        Api::Anthropic => Known {
            fields: "model messages system tools tool_choice stream max_tokens temperature top_p \
                     top_k stop_sequences thinking output_config output_format metadata \
                     cache_control context_management service_tier inference_geo",
            tools: "custom bash_* text_editor_* computer_* memory_*",
            content: "text image document search_result thinking redacted_thinking tool_use \
                      tool_result tool_reference tool_addition tool_removal compaction",
        },
        Api::OpenaiChat => Known {
            fields: "model messages tools tool_choice parallel_tool_calls functions function_call \
                     stream stream_options max_tokens max_completion_tokens temperature top_p n \
                     stop seed presence_penalty frequency_penalty logit_bias logprobs top_logprobs \
                     response_format reasoning_effort verbosity prediction modalities audio user \
                     metadata store safety_identifier service_tier cache_control prompt_cache_* \
                     top_k min_p min_tokens repetition_penalty repeat_penalty random_seed usage \
                     reasoning include_reasoning thinking enable_thinking chat_template_kwargs \
                     guided_* structured_outputs grammar json_schema cache_prompt",
            tools: "function custom",
            content: "text refusal thinking image_url video_url audio_url input_audio file",
        },
        Api::OpenaiResponses => Known {
            fields: "model input instructions tools tool_choice parallel_tool_calls stream \
                     stream_options max_output_tokens temperature top_p top_logprobs text \
                     reasoning include store previous_response_id truncation context_management \
                     user metadata client_metadata safety_identifier service_tier prompt_cache_*",
            tools: "function custom namespace tool_search local_shell apply_patch \
                    computer_use_preview",
            content: "message agent_message reasoning additional_tools configuration_update \
                      compaction compaction_trigger context_compaction item_reference \
                      function_call* custom_tool_call* local_shell_call* apply_patch_call* \
                      computer_call* tool_search_call tool_search_output text input_text \
                      output_text reasoning_text refusal encrypted_content input_image input_file \
                      input_audio",
        },
        Api::Gemini => Known {
            fields: "model contents systemInstruction tools toolConfig generationConfig \
                     safetySettings labels generateContentRequest",
            tools: "functionDeclarations",
            content: "text thought thoughtSignature inlineData fileData functionCall \
                      functionResponse videoMetadata mediaResolution partMetadata",
        },
    }
}

pub(super) fn has(list: &str, name: &str) -> bool {
    list.split(' ')
        .any(|known| known.strip_suffix('*').map_or(known == name, |start| name.starts_with(start)))
}
