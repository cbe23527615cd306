"""linkcheck's findings as JUnit XML: a test case for each document."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from crawlerproj.escaping import printable, xml_text
from crawlerproj.jobs.linkcheck.formats.text import LinkPrinter, message
from crawlerproj.jobs.linkcheck.rows import LinkRow


class JunitPrinter(LinkPrinter):
    def finish(self) -> None:
        by_document: dict[str, list[LinkRow]] = {page: [] for page in self.pages}
        for row in self.findings:
            by_document.setdefault(row.source or row.url, []).append(row)
        failures = sum(any(row.fails for row in rows) for rows in by_document.values())
        counts = {"tests": str(len(by_document)), "failures": str(failures), "errors": "0"}
        root = Element("testsuites", counts)
        suite = SubElement(root, "testsuite", counts, name="linkcheck")
        for document, rows in by_document.items():
            case = SubElement(suite, "testcase", classname="linkcheck", name=_safe(document))
            if failing := [row for row in rows if row.fails]:
                more = f" and {len(failing) - 1} more" if failing[1:] else ""
                failure = SubElement(case, "failure", message=_safe(message(failing[0]) + more))
                failure.text = self._listing(failing)
            if others := [row for row in rows if not row.fails]:
                SubElement(case, "system-out").text = self._listing(others)
        indent(root)
        self.console.write(tostring(root, encoding="utf-8", xml_declaration=True) + b"\n")

    def _listing(self, rows: list[LinkRow]) -> str:
        return "\n".join(_safe(self.located_message(row)) for row in rows)


def _safe(text: str) -> str:
    return xml_text(printable(text))
