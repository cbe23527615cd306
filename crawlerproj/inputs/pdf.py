"""PDF files, read by PDFium as Chrome reads them."""

from collections.abc import Iterator
from contextlib import closing
from ctypes import c_int, c_long, create_string_buffer
from functools import cached_property
from typing import Any

from pypdfium2 import PdfDocument, PdfiumError, raw  # type: ignore[import-untyped]

from crawlerproj.inputs.parsed import Parsed
from crawlerproj.inputs.source import Source
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.mentions import Mention

# PDFium joins a word that was hyphenated at the end of a line, and marks the place.
_PLAIN = str.maketrans({"\ufffe": None, "\x02": None, "\r": None, "\xa0": " "})
_TARGET_OF = {
    raw.PDFACTION_URI: raw.FPDFAction_GetURIPath,
    raw.PDFACTION_REMOTEGOTO: lambda _, *rest: raw.FPDFAction_GetFilePath(*rest),
}


class Pdf(Parsed):
    """A link's line is its page, and its column is its number on that page."""

    def __init__(self, source: Source) -> None:
        try:
            self._pdf = PdfDocument(source.body)
            pages = [dict.fromkeys(self._links_on(page)) for page in self._pages()]
        except PdfiumError as error:
            is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
            raise FetchError(Reason.ENCRYPTED if is_locked else Reason.DAMAGED) from None
        mentions: list[Mention] = []
        for index, links in enumerate(pages):
            # The text below has one character for each link, and a line break after each page.
            placed = enumerate(links, len(mentions) + index)
            mentions += [Mention(url, at, at + 1, f"page {index + 1}") for at, url in placed]
        super().__init__(source, mentions)
        self.text = "\n".join("*" * len(links) for links in pages)
        self.title = self._pdf.get_metadata_value("Title").strip()

    @cached_property
    def texts(self) -> list[str]:
        texts = [page.get_textpage().get_text_range().translate(_PLAIN) for page in self._pages()]
        images = (page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]) for page in self._pages())
        if not any(map(str.strip, texts)) and any(map(any, images)):
            raise FetchError(Reason.SCANNED)
        return texts

    def anchors(self) -> list[str]:
        names = [f"page={index + 1}" for index in range(len(self._pdf))]
        for index in range(raw.FPDF_CountNamedDests(self._pdf)):
            raw.FPDF_GetNamedDest(self._pdf, index, None, size := c_long())
            raw.FPDF_GetNamedDest(self._pdf, index, name := create_string_buffer(size.value), size)
            names.append(name.raw.decode("utf-16-le", "replace").rstrip("\0"))
        return names

    def _pages(self) -> Iterator[Any]:
        for page in self._pdf:
            with closing(page):
                yield page

    def _links_on(self, page: Any) -> Iterator[str]:
        position, link = c_int(), raw.FPDF_LINK()
        while raw.FPDFLink_Enumerate(page, position, link):
            action = raw.FPDFLink_GetAction(link)
            if read := _TARGET_OF.get(raw.FPDFAction_GetType(action)):
                target = create_string_buffer(read(self._pdf, action, None, 0))
                read(self._pdf, action, target, len(target))
                yield target.value.decode(errors="replace")


parse = Pdf
