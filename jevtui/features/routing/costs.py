"""What a typical turn would cost on a model. Its real length cannot be known beforehand."""

from jevtui.protocol.routing import CatalogModel, Price, Turn

REQUESTS = 4
INPUT_PER_REQUEST = 1500
OUTPUT_PER_REQUEST = 500
# The shortest time for which the large providers keep a prompt cached.
CACHE_SECONDS = 300


def price_at(model: CatalogModel, tokens: int) -> Price | None:
    reached = (price for price in model.prices if price.above < tokens or not price.above)
    return max(reached, key=lambda price: price.above, default=None)


def cached_tokens(turn: Turn) -> int:
    """How much of the conversation the last model still has in its cache."""
    return min(turn.sent_tokens, turn.tokens) if turn.idle_seconds < CACHE_SECONDS else 0


def turn_cost(model: CatalogModel, tokens: int, cached: int = 0) -> float | None:
    """In dollars. None if the catalog has no price."""
    if not (price := price_at(model, tokens)):
        return None
    read, write = price.cache_read or price.input, price.cache_write or price.input
    total = 0.0
    for _ in range(REQUESTS):
        total += cached * read + (tokens - cached) * write + OUTPUT_PER_REQUEST * price.output
        cached, tokens = tokens, tokens + INPUT_PER_REQUEST + OUTPUT_PER_REQUEST
    return total / 1e6
