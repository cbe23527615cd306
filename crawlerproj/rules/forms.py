"""What a browser sends for a form, by the HTML standard."""

import re
from collections.abc import Iterator, Mapping
from secrets import token_hex
from urllib.parse import urlencode

from selectolax.lexbor import LexborHTMLParser, LexborNode
from w3lib.encoding import resolve_encoding

from crawlerproj.rules.links import parse_html

SUBMITS = "input[type=submit i], input[type=image i], button:not([type=button i], [type=reset i])"
_MARK = "crawlerproj-stretch"
_MARK_IN_TEXT = re.compile(f" {_MARK}=[0-9]+ ")
_STRETCH = re.compile(r"(?=</?form[\s/>])", re.IGNORECASE)
_TAG = re.compile(r"<(?:form|input|select|textarea|button)(?=[\s/>])", re.IGNORECASE)
_ENABLED = ":not([disabled], fieldset[disabled] > *, fieldset[disabled] > :not(legend) *)"


def form_tree(html: str) -> LexborHTMLParser:
    """A control belongs to the form that was open in the source, wherever the tree has it."""
    stretches = enumerate(_STRETCH.split(html))
    return parse_html("".join(_TAG.sub(rf"\g<0> {_MARK}={n} ", text) for n, text in stretches))


class Form:
    def __init__(self, tree: LexborHTMLParser, node: LexborNode) -> None:
        """`tree` comes from `form_tree`."""
        self._node, own = node, f'[{_MARK}="{node.attrs.get(_MARK)}"]'
        query = f":is(input, select, textarea, button):is([form], {own}, form{own} *){_ENABLED}"
        self._controls = [c for c in tree.css(query) if c.attrs.get("form", node.id) == node.id]
        self._submits = {each.mem_id for each in tree.css(SUBMITS)}
        fields = [each for each in self._controls if each.mem_id not in self._submits]
        self.names = {_value(each, "name") for each in fields}
        self.passwords = [_value(each, "name") for each in fields if _type(each) == "password"]

    def submission(self, given: Mapping[str, str], encoding: str) -> tuple[str, str, str, bytes]:
        """The action as written, the method, the content type, and the body or query."""
        buttons = [each for each in self._controls if each.mem_id in self._submits]
        named = (each for each in buttons if given.get(_value(each, "name")) == _value(each))
        button = next(named, buttons[0] if buttons else self._node)
        action, method, kind = (
            _value(button, f"form{name}", _value(self._node, name))
            for name in ("action", "method", "enctype")
        )
        accepted = _value(self._node, "accept-charset").replace(",", " ").split()
        encoding = next(filter(None, map(resolve_encoding, accepted)), encoding)
        encoding = "utf-8" if encoding.startswith("utf-16") else encoding
        entries, left = [], dict(given)
        for control in self._controls:
            if (name := _value(control, "name")) in left:
                entries.append((name, left.pop(name)))
            elif name not in given and (control is button or control.mem_id not in self._submits):
                entries += self._entries(control, name, encoding)
        entries += left.items()
        pairs = [(_bytes(name, encoding), _bytes(value, encoding)) for name, value in entries]
        method = "POST" if method.lower() == "post" else "GET"
        return action, method, *_encoded(pairs, kind.lower() if method == "POST" else "")

    def _entries(self, control: LexborNode, name: str, encoding: str) -> Iterator[tuple[str, str]]:
        kind = _type(control)
        if kind == "image":
            yield from ((f"{name}.{axis}".lstrip("."), "0") for axis in "xy")
        elif not name or kind in ("button", "reset"):
            return
        elif control.tag == "select":
            yield from ((name, value) for value in _selected(control))
        elif control.tag == "textarea":
            yield name, _MARK_IN_TEXT.sub("", control.text())
        elif kind in ("checkbox", "radio"):
            group = [
                c for c in self._controls if _value(c, "name") == name and "checked" in c.attrs
            ]
            if "checked" in control.attrs and (kind == "checkbox" or control is group[-1]):
                yield name, _value(control, default="on")
        elif kind == "hidden" and name.lower() == "_charset_":
            yield name, encoding.replace("cp125", "windows-125").replace("utf", "UTF")
        else:
            is_labelled = control.tag == "input" and kind == "submit"
            yield name, _value(control, default="Submit" if is_labelled else "")


def _value(node: LexborNode, name: str = "value", default: str = "") -> str:
    return _MARK_IN_TEXT.sub("", node.attrs.get(name, default) or "")


def _bytes(text: str, encoding: str) -> bytes:
    return re.sub(r"\r\n?|\n", "\r\n", text).encode(encoding, "xmlcharrefreplace")


def _type(node: LexborNode) -> str:
    return _value(node, "type").lower()


def _selected(select: LexborNode) -> list[str]:
    enabled = select.css("option:not([disabled], optgroup[disabled] *)")
    chosen = select.css("option[selected]")
    if "multiple" not in select.attrs:
        chosen = chosen[-1:] or (enabled[:1] if _value(select, "size") in ("", "0", "1") else [])
    sent = {each.mem_id for each in enabled}
    return [_value(o, default=" ".join(o.text().split())) for o in chosen if o.mem_id in sent]


def _encoded(pairs: list[tuple[bytes, bytes]], kind: str) -> tuple[str, bytes]:
    if kind == "multipart/form-data":
        boundary = token_hex(16)
        part = f'--{boundary}\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n'.encode()
        body = b"".join(part % (name.replace(b'"', b"%22"), value) for name, value in pairs)
        return f"{kind}; boundary={boundary}", body + f"--{boundary}--\r\n".encode()
    if kind == "text/plain":
        return kind, b"".join(b"%s=%s\r\n" % pair for pair in pairs)
    query = urlencode(pairs, safe="*").replace("~", "%7E")
    return "application/x-www-form-urlencoded", query.encode()
