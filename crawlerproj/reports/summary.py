"""A run in figures: as data for `summary=FILE`, and as lines for a terminal."""

from typing import Any

from crawlerproj.outcomes import outcome_of
from crawlerproj.run import Run


def summarize(run: Run) -> dict[str, Any]:
    return {
        "spider": run.name,
        "exit_status": int(run.exit_status),
        "error": run.error,
        "started": run.started.isoformat(timespec="seconds"),
        "seconds": round(run.seconds, 3),
        "accepted": run.tally.accepted,
        "outcomes": run.tally.by_outcome(),
        "reasons": run.tally.by_reason(),
        "rows": run.tally.rows,
        "bytes": run.tally.bytes,
    }


def closing_line(run: Run) -> str:
    parts = []
    reasons = run.tally.by_reason()
    for outcome, count in run.tally.by_outcome().items():
        causes = [
            f"{n:,} {reason}" for reason, n in reasons.items() if outcome_of(reason) == outcome
        ]
        parts.append(f"{count:,} {outcome}" + (f" ({', '.join(causes)})" if causes else ""))
    urls = f"{run.tally.accepted:,} URL{'' if run.tally.accepted == 1 else 's'}"
    return f"{urls} in {run.seconds:.1f} s, {readable_size(run.tally.bytes)}: {', '.join(parts)}"


def readable_size(size: int) -> str:
    return f"{size / 1024**2:,.1f} MB" if size >= 1024**2 else f"{size / 1024:.1f} KB"
