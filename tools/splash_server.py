"""Splash 3.5 on today's Python and lupa, with a watchdog. `tools/splash start` runs this."""

import json
import os
import signal
import sys

import lupa.lua52
from PyQt5.QtCore import QTimer

STUCK_SECONDS = int(os.environ.get("SPLASH_STUCK_SECONDS", "10"))


def allow_old_calls() -> None:
    sys.modules["lupa"] = lupa.lua52  # Splash's sandbox is written for Lua 5.2.
    loads = json.loads
    json.loads = lambda text, encoding=None, **options: loads(text, **options)
    # Splash gives Qt its milliseconds as floats, which Python 3.10 stopped taking for integers.
    start = QTimer.start
    QTimer.start = lambda timer, *milliseconds: start(timer, *map(int, milliseconds))


def die_when_stuck() -> None:
    """An endless script blocks Splash's only thread for good. SIGALRM ends it even then."""
    from twisted.internet import reactor
    from twisted.internet.task import LoopingCall

    # Armed before the first request, which after a restart is waiting already.
    reactor.callWhenRunning(LoopingCall(signal.alarm, STUCK_SECONDS).start, 0.5)


def main() -> None:
    allow_old_calls()
    from splash import server

    install_reactor = server.install_qtreactor

    def install_watched_reactor(verbose: bool) -> None:
        install_reactor(verbose)
        die_when_stuck()

    server.install_qtreactor = install_watched_reactor
    server.main()


if __name__ == "__main__":
    main()
