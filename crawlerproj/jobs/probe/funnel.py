"""probe's figures: how many lines passed each stage, and what came back."""

from collections import Counter
from typing import Any

from crawlerproj.jobs.probe.rows import ProbeRow
from crawlerproj.outcomes import Reason

STAGES = ("parse", "host", "dns", "ip", "robots", "page", "done")
_MANY_DROPPED = 0.25


class Funnel:
    def __init__(self) -> None:
        self._last_stages: Counter[str] = Counter()
        self._status_classes: Counter[str] = Counter()
        self._with_robots_file = 0
        self._links = 0

    def add(self, row: ProbeRow) -> None:
        self._last_stages[row.stage] += 1
        self._with_robots_file += row.error == Reason.ROBOTS
        self._links += row.links or 0
        if row.status:
            self._status_classes[f"{row.status // 100}xx"] += 1

    def passed(self) -> dict[str, int]:
        return {
            stage: sum(self._last_stages[later] for later in STAGES[index + 1 :])
            for index, stage in enumerate(STAGES[:-1])
        }

    def details(self, seconds: float, robots_mode: str) -> dict[str, Any]:
        passed = self.passed()
        advice = None
        if robots_mode == "head" and self._with_robots_file > _MANY_DROPPED * passed["ip"]:
            advice = (
                f"robots=head dropped {self._with_robots_file:,} of {passed['ip']:,} hosts that "
                "may have a robots.txt; robots=obey reads their rules instead"
            )
        return {
            "passed": passed,
            "status_classes": dict(sorted(self._status_classes.items())),
            "links": self._links,
            "urls_per_second": round(self._last_stages.total() / seconds, 1),
            "advice": advice,
        }

    def lines(self, seconds: float, robots_mode: str) -> list[str]:
        details = self.details(seconds, robots_mode)
        passed = ", ".join(f"{stage} {n:,}" for stage, n in details["passed"].items())
        statuses = ", ".join(f"{name} {n:,}" for name, n in details["status_classes"].items())
        return [
            f"passed: {passed}",
            f"pages: {statuses or 'none'}; {self._links:,} links; "
            f"{details['urls_per_second']:,.0f} URLs/s",
            *filter(None, [details["advice"]]),
        ]
