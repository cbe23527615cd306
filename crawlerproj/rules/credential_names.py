"""What the name of a header, a cookie or a form's field says about its value."""

import re

_CREDENTIAL = re.compile(
    "auth|cookie|cred|jwt|key|pass|pwd|secret|sess|sid(?!e)|(?<!de)sig|token", re.IGNORECASE
)
_USER = re.compile(
    r"(?:user|user.?name|login|login.?name|mail|account|^u|^log|^name|[^a-z]name)\W*$",
    re.IGNORECASE,
)
_LONG_CODE = re.compile(r"(?=.*[0-9])[^@]{16,}")
_PASSWORD = re.compile(r"pass|pwd?\W*$|secret|token|key|otp|pin\W*$|code\W*$|^p$", re.IGNORECASE)


def is_credential_name(name: str) -> bool:
    return _CREDENTIAL.search(name) is not None


def is_user_name(name: str, value: str = "") -> bool:
    """It says who the user is, which is no secret. A cookie called "user" may hold a token."""
    return _USER.search(name.strip()) is not None and not _LONG_CODE.fullmatch(value)


def is_password_name(name: str) -> bool:
    """For a form, where a field such as session[language] holds no secret."""
    return _PASSWORD.search(name) is not None and not is_user_name(name)
