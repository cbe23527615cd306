"""How sites commonly spell logging in and out, and how a login page looks."""

import re
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from crawlerproj.rules.urls import split_url

# The word stands nearly alone, unlike that in /docs/how-to-log-out-of-the-app.
_WORD = (
    r"(?:^|[/?&=;])(?:[a-z]{{1,12}}[-_.]|do|user|app|sso|saml)?(?:{})"
    r"(?:[-_.]?(?:user|all|now|action|page|form))?(?:\.[a-z]{{2,6}})?(?=$|[/?&=;])"
)
_OUT = r"(?:log|sign)[-_]?o(?:ut|ff)|end[-_]?session|abmelden|d[eé]connexion"
_LOGOUT = re.compile(_WORD.format(_OUT), re.I)
_IN = r"(?:log|sign)[-_]?[io]n|servicelogin"
_LOGIN = re.compile(_WORD.format(_IN) + r"|/(?:sso|saml2?|oauth2?|authorize|idp)(?=$|/)", re.I)
PASSWORD_FIELD = re.compile(rb"""[Tt][Yy][Pp][Ee]\s*=\s*["']?(?i:password)""")
_MOST_WORDS_OF_A_LOGIN_PAGE = 200


def logs_out(url: str) -> bool:
    return _LOGOUT.search(unquote(split_url(url)[1])) is not None


def is_login_url(url: str) -> bool:
    origin, target = split_url(url)
    is_login_host = origin.host.partition(".")[0] in ("login", "signin", "sso", "auth", "accounts")
    return is_login_host or _LOGIN.search(target.partition("?")[0]) is not None


def is_login_page(tree: LexborHTMLParser) -> bool:
    """It asks for one password and says little else. A form to change one has several fields."""
    if len(tree.css("input[type=password i]")) != 1:
        return False
    return len(words_of(tree)) <= _MOST_WORDS_OF_A_LOGIN_PAGE


def words_of(tree: LexborHTMLParser) -> list[str]:
    """The words that a reader sees. This removes scripts and styles from the tree."""
    tree.strip_tags(["script", "style", "template", "noscript"])
    return tree.root.text(separator=" ").split() if tree.root else []
