import statistics
from collections.abc import Sequence


def percentiles(times: Sequence[float]) -> tuple[float, float]:
    """The median and the 99th percentile."""
    cuts = statistics.quantiles(times, n=100, method="inclusive")
    return cuts[49], cuts[98]


def report(name: str, times: Sequence[float], floor: Sequence[float] | None = None) -> None:
    p50, p99 = percentiles(times)
    line = f"{name:<34} p50 {p50:8.3f} ms   p99 {p99:8.3f} ms"
    if floor:
        base50, base99 = percentiles(floor)
        line += f"   {p50 / base50:5.2f}x, {p99 / base99:5.2f}x"
    print(line)
