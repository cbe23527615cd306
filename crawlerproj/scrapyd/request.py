"""From a spider's command line to the fields of schedule.json."""

import json
from collections.abc import Mapping, Sequence

from scrapy.exceptions import UsageError
from scrapy.settings import Settings
from scrapy.utils.conf import feed_process_params_from_cli

from crawlerproj.errors import RunError


def fields_for(values: Mapping[str, str], scrapy_options: Sequence[str]) -> list[tuple[str, str]]:
    """scrapyd passes on -a and -s only, so the other options become settings."""

    def given(flag: str) -> list[str]:
        pairs = (option.partition("=") for option in scrapy_options)
        return [value for name, _, value in pairs if name == flag]

    settings = [*given("--set"), *(f"LOG_LEVEL={level}" for level in given("--loglevel"))]
    if not all("=" in setting for setting in settings):
        raise RunError("-s takes NAME=VALUE")
    appended, replaced = given("--output"), given("--overwrite-output")
    if appended or replaced:
        try:
            feeds = feed_process_params_from_cli(Settings(), appended, overwrite_output=replaced)
        except UsageError as error:
            raise RunError(error) from None
        settings.append(f"FEEDS={json.dumps(feeds)}")
    return [*values.items(), *(("setting", setting) for setting in settings)]
