"""Runs the jobs side by side, but never two on one host."""

import os
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from crawlerproj.errors import Exit, RunError, most_severe
from crawlerproj.escaping import printable
from crawlerproj.files import check_writable, lock
from crawlerproj.reports.summary import counted
from crawlerproj.scrapyd import layout
from crawlerproj.watch.comparison import conclude
from crawlerproj.watch.notifying import Notifier, first_lines
from crawlerproj.watch.page import PAGE, write_changes, write_page
from crawlerproj.watch.plan import Job, Plan
from crawlerproj.watch.runs import JobRun
from crawlerproj.watch.state import Message, State, now

_POLL_SECONDS = 0.05
_JOBS_ON_A_NODE = 2


class Watcher:
    def __init__(self, plan: Plan) -> None:
        """Raises RunError."""
        self._plan, self._notifier, self._is_interrupted = plan, Notifier(plan.notify), False
        check_writable(plan.directory / PAGE, "page")
        lock(plan.directory, f"another watch is using {plan.directory}")
        self._states, self._errors = {name: State() for name in plan.jobs}, dict[str, str]()
        for job in plan.jobs.values():
            with self._keeping_error(job):
                self._states[job.name] = State.load(job)

    def run(self, jobs: list[Job], settings: list[str]) -> int:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._interrupt)
        for job in self._plan.jobs.values():
            with self._keeping_error(job):
                self._send_unsent(job)
        waiting = [*self._assign([job for job in jobs if job.name not in self._errors])]
        running: list[JobRun] = []
        statuses = [self._tell_error(job) for job in jobs if job.name in self._errors]
        write_page(self._plan, self._states, self._errors)
        while waiting or running:
            if self._is_interrupted and Exit.INTERRUPTED not in statuses:
                statuses.append(Exit.INTERRUPTED)
                waiting.clear()
                for run in running:
                    run.cancel()
            for run in [*waiting]:
                if _has_room(run, running):
                    waiting.remove(run)
                    running.append(run)
                    self._start(run, settings)
            for run in [*filter(JobRun.has_ended, running)]:
                running.remove(run)
                statuses.append(self._finish(run))
            time.sleep(_POLL_SECONDS)
        return most_severe(statuses)

    def accept(self, jobs: list[Job]) -> int:
        """The open findings of each job become known ones. Nothing is crawled."""
        for job in jobs:
            state = self._states[job.name]
            if job.name in self._errors:
                raise RunError(self._errors[job.name])
            if state.damage or (job.comparison.uses_baseline and not state.candidate):
                raise RunError(f"the last run of {job.name} was not complete; run it first")
        for job in jobs:
            state = self._states[job.name]
            if not (state.open or (state.candidate and state.nights[-1].is_trouble)):
                _say(f"{job.name}: Nothing to accept")
                continue
            night, lines = state.nights[-1], [*state.open]
            night.look, title = "fine", f"accepted {counted(len(lines), 'finding')}"
            if state.candidate:
                night.status, state.baseline, state.fixed = Exit.DONE, state.candidate, []
            night.headline += f"; {title}"
            state.changes.append(Message(now(), f"{job.name}: {title}", lines[:5]))
            state.known, state.open = state.known + lines, {}
            state.save_trimmed(job)
            _say(f"{job.name}: {title}")
        write_page(self._plan, self._states, self._errors)
        return Exit.DONE

    def _interrupt(self, number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        self._is_interrupted = True

    def _assign(self, jobs: list[Job]) -> Iterator[JobRun]:
        """A job stays on its node. A new one goes to the node with the fewest jobs."""
        nodes = self._plan.targets or [""]
        load = Counter(state.node for state in self._states.values() if state.identity)
        for job in jobs:
            state = self._states[job.name]
            if not state.identity or (node := state.node) not in nodes:
                load[node := min(nodes, key=load.__getitem__)] += 1
            yield JobRun(job, state, node)

    def _start(self, run: JobRun, settings: list[str]) -> None:
        job, state, run.night.started = run.job, run.state, now()
        if state.damage or (state.identity, state.node) != (job.identity, run.node):
            if state.has_begun or state.damage:
                cause = f"Its {state.damage}" if state.damage else "It has another site or node"
                why = f"{cause}, so what it finds now counts as known."
                self._record(state, Message(run.night.started, f"{job.name}: starts afresh", [why]))
                _say(f"{job.name} starts afresh. {why}", sys.stderr)
            state.start_afresh(job.identity, run.node)
        run.start(settings)

    def _finish(self, run: JobRun) -> int:
        job, night = run.job, run.night
        title, items = conclude(run)
        lines = [*first_lines(items)]
        _say(f"{job.name}: {night.headline}")
        if title:
            night.has_changes = True
            self._record(run.state, Message(night.started, f"{job.name}: {title}", lines))
            for line in lines:
                if line not in night.headline:
                    _say(f"  {line}")
        with suppress(OSError):
            (run.folder / layout.FEED).unlink()
        with self._keeping_error(job):
            if title:
                write_changes(run.folder, f"{job.name}: {title}", items)
            run.state.save_trimmed(job)
            self._send_unsent(job)
        with self._keeping_error(job):
            write_page(self._plan, self._states, self._errors)
        return self._tell_error(job) if job.name in self._errors else night.status

    @contextmanager
    def _keeping_error(self, job: Job) -> Iterator[None]:
        """A job whose files cannot be read or written stops no other."""
        try:
            yield
        except RunError as error:
            self._errors.setdefault(job.name, str(error))

    def _tell_error(self, job: Job) -> int:
        """The message cannot be stored, so every run sends it anew."""
        title, error = f"{job.name}: could not run", self._errors[job.name]
        _say(f"{title}: {error}", sys.stderr)
        self._send([Message(now(), title, [error])])
        return Exit.FAILED

    def _record(self, state: State, message: Message) -> None:
        state.changes.append(message)
        if self._plan.notify:
            state.unsent.append(message)

    def _send_unsent(self, job: Job) -> None:
        if (state := self._states[job.name]).unsent:
            self._send(state.unsent)
            state.save(job)

    def _send(self, messages: list[Message]) -> None:
        for failure in self._notifier.send(messages):
            _say(f"crawlerproj watch: {failure}", sys.stderr)


def _has_room(run: JobRun, running: list[JobRun]) -> bool:
    most = _JOBS_ON_A_NODE if run.node else os.cpu_count() or 1
    is_free = sum(each.node == run.node for each in running) < most
    return is_free and not any(run.job.overlaps(each.job) for each in running)


def _say(line: str, stream: TextIO | None = None) -> None:
    with suppress(OSError):
        print(printable(line), file=stream, flush=True)
