"""The metrics of all workers, as Prometheus reads them."""

from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import CONTENT_TYPE_LATEST as CONTENT_TYPE
from prometheus_client import Metric as Family
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from filterd.telemetry.cells import Gauge, Histogram, Metric, board

__all__ = ["CONTENT_TYPE", "render"]


def render() -> bytes:
    return generate_latest(_Collector())


class _Collector:
    def collect(self) -> Iterator[Family]:
        totals = [sum(cells) for cells in zip(*board.rows, strict=True)]
        for metric in Metric.all:
            if isinstance(metric, Histogram):
                histogram = HistogramMetricFamily(metric.name, metric.about, labels=metric.labels)
                bounds = [*(str(float(bound)) for bound in metric.bounds), "+Inf"]
                for labels, at in metric.cells.items():
                    buckets = list(zip(bounds, accumulate(totals[at + 1 : at + metric.width]), strict=True))
                    histogram.add_metric(labels, buckets, totals[at])
                    if metric.bounds[0] < 0:  # The library leaves these out when values can be negative.
                        histogram.add_sample(metric.name + "_count", {}, buckets[-1][1])
                        histogram.add_sample(metric.name + "_sum", {}, totals[at])
                yield histogram
                continue
            kind = GaugeMetricFamily if type(metric) is Gauge else CounterMetricFamily
            family = kind(metric.name, metric.about, labels=metric.labels)
            for labels, at in metric.cells.items():
                family.add_metric(labels, metric.value(*labels) if isinstance(metric, Gauge) else totals[at])
            yield family
