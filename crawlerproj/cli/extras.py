from importlib.util import find_spec

from crawlerproj.errors import RunError


def require_deploy_extra() -> None:
    if find_spec("scrapyd_client") is None:
        raise RunError(
            "scrapyd-client is not installed; in the clone, run: pip install '.[deploy]'"
        )
