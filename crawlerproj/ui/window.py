"""The full-screen view. It runs on the crawl's own event loop."""

import asyncio
import sys
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from time import monotonic
from typing import ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Footer, Static, Tree
from textual.widgets.tree import TreeNode

from crawlerproj.errors import Exit
from crawlerproj.escaping import printable
from crawlerproj.reports.summary import readable_size
from crawlerproj.rules.urls import is_web_url, split_url
from crawlerproj.ui.branches import Branch
from crawlerproj.ui.steering import Steering
from crawlerproj.ui.terminal import terminal_lent

_REFRESH_SECONDS = 0.5
_COUNTS_WIDTH = 32
_TITLES = {"site": "Site (space opens a branch)", "hosts": "Hosts", "findings": "Latest findings"}


class Window(App[None]):
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    Static { text-wrap: nowrap; text-overflow: ellipsis }
    #status { background: $primary; text-style: bold }
    #site, #hosts, #findings { border-top: solid $primary; border-title-color: $text }
    #site { height: 1fr; overflow: hidden scroll; background: $background }
    #hosts { height: 20% }
    #findings { height: 6 }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("p", "pause", "pause/resume"),
        Binding("minus", "pace(True)", "slower"),
        Binding("plus,equals_sign", "pace(False)", "faster"),
        Binding("x", "leave_out", "leave out"),
        Binding("q", "quit", "finish now"),
        Binding("ctrl+c", "interrupt", show=False, priority=True),
    ]

    def __init__(self, steering: Steering) -> None:
        super().__init__()
        self.is_ready = asyncio.Event()
        self._steering, self._limiter = steering, steering.network.limiter
        self._site = Tree(Text(), steering.branches.root, id="site")
        self._samples = deque([(monotonic(), 0)], maxlen=8)
        self._borrowed = sys.stdout, sys.stderr, asyncio.get_running_loop().get_task_factory()

    def compose(self) -> ComposeResult:
        yield Static(id="status")
        yield self._site
        yield VerticalScroll(Static(id="states"), id="hosts")
        yield Static(id="findings")
        yield Footer()

    def on_mount(self) -> None:
        # Textual would swallow what the crawl prints, and start the crawl's tasks eagerly.
        sys.stdout, sys.stderr, task_factory = self._borrowed
        asyncio.get_running_loop().set_task_factory(task_factory)
        for name, title in _TITLES.items():
            self.query_one(f"#{name}").border_title = title
        self._site.show_root, self._site.guide_depth = False, 2
        self.set_interval(_REFRESH_SECONDS, self._draw)
        self._steering.run.on_stop(self.exit)
        self.is_ready.set()

    def on_tree_node_expanded(self) -> None:
        self._draw_branches(self._site.root, 0)

    def action_pause(self) -> None:
        running = self._limiter.running
        (running.clear if running.is_set() else running.set)()
        self._draw()

    def action_pace(self, slower: bool) -> None:
        self._steering.change_pace(slower=slower)
        self._draw()

    def action_leave_out(self) -> None:
        node = self._site.cursor_node
        if node and node.data and not self._steering.leave_out(node.data):
            self.notify("This branch holds a start. q finishes the whole run.")
        self._draw()

    async def action_quit(self) -> None:
        self._steering.finish()
        self.exit()

    def action_interrupt(self) -> None:
        self._steering.run.stop(Exit.INTERRUPTED)

    def _handle_exception(self, error: Exception) -> None:
        """Textual's own report would print local variables, which may hold secrets."""
        self._steering.run.fail(error)
        self.panic()

    def _draw(self) -> None:
        steering, run, root = self._steering, self._steering.run, self._steering.branches.root
        (then, before), now = self._samples[0], monotonic()
        self._samples.append((now, steering.answers))
        rate, gap = (steering.answers - before) / (now - then), self._limiter.least_gap
        state = "running" if self._limiter.running.is_set() else "PAUSED"
        pace = f"{state} with delay={gap:g}" if gap else state
        status = (
            f" {run.name}  {pace}  {rate:,.1f}/s  "
            f"{root.done:,} done  {root.waiting:,} waiting  {readable_size(run.tally.bytes)}"
        )
        states = [line for _, line in sorted(self._host_lines())]
        panes = {"status": [status], "states": states, "findings": reversed(steering.findings)}
        for name, lines in panes.items():
            self.query_one(f"#{name}", Static).update(Text("\n").join(map(self._text, lines)))
        self._draw_branches(self._site.root, 0)
        self._site.cursor_line = max(self._site.cursor_line, 0)

    def _draw_branches(self, parent: TreeNode[Branch], level: int) -> None:
        """Only the open branches cost any time."""
        for index, (name, branch) in enumerate(parent.data.children.items() if parent.data else ()):
            is_own = level or any(each.startswith(name) for each in self._steering.starts)
            if index == len(parent.children):
                parent.add(Text(), branch, expand=bool(is_own and not level))
            node, is_out = parent.children[index], self._steering.left_out.rejects(branch.prefix)
            node.allow_expand = bool(branch.children)
            label = self._text(f"{'' if branch.children else '  '}{name}")
            mark = f"{'' if is_own else ' (remote)'}{' (left out)' * is_out}"
            width = max(self.size.width - _COUNTS_WIDTH - 2 * (level + node.allow_expand), 30)
            label.truncate(width - len(mark), overflow="ellipsis")
            label.append(mark, "italic").align("left", width)
            label.append(f"{branch.done:>8,} done{branch.waiting:>8,} waiting")
            label.stylize("dim" if is_out or not branch.waiting else "")
            if label != node.label:
                node.set_label(label)
            if node.is_expanded:
                self._draw_branches(node, level + 1)

    def _host_lines(self) -> Iterator[tuple[int, str]]:
        """One for each host that was asked, after a number that puts the busiest first."""
        for site in filter(is_web_url, self._steering.branches.root.children):
            origin = split_url(site).origin
            if (host := self._limiter.hosts.get(origin.host)) is None:
                continue
            state = f"{len(host.transferring)} in flight" if host.active else "idle"
            if (health := self._steering.network.health_of(origin)).is_suspect:
                state = f"given up ({health.given_up.reason})" if health.given_up else "seems down"
            elif (pause := host.paused_until - monotonic()) > 0:
                state = f"backing off for {pause:.0f} s"
            elif gap := max(host.gap, host.delay, self._limiter.least_gap):
                state += f", {gap:.3g} s apart"
            yield -len(host.active) - health.is_suspect, f"{origin.authority:<36} {state}"

    def _text(self, line: str) -> Text:
        """A Text is never read as markup. A line is masked before it is cut."""
        return Text(printable(self._steering.run.secrets.masked(line)[:500]).expandtabs(1))


@asynccontextmanager
async def showing(steering: Steering) -> AsyncIterator[None]:
    """The window closes when the block ends, or as soon as the run stops."""
    window = Window(steering)

    async def show() -> None:
        with steering.run.guard(), terminal_lent(steering.run):
            await window.run_async()
        steering.network.limiter.running.set()  # Nobody could resume it now.
        window.is_ready.set()

    shown = asyncio.create_task(show())
    await window.is_ready.wait()
    try:
        yield
    finally:
        window.exit()
        await shown
