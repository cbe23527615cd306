"""linkcheck's findings as workflow commands, which GitHub Actions shows beside the source."""

from crawlerproj.jobs.linkcheck.formats.text import DOUBTFUL, LABELS, LinkPrinter, message
from crawlerproj.jobs.linkcheck.rows import LinkRow

_IN_MESSAGES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTIES = {**_IN_MESSAGES, **str.maketrans({":": "%3A", ",": "%2C"})}


class GithubPrinter(LinkPrinter):
    def finish(self) -> None:
        """GitHub shows only the first few of each level, so those that fail the run come first."""
        self.console.many_results(_line("error", "title=linkcheck", why) for why in self.shortfalls)
        if unchecked := self.place.run.unchecked:
            self.console.result(_line("notice", "title=linkcheck", unchecked))
        self.console.many_results(map(self._command, self.failing_first))

    def _command(self, row: LinkRow) -> str:
        level = "error" if row.fails else "warning" if row.verdict in DOUBTFUL else "notice"
        properties: dict[str, object] = {}
        text = self.located_message(row)
        if file := self.repository_file_of(row):
            properties, text = {"file": file, "line": row.line, "col": row.column}, message(row)
            if row.end and row.end[0] == row.line:
                properties["endColumn"] = row.end[1]
        properties["title"] = LABELS[row.verdict]
        listed = ",".join(
            f"{name}={str(value).translate(_IN_PROPERTIES)}"
            for name, value in properties.items()
            if value
        )
        return _line(level, listed, text)


def _line(level: str, properties: str, text: str) -> str:
    # The runner also knows an older form of command, which may stand anywhere in a line.
    return f"::{level} {properties}::{text.translate(_IN_MESSAGES)}".replace("##[", "##%5B")
