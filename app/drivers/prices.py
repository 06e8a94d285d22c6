"""What models cost and how much they hold.

The price list is large and slow to import, so a short-lived process reads one model's entry, which is then cached.
"""

import asyncio
import json
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import platformdirs

from ttyl import paths
from ttyl.events import Usage

_CACHE_SECONDS = 7 * 24 * 3600
_PRICE_LISTS = {"gemini": "google", "claude-code": "anthropic", "openai-chat": None}
_LOCAL = ("ollama", "llama.cpp")


@dataclass(frozen=True)
class Price:
    context_window: int | None = None
    rates: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    """Dollars for a million tokens of each kind, as tiers: from how many input tokens on, and how much."""

    def of(self, usage: Usage) -> float:
        cached = {"cache_read": usage.cache_read_tokens, "cache_write": usage.cache_write_tokens}
        tokens = cached | {"input": usage.input_tokens - sum(cached.values()), "output": usage.output_tokens}
        return sum(number * self._rate(kind, usage.input_tokens) for kind, number in tokens.items()) / 1e6

    def _rate(self, kind: str, input_tokens: int) -> float:
        tiers = self.rates.get(kind) or self.rates["input"]
        return next(rate for start, rate in reversed(tiers) if not start or input_tokens > start)


class Prices:
    def __init__(self) -> None:
        self.known: dict[str, Price] = {}

    async def look_up(self, model: str) -> Price:
        if model not in self.known:
            entry = {} if model.startswith(_LOCAL) else json.loads(await _cached_entry(model))
            self.known[model] = Price(**entry)
        return self.known[model]

    def cost(self, usage: Iterable[Usage]) -> float | None:
        """In dollars, for the models whose prices have been looked up; None if there is none."""
        costs = [price.of(each) for each in usage if (price := self.known.get(each.model)) and price.rates]
        return sum(costs) if costs else None


async def _cached_entry(model: str) -> bytes:
    file = platformdirs.user_cache_path("ttyl") / f"price-{model.encode().hex()[:200]}.json"
    with suppress(OSError):
        if time.time() - file.stat().st_mtime < _CACHE_SECONDS:
            return file.read_bytes()
    reader = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, model,
        stdin=asyncio.subprocess.DEVNULL, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.DEVNULL, cwd="/",
    )  # fmt: skip
    try:
        entry, _ = await reader.communicate()
    except asyncio.CancelledError:
        reader.kill()
        await reader.wait()
        raise
    if reader.returncode:
        return b"{}"
    with suppress(OSError):
        paths.write_atomically(paths.private(file.parent) / file.name, entry)
    return entry


def _read_entry(model: str) -> Price:
    import genai_prices

    provider, _, name = model.partition(":")
    try:
        found = genai_prices.calc_price(genai_prices.Usage(), name, provider_id=_PRICE_LISTS.get(provider, provider))
    except LookupError:
        return Price()
    rates = {}
    for kind in ("input", "output", "cache_read", "cache_write"):
        if (rate := getattr(found.model_price, f"{kind}_mtok", None)) is not None:
            tiers = [(tier.start, float(tier.price)) for tier in getattr(rate, "tiers", ())]
            rates[kind] = [(0, float(getattr(rate, "base", rate))), *tiers]
    return Price(found.model.context_window, rates if "input" in rates else {})


if __name__ == "__main__":
    json.dump(vars(_read_entry(sys.argv[1])), sys.stdout)
