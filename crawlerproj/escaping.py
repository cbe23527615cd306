"""Keeps text from pages and users from acting on a terminal, a spreadsheet or an XML parser."""

import re

_BIDI = "\u202a-\u202e\u2066-\u2069"
_TERMINAL_CONTROLS = re.compile(f"[\x00-\x08\x0a-\x1f\x7f-\x9f{_BIDI}\ud800-\udfff]")
# A pipe may end in a terminal too, so only the harmless spacing characters pass.
_PIPE_CONTROLS = re.compile("[\x00-\x08\x0a\x0d-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff]")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_FORMULA_STARTS = ("=", "+", "-", "@")


def printable(text: str, *, terminal: bool = True) -> str:
    return (_TERMINAL_CONTROLS if terminal else _PIPE_CONTROLS).sub(_spell, text)


def xml_text(text: str) -> str:
    return _NOT_XML.sub(_spell, text)


def csv_cell(text: str) -> str:
    if text[:1].isalnum():
        return text
    risky = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if risky else text


def from_csv_cell(cell: str) -> str:
    return cell[1:] if csv_cell(cell[1:]) == cell else cell


def _spell(match: re.Match[str]) -> str:
    code = ord(match[0])
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
