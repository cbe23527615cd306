"""Makes the top-level spiders/ folder `crawlerproj.spiders` in a checkout.

An installed copy has a real package of that name, which takes precedence over this module.
"""

from pathlib import Path

__path__ = [str(Path(__file__).parent.parent / "spiders")]
