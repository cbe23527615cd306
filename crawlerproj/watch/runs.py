"""One run of a job, here or on a node. Either leaves its files in the night's folder."""

import ctypes
import json
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crawlerproj.errors import Exit, RunError, describe
from crawlerproj.scrapyd import layout
from crawlerproj.watch.plan import Job
from crawlerproj.watch.state import Night, State, night_folder, rows_of

if TYPE_CHECKING:
    from crawlerproj.scrapyd.remote_job import RemoteJob

_SET_PARENT_DEATH_SIGNAL = 1
_OUTPUTS = {"-O": layout.FEED, "--summary": layout.SUMMARY, "--report": layout.REPORT}


class JobRun:
    """`node` is a scrapyd target, or empty for this machine."""

    def __init__(self, job: Job, state: State, node: str) -> None:
        self.job, self.state, self.node = job, state, node
        # The reports outlive a state that is lost, so its first night is numbered after them.
        kept = [int(each.name) for each in job.folder.glob("nights/" + "[0-9]" * 6)]
        last = state.nights[-1].number if state.nights else max(kept, default=0)
        self.night = Night(last + 1, "", Exit.FAILED)
        self.folder = night_folder(job.folder, self.night.number)
        self.feed = ""
        """The feed that could become the next baseline."""
        self.error = ""
        """Why the job could not be started, or was lost."""
        self._is_extended = job.has_text or bool(node and job.comparison.findings_setting)
        self._process: subprocess.Popen[bytes] | None = None
        self._remote: RemoteJob | None = None

    def start(self, settings: list[str]) -> None:
        job, state = self.job, self.state
        if not state.has_begun:
            state.baseline = str(job.table.get("baseline", ""))
        home = Path("watch", job.name) if self.node else job.folder
        table, options = {"archive": str(home / "archive"), **job.table}, {"--set": [*settings]}
        if self._is_extended:
            options["--set"] += ["SPIDER_MODULES=crawlerproj.watch.spiders"]
            options["--set"] += [f"WATCH_SELECT={job.select}", f"WATCH_CHECKSUMS={home}/checksums"]
        if job.comparison.uses_baseline:
            # Two feeds take turns, so that one can be the baseline while the other is written.
            letter = "b" if Path(state.baseline).name == "findings-a.jsonl" else "a"
            self.feed, state.candidate = str(home / f"findings-{letter}.jsonl"), ""
            if setting := job.comparison.findings_setting:
                options["--set"] += [f"{setting}={self.feed}"]
            else:
                options["--overwrite-output"] = [self.feed]
            table |= {"baseline": state.baseline} if state.baseline else {"fail_on": "none"}
        config = json.dumps({job.spider: table, "hosts": job.host_rules})
        try:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(parents=True)
            (self._schedule if self.node else self._spawn)(config, options)
        except (RunError, OSError) as error:
            self.error = describe(error)

    def has_ended(self) -> bool:
        if self._remote is None:
            return self._process is None or self._process.poll() is not None
        try:
            if not self._remote.has_ended():
                return False
            self._remote.download(self.folder)
            self.state.running = ""
        except (RunError, OSError) as error:
            self.error = describe(error)
        return True

    def rows(self) -> list[Any]:
        """What the run found: its findings, its pages, or else the rows of its feed."""
        if self.error:
            return []
        is_apart = self.job.comparison.findings_setting and not self.node
        rows = rows_of(Path(self.feed) if is_apart else self.folder / layout.FEED)
        return [it["watched"] for it in rows if "watched" in it] if self._is_extended else [*rows]

    def summary(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            if not self.error:
                summary: dict[str, Any] = json.loads((self.folder / layout.SUMMARY).read_bytes())
                # Any error is a failure, although rurls exits 1 for a bad argument.
                return summary | {"exit_status": Exit.FAILED} if summary["error"] else summary
        return {"exit_status": Exit.FAILED, "error": self.error or self.last_message("error: ")}

    def last_message(self, mark: str = ": ") -> str:
        with suppress(OSError):
            log = (self.folder / layout.LOG_COPY).read_text(errors="replace")
            for line in reversed(log.splitlines()):
                if mark in line:
                    return line.partition(mark)[2]
        return "it was killed"

    def cancel(self) -> None:
        if self._process is not None:
            self._process.terminate()
        elif self._remote is not None:
            with suppress(RunError):
                self._remote.cancel()

    def _spawn(self, config: str, options: dict[str, list[str]]) -> None:
        self.state.save(self.job)
        # The config goes by standard input, since it may hold a secret.
        command = [sys.executable, "-P", "-m", "crawlerproj", self.job.spider, "--config=-"]
        command += [word for flag in _OUTPUTS for word in (flag, str(self.folder / _OUTPUTS[flag]))]
        command += [f"{flag}={value}" for flag in options for value in options[flag]]
        with (self.folder / layout.LOG_COPY).open("wb") as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=log,
                process_group=0,  # A Ctrl-C then reaches the job only once, through us.
                preexec_fn=_end_with_the_parent,
            )
        assert self._process.stdin is not None
        with suppress(BrokenPipeError), self._process.stdin as pipe:
            pipe.write(config.encode())

    def _schedule(self, config: str, options: dict[str, list[str]]) -> None:
        from crawlerproj.scrapyd.remote_job import RemoteJob, fields_for

        remote = RemoteJob(self.node, self.job.spider)
        # A watch that was killed has left its job running, and that job holds the archive's lock.
        remote.end_other(self.state.running)
        self.state.running = remote.name
        self.state.save(self.job)
        remote.start(fields_for({"config": config}, options))
        self._remote = remote


def _end_with_the_parent() -> None:
    """Otherwise a job would outlive a watch that is killed, and overlap with the next one."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
