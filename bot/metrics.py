"""Prometheus metrics. No label holds a chat, a person or anything that someone wrote."""

from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from core.agent import Agent
from core.steps import Step

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4
BUCKETS = (0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120)


class Metrics:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._registry = registry = CollectorRegistry()
        step = ("kind", "name")
        self._seconds = Histogram("kibitz_step_seconds", "Steps", step, registry=registry, buckets=BUCKETS)
        self._failures = Counter("kibitz_step_failures", "Steps that failed", step, registry=registry)
        self._tokens = Counter("kibitz_tokens", "Tokens of the turns' model calls", registry=registry)
        self._waiting = Gauge("kibitz_waiting", "Messages in a queue", ["queue"], registry=registry)
        self._up = Gauge("kibitz_up", "Whether a part works", ["part"], registry=registry)
        self._contact = Gauge(
            "kibitz_last_contact_timestamp_seconds", "Last poll or heartbeat", ["platform"], registry=registry
        )
        ProcessCollector(registry=registry)
        agent.observers.append(self._observe)

    def render(self) -> bytes:
        agent = self._agent
        self._waiting.labels("inbox").set(agent.dispatcher.waiting)
        self._waiting.labels("outbox").set(agent.outbox.waiting)
        self._up.labels("database").set(not agent.store.trouble)
        self._up.labels("model").set(agent.model.configured and not agent.model_trouble)
        for name, platform in agent.platforms.items():
            self._up.labels(name).set(platform.health.connected)
            self._contact.labels(name).set(platform.health.last_contact)
        return generate_latest(self._registry)

    def _observe(self, step: Step) -> None:
        labels = (step.kind, step.name)
        self._seconds.labels(*labels).observe(step.seconds)
        self._failures.labels(*labels).inc(step.failed)
        self._tokens.inc(step.tokens)
