"""What the name of a header, a cookie or a form's field says about its value."""

import re

from crawlerproj.rules.patterns import lazy_compile

_CREDENTIAL = lazy_compile(
    "auth|cookie|cred|jwt|key|pass|pwd|secret|sess|sid(?!e)|(?<!de)sig|token", re.IGNORECASE
)
_USER = lazy_compile(
    r"(?:user|user.?name|login|login.?name|mail|account|^u|^log|^name|[^a-z]name)\W*$",
    re.IGNORECASE,
)
_CODE = lazy_compile(r"(?=.*[0-9])(?=.*[A-Za-z])[\w+=.~%-]{8,}")
_LONG_CODE = lazy_compile(r"(?=.*[0-9])[^@]{16,}")
_PASSWORD = lazy_compile(
    r"pass|pwd?\W*$|kennwort|senha|contrase|wachtwoord|secret|token|key|otp|pin\W*$|code\W*$|^p$",
    re.IGNORECASE,
)


def is_credential_name(name: str) -> bool:
    return _CREDENTIAL.search(name) is not None


def is_user_name(name: str, value: str = "") -> bool:
    """A user name is not a secret. But a cookie called "user" may hold a token instead."""
    return _USER.search(name.strip()) is not None and not _LONG_CODE.fullmatch(value)


def is_password_name(name: str) -> bool:
    """This is the test for forms, where a field such as session[language] is not a secret."""
    return _PASSWORD.search(name) is not None and not is_user_name(name)


def is_credential(name: str, value: str) -> bool:
    """Whether a server may identify the user by this header."""
    is_named = is_credential_name(name) or is_user_name(name)
    return is_named or _CODE.fullmatch(value.strip()) is not None
