"""Makes the top-level spiders/ folder `crawlerproj.spiders` in a checkout.

An installed copy has a real package of that name, which takes precedence over this module.
"""

from pathlib import Path

_FOLDER = Path(__file__).parent.parent / "spiders"
__path__ = [str(_FOLDER)]
__file__ = str(_FOLDER / "__init__.py")  # `scrapy genspider` writes beside this file.
