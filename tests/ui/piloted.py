"""The console command or `scrapy`, with Textual's pilot in the window.

Each line on the socket $PILOT names keys to press, and is answered with the text on the screen.
"""

import asyncio
import json
import os
import runpy
import socket
import sys
from functools import partialmethod
from pathlib import Path

from crawlerproj.ui.window import Window


async def obey(pilot):
    reader, writer = await asyncio.open_connection(
        sock=socket.socket(fileno=int(os.environ["PILOT"]))
    )
    while keys := (await reader.readline()).decode():
        if keys == "crash\n":
            pilot.app.call_later(lambda: 1 / 0)
            return
        if keys.startswith("/"):
            Path(keys.strip()).write_text(pilot.app.export_screenshot(title="crawlerproj"))
        else:
            await pilot.press(*keys.split())
        lines = [strip.text for strip in pilot.app.screen._compositor.render_strips()]
        writer.write(json.dumps("\n".join(lines)).encode() + b"\n")


Window.run_async = partialmethod(Window.run_async, auto_pilot=obey)
runpy.run_module(sys.argv.pop(1), run_name="__main__")
