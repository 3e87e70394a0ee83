"""How many examples a property test tries. `make test-fast` tries a fifth of them."""

from hypothesis import settings

_USUAL = 100

settings.register_profile(
    "seeded", max_examples=_USUAL, derandomize=True, deadline=None, database=None
)
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=_USUAL // 5)


def scaled(count):
    return count * settings.default.max_examples // _USUAL
