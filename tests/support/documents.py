"""Small documents, written by the formats' rules."""

import io
import zipfile

_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_SCHEMAS = "http://schemas.openxmlformats.org"
_PICTURE = "BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 00> EI"


def pdf(*pages, links=None, destinations=(), is_encrypted=False):
    """A page is its text, or None for a picture. `links` maps a page's number to its URLs."""
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    names = " ".join(f"({name}) [3 0 R /Fit]" for name in sorted(destinations))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R/Names<</Dests<</Names[{names}]>>>>>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]/MediaBox[0 0 600 800]>>",
    ]
    for number, text in enumerate(pages, 1):
        lines = "".join(f"({line})' " for line in (text or "").split("\n"))
        content = _PICTURE if text is None else f"BT /F 12 Tf 14 TL 50 700 Td {lines}ET"
        annotations = "".join(
            f"<</Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI({url})>>>>"
            for url in (links or {}).get(number, ())
        )
        objects += [
            f"<</Type/Page/Parent 2 0 R/Contents {2 + 2 * number} 0 R/Annots[{annotations}]"
            "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
            f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    lock = f"/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>"
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{lock * is_encrypted}>>\n%%EOF".encode()


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def _related(kind, target):
    mode = ' TargetMode="External"' * (kind == "hyperlink")
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships"><Relationship Id="r1" Type="{_OFFICE}/{kind}" Target="{target}"{mode}/></Relationships>'


def docx(text, url="", prologue=""):
    """A paragraph that ends in the link, and then a table."""
    words = "<w:r><w:t xml:space='preserve'>{}</w:t></w:r>".format
    cells = "".join(f"<w:tc><w:p>{words(cell)}</w:p></w:tc>" for cell in ("left", "right"))
    link = f'<w:hyperlink r:id="r1">{words("here")}</w:hyperlink>' * bool(url)
    body = f"<w:p>{words(text[:2])}{words(text[2:])}{link}</w:p><w:tbl><w:tr>{cells}</w:tr></w:tbl>"
    return zipped(
        {
            "_rels/.rels": _related("officeDocument", "word/document.xml"),
            "word/_rels/document.xml.rels": _related("hyperlink", url),
            "word/document.xml": f'{prologue}<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main" xmlns:r="{_OFFICE}"><w:body>{body}</w:body></w:document>',
        }
    )


def pptx(text, url):
    spaces = f'xmlns:p="{_SCHEMAS}/presentationml/2006/main" xmlns:a="{_SCHEMAS}/drawingml/2006/main" xmlns:r="{_OFFICE}"'
    run = f'<a:r><a:rPr><a:hlinkClick r:id="r1"/></a:rPr><a:t>{text}</a:t></a:r>'
    return zipped(
        {
            "_rels/.rels": _related("officeDocument", "ppt/presentation.xml"),
            "ppt/presentation.xml": f'<p:presentation {spaces}><p:sldIdLst><p:sldId id="256" r:id="r1"/></p:sldIdLst></p:presentation>',
            "ppt/_rels/presentation.xml.rels": _related("slide", "slides/a.xml"),
            "ppt/slides/a.xml": f"<p:sld {spaces}><p:cSld><p:spTree><p:sp><p:txBody><a:p>{run}</a:p></p:txBody></p:sp></p:spTree></p:cSld></p:sld>",
            "ppt/slides/_rels/a.xml.rels": _related("hyperlink", url),
        }
    )


def xlsx(text, url):
    spaces = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{_OFFICE}"'
    cells = f'<c r="A1" t="inlineStr"><is><t>{text}</t></is></c><c r="B1"><v>7</v></c>'
    return zipped(
        {
            "_rels/.rels": _related("officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f'<workbook {spaces}><sheets><sheet name="S" sheetId="1" r:id="r1"/></sheets></workbook>',
            "xl/_rels/workbook.xml.rels": _related("worksheet", "worksheets/a.xml"),
            "xl/worksheets/a.xml": f'<worksheet {spaces}><sheetData><row r="1">{cells}</row></sheetData><hyperlinks><hyperlink ref="A1" r:id="r1"/></hyperlinks></worksheet>',
            "xl/worksheets/_rels/a.xml.rels": _related("hyperlink", url),
        }
    )


def odt(text, url):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "text")
    )
    link = f'<text:a xmlns:xlink="http://www.w3.org/1999/xlink" xlink:href="{url}">{text}</text:a>'
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.text",
            "content.xml": f"<office:document-content {spaces}><office:body><office:text><text:p>{link}</text:p></office:text></office:body></office:document-content>",
        }
    )
