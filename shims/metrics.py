"""Prometheus metrics. Requests are tallied in plain numbers, and the client library is loaded by the first scrape."""

import logging
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prometheus_client import Metric

logger = logging.getLogger(__name__)

Gauges = Callable[[], Mapping[str, int]]

CONTENT_TYPE = b"text/plain; version=0.0.4; charset=utf-8"

_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0, 300.0)
# Clients choose the method, and each new label would be a time series for good.
_METHODS = {
    "completion/complete",
    "initialize",
    "logging/setLevel",
    "ping",
    "prompts/get",
    "prompts/list",
    "resources/list",
    "resources/read",
    "resources/subscribe",
    "resources/templates/list",
    "resources/unsubscribe",
    "server/discover",
    "subscriptions/listen",
    "tasks/cancel",
    "tasks/get",
    "tasks/list",
    "tasks/result",
    "tasks/update",
    "tools/call",
    "tools/list",
}


@dataclass(slots=True)
class _Series:
    outcomes: dict[str, int] = field(default_factory=dict)
    buckets: list[int] = field(default_factory=lambda: [0] * (len(_BUCKETS) + 1))
    seconds: float = 0


class Metrics:
    def __init__(self) -> None:
        self._series: defaultdict[tuple[str, str], _Series] = defaultdict(_Series)
        self._logs_requests = logger.isEnabledFor(logging.DEBUG)

    def observe(self, era: str, method: str, outcome: str, seconds: float) -> None:
        method = method if method in _METHODS else "other"
        series = self._series[era, method]
        series.outcomes[outcome] = series.outcomes.get(outcome, 0) + 1
        series.buckets[bisect_left(_BUCKETS, seconds)] += 1
        series.seconds += seconds
        if self._logs_requests:
            fields = {"era": era, "method": method, "outcome": outcome, "seconds": round(seconds, 4)}
            logger.debug("request", extra=fields)

    def exposition(self, gauges: Gauges) -> bytes:
        from prometheus_client import generate_latest

        return generate_latest(_Collector(self, gauges))

    def families(self) -> Iterator["Metric"]:
        from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily

        requests = CounterMetricFamily("mcp_shim_requests", "Finished requests.", labels=["era", "method", "outcome"])
        durations = HistogramMetricFamily(
            "mcp_shim_request_duration_seconds", "Time from a request to its response.", labels=["era", "method"]
        )
        bounds = [*map(str, _BUCKETS), "+Inf"]
        for labels, series in sorted(self._series.items()):
            for outcome, count in sorted(series.outcomes.items()):
                requests.add_metric([*labels, outcome], count)
            durations.add_metric(labels, list(zip(bounds, accumulate(series.buckets), strict=True)), series.seconds)
        yield requests
        yield durations


@dataclass
class _Collector:
    metrics: Metrics
    gauges: Gauges

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client import PROCESS_COLLECTOR
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        yield from self.metrics.families()
        for name, value in self.gauges().items():
            family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            yield family(f"mcp_shim_{name}", f"{name.replace('_', ' ').capitalize()}.", value)
        yield from PROCESS_COLLECTOR.collect()
