"""How sites commonly spell logging in and out, and how a login page looks."""

import re
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.rules.forms import SUBMITS
from crawlerproj.rules.patterns import lazy_compile
from crawlerproj.rules.urls import split_url

# The word must stand nearly alone, so that /docs/how-to-log-out-of-the-app does not match.
_WORD = (
    r"(?:^|[/?&=;:])(?:[a-z]{{1,12}}[-_.]|[a-z_]{{1,24}}_|do|user|app|sso|saml)?(?:{})"
    r"(?:[-_.]?(?:user|all|now|action|page|form|redirect|confirm|handler))?"
    r"(?:\.[a-z]{{2,6}})?(?=$|[/?&=;])"
)
_OUT = (
    r"(?:log|sign)[-_]?o(?:ut|ff)|end[-_]?session|sessions?/(?:destroy|delete|end)"
    r"|abmelden|ausloggen|uitloggen|d[eé]connexion|cerrar[-_]?sesi[oó]n|wyloguj"
)
_LOGOUT = lazy_compile(_WORD.format(_OUT), re.I)
_IN = r"(?:log|sign)[-_]?[io]n|servicelogin|sessions?/new"
_LOGIN = lazy_compile(_WORD.format(_IN) + r"|/(?:sso|saml2?|oauth2?|authorize|idp)(?=$|/)", re.I)
_ACCOUNT = lazy_compile(r"regist|sign[-_]?up|join|passw|delete|confirm|verify|sudo|2fa|invit", re.I)
_CHANGE = lazy_compile(r"\b(?:new|old)[-_ ]?p|\b(?:change|update|save)\b", re.I)
MAY_BE_A_LOGIN = lazy_compile(rb"""=\s*["']?(?i:password|refresh)""")
_MAX_LOGIN_PAGE_WORDS = 200


def logs_out(url: str) -> bool:
    return _LOGOUT.search(unquote(split_url(url).target)) is not None


def is_login_url(url: str) -> bool:
    origin, target = split_url(url)
    is_login_host = origin.host.partition(".")[0] in ("login", "signin", "sso", "auth", "accounts")
    return is_login_host or _LOGIN.search(target.partition("?")[0]) is not None


def is_account_url(url: str) -> bool:
    """Such a page asks for a password even of a user who is logged in."""
    return _ACCOUNT.search(split_url(url).target) is not None


def is_login_page(tree: LexborHTMLParser) -> bool:
    """A login page has a form that asks for one password, and little text."""
    forms = tree.css("form:has(input[type=password i])") or tree.css("body")
    return any(map(_is_login_form, forms)) and len(words_of(tree)) <= _MAX_LOGIN_PAGE_WORDS


def _is_login_form(form: LexborNode) -> bool:
    """A change of password has several such fields, or says so in its field or its button."""
    fields, buttons = form.css("input[type=password i]"), form.css(SUBMITS)[:1]
    labels = [each.attrs.get("value") or each.text() for each in buttons]
    labels += [each.attrs.get(name) or "" for each in fields for name in ("name", "autocomplete")]
    return len(fields) == 1 and not _CHANGE.search(" ".join(labels))


def words_of(tree: LexborHTMLParser) -> list[str]:
    """The words that a reader sees. This removes scripts and styles from the tree."""
    tree.strip_tags(["script", "style", "template", "noscript"])
    return tree.root.text(separator=" ").split() if tree.root else []
