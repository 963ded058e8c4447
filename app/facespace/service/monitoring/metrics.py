"""Prometheus metrics. No label here holds anything that a user wrote."""

from collections.abc import Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30)
_STAGES = ("decode", "detect", "embed", "match")


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "facespace_requests",
            "Requests answered.",
            ["method", "route", "status"],
            registry=registry,
        )
        self.request_seconds = Histogram(
            "facespace_request_seconds",
            "Time to answer a request.",
            ["method", "route"],
            buckets=_SECONDS,
            registry=registry,
        )
        stage_seconds = Histogram(
            "facespace_stage_seconds",
            "Time in each stage of identifying a photo.",
            ["stage"],
            buckets=_SECONDS,
            registry=registry,
        )
        faces = Counter(
            "facespace_faces", "Faces searched for, by outcome.", ["outcome"], registry=registry
        )
        self.queue_depth = Gauge(
            "facespace_queue_depth",
            "Work that is waiting or running: this server's `requests`, and everyone's `jobs`.",
            ["queue"],
            registry=registry,
        )
        self._stages = {stage: stage_seconds.labels(stage) for stage in _STAGES}
        self.named_faces, self.unknown_faces = faces.labels("named"), faces.labels("unknown")

    def observe_stages(self, seconds: Mapping[str, float]) -> None:
        for stage, spent in seconds.items():
            self._stages[stage].observe(spent)
