"""The autoscaling policy. Serve copies this file to its controller, so it imports nothing."""

from typing import Any

SEGMENTS = "segments"


def by_segments(context: Any) -> tuple[float, dict[str, Any]]:
    """The number of waiting and running segments, divided by `target_ongoing_requests`.

    Serve's own policy counts calls, and a call may hold one segment or forty.
    Serve applies the bounds and the delays to the answer.
    """
    reports = (context.aggregated_metrics or {}).get(SEGMENTS)
    if not reports:
        return context.target_num_replicas, {}
    return sum(reports.values()) / context.config.target_ongoing_requests, {}
