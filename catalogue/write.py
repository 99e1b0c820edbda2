"""write.py WHEEL: print runner's catalogue of models, from the list in a LiteLLM wheel."""

import datetime
import json
import re
import sys
import zipfile
from pathlib import Path
from typing import Any

Row = dict[str, Any]

LIST = "litellm/model_prices_and_context_window_backup.json"

# Our name for each of the list's providers.
PROVIDERS = {
    "anthropic": "anthropic",
    "openai": "openai",
    "gemini": "gemini",
    "deepseek": "deepseek",
    "azure": "azure",
    "bedrock": "bedrock",
    "bedrock_converse": "bedrock",
    "vertex_ai-anthropic_models": "vertex",
    "vertex_ai-language-models": "vertex",
}

# Released after the list was made, at their predecessors' rates and limits by the
# provider's price page. Each is used only until the list has it.
SAME_AS = {
    "claude-sonnet-5-6": "claude-sonnet-5-5",
    "claude-opus-5-6": "claude-opus-5-5",
}

RATES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cache_read": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
}

# OpenAI keeps a long write for 12 hours. Anthropic's hour costs what runner assumes.
LONG_WRITE = {"cache_write_long": "cache_creation_input_token_cost_above_12hr"}
SERVICE_TIERS = ("flex", "priority", "ultrafast")


def rates(row: Row, tier: str = "") -> Row:
    found = {
        ours: row.get(theirs + tier, row.get(theirs))
        for ours, theirs in (RATES | LONG_WRITE).items()
    }
    return {name: round(rate * 1e6, 6) for name, rate in found.items() if rate}


def multiples(row: Row) -> Row:
    """A service tier is left out unless it multiplies all its rates alike."""
    named = row.get("provider_specific_entry", {})
    found = {name: named[name] for name in ("fast", "us") if name in named}
    if regional := row.get("regional_endpoint_uplift_multiplier"):
        found["regional"] = regional
    for tier in SERVICE_TIERS:
        ratios = [
            row[f"{rate}_{tier}"] / row[rate]
            for rate in RATES.values()
            if row.get(rate) and f"{rate}_{tier}" in row
        ]
        if ratios and max(ratios) < 1.05 * min(ratios):
            found[tier] = round(max(ratios), 3)
    return found


def price(row: Row) -> Row | None:
    """None where one figure would be wrong for some calls."""
    plain = rates(row)
    pattern = r"input_cost_per_token(_above_(\d+)k_tokens)"
    tiers = [match for key in row if (match := re.fullmatch(pattern, key))]
    varies = "off_peak_pricing" in row or "tiered_pricing" in row or len(tiers) > 1
    if varies or not {"input", "output"} <= plain.keys():
        return None
    for tier in tiers:
        plain["long_context"] = {"above": int(tier[2]) * 1000} | rates(row, tier[1])
    if found := multiples(row):
        plain["tiers"] = found
    return plain


def thinking(name: str, row: Row) -> str | None:
    if not row.get("supports_reasoning"):
        return None
    if row.get("supports_adaptive_thinking"):
        return "adaptive"
    return "budget" if re.search("claude|gemini-2", name) else "effort"


def route(name: str, row: Row) -> str | None:
    if row["mode"] == "responses":
        return "responses"
    found = re.search(r"gpt-(\d)(?:\.(\d+))?\b", name)
    version = (int(found[1]), int(found[2] or 0)) if found else (0, 0)
    if version >= (5, 6):
        return "responses-for-tools"
    return "responses-for-effort" if version >= (5, 4) else None


def refuses(name: str, row: Row) -> list[str]:
    """Only for Claude, which is known to answer these with a 400."""
    flags = {
        "sampling": row.get("supports_sampling_params") is False,
        "forced-tools": row.get("supports_forced_tool_use") is False,
        "no-thinking": row.get("thinking_always_on"),
    }
    return [
        what for what, is_refused in flags.items() if is_refused and "claude" in name
    ]


def entry(provider: str, name: str, row: Row) -> Row:
    is_openai = provider in ("openai", "azure") or bool(
        re.search(r"openai\.gpt-\d", name)
    )
    has_new_limit = is_openai and row.get("supports_reasoning")
    profile = {
        "context_tokens": row.get("max_input_tokens"),
        "output_tokens": row.get("max_output_tokens"),
        "thinking": thinking(name, row),
        "route": route(name, row) if is_openai else None,
        "limit_param": "max_completion_tokens" if has_new_limit else None,
        "refuses": refuses(name, row),
        "retires": row.get("deprecation_date"),
        "successor": row.get("successor_model", "").rpartition("/")[2],
    }
    known = {field: value for field, value in profile.items() if value}
    return {"price": price(row), "profile": known}


def catalogue(rows: dict[str, Row]) -> dict[str, Row]:
    entries = {}
    for key, row in rows.items():
        provider = PROVIDERS.get(row.get("litellm_provider", ""))
        name = re.sub(r"^(gemini|deepseek|azure|vertex_ai)/", "", key)
        if not provider or row.get("mode") not in ("chat", "responses") or "/" in name:
            continue
        # The gateway speaks no other maker's format there.
        if provider == "bedrock" and not re.search(r"(anthropic|openai)\.", name):
            continue
        entries[f"{provider}/{name}"] = entry(provider, name, row)
    for name, predecessor in SAME_AS.items():
        entries.setdefault(f"anthropic/{name}", entries[f"anthropic/{predecessor}"])
    return entries


def main(wheel: Path) -> None:
    entries = catalogue(json.loads(zipfile.ZipFile(wheel).read(LIST)))
    today = datetime.datetime.now(datetime.UTC).date()
    source = f"LiteLLM {wheel.name.split('-')[1]}"
    # One model a line, so that a change reads well in a diff.
    lines = [f'"{key}": {json.dumps(entries[key])}' for key in sorted(entries)]
    print(f'{{"date": "{today}", "source": "{source}", "models": {{')
    print(",\n".join(lines))
    print("}}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
