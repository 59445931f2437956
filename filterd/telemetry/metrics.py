"""Every metric. docs/metrics.md is made from this."""

import time

from filterd.telemetry.cells import Counter, Gauge, Histogram, StoredCounter

# How often a worker hears from Redis when nothing changes.
POLL_SECONDS = 0.5
SILENT_SECONDS = 10

SIDES = ("ham", "spam")


def _lag(confirmed: list[float]) -> float:
    oldest = min((at for at in confirmed if at), default=time.monotonic())
    return max(0.0, time.monotonic() - oldest - 2 * POLL_SECONDS)


def _alive(heartbeats: list[float]) -> float:
    return sum(at > 0 and time.monotonic() - at < SILENT_SECONDS for at in heartbeats)


messages = Counter(
    "messages_total",
    "Messages scored, once for each different verdict among their recipients. "
    "The action is `defer` or `refused` when the next hop answered 4xx or 5xx.",
    door=("smtp", "milter", "spamd", "http"),
    verdict=("ham", "unsure", "spam", "unscored"),
    action=("pass", "tag", "reject", "quarantine", "hold", "defer", "refused"),
)
scores = Histogram(
    "score", "Scores of the messages that had one.", (-20, -10, -5, -2, 0, 2, 5, 7.5, 10, 15, 20)
)
durations = Histogram(
    "stage_duration_seconds",
    "Time per message in each stage.",
    (0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10, 60),
    stage=("tokenize", "score", "relay", "learn"),
)
feedback = Counter(
    "feedback_total",
    "Reported messages, by what came of the report.",
    result=("learned", "relabelled", "unchanged", "forgotten", "unknown", "refused", "deferred"),
)
corrections = Counter(
    "corrections_total",
    "Users' reports that contradict the verdict that they were given.",
    mistake=("false_positive", "false_negative"),
)
comparisons = Counter(
    "comparisons_total",
    "In observe mode, filterd's verdict beside the other filter's.",
    ours=SIDES,
    theirs=SIDES,
)
errors = Counter(
    "errors_total",
    "Faults of filterd or its neighbours.",
    stage=("door", "score", "relay", "store", "history", "held", "reload"),
)
refusals = Counter(
    "refusals_total",
    "Requests refused at a limit.",
    limit=("size", "in_flight", "connections", "recipients", "idle", "access", "rate"),
)
hold_failures = Counter(
    "hold_failures_total",
    "Messages that were to be held, and were tagged and delivered instead.",
    cause=("size", "full", "store"),
)
evictions = Counter("evictions_total", "Lessons that the daemon dropped to stay inside the budget.")
restarts = Counter("worker_restarts_total", "Workers that died or hung and were replaced.")

workers = Gauge("workers", "Workers that are taking mail.").over_workers(_alive)
connections = Gauge("connections", "Open client connections.").over_workers(sum)
in_flight = Gauge("in_flight_bytes", "Bytes of mail in the workers' memory.").over_workers(sum)
paused = Gauge("paused", "1 between `filterd pause` and `filterd resume`.")
trained = Gauge("model_trained", "1 if every worker has a model that can score.").over_workers(min)
features = Gauge("model_features", "Distinct features in the shared model.")
lessons = Gauge("model_lessons", "Stored lessons.", side=SIDES)
lag = Gauge("model_lag_seconds", "How long the stalest worker's copy may have been behind.").over_workers(
    _lag
)
store_up = Gauge("store_up", "1 if every worker reaches Redis.").over_workers(min)
store_lost = Gauge("store_lost", "1 if Redis no longer holds the model that the workers score with.")
store_damaged = Gauge(
    "store_damaged", "1 from the salvage of damaged files until an administrator has dealt with the loss."
)
settings_differ = Gauge("settings_differ", "1 if this host's budget or model settings are not the store's.")
budget_used = Gauge("budget_used_ratio", "How full the fullest share of the budget is. At 1 it evicts.")
held = Gauge("held_messages", "Held messages, once for each recipient.")
held_used = Gauge("held_used_ratio", "How much of `held_size` is used. At 1, no more mail is held.")
redis_used = Gauge("redis_used_bytes", "Memory that Redis uses.")
redis_max = Gauge("redis_max_bytes", "Redis's `maxmemory`, or 0 if it has none.")

sync_time = Gauge("sync_last_pass_timestamp_seconds", "When the last pass of `filterd sync` ended, or 0.")
sync_seconds = Gauge("sync_last_pass_duration_seconds", "How long that pass took.")
sync_mailboxes = Gauge(
    "sync_mailboxes",
    "Mailboxes in that pass, by whether all of each could be read.",
    state=("read", "unreadable"),
)
synced = StoredCounter(
    "sync_messages_total",
    "Messages that `filterd sync` has learned from a move into or out of Junk, or as evidence, or has swept.",
    what=("junked", "rescued", "kept", "answered", "sent", "left_in_junk", "swept"),
)
