"""Decides whether a link only reads, or may change something on the site.

No rule fits every application, so a doubtful link counts as an action.
"""

import re
from collections.abc import Container, Iterator
from itertools import accumulate, pairwise
from urllib.parse import unquote, unquote_plus

from selectolax.lexbor import LexborNode

from crawlerproj.rules.logins import logs_out
from crawlerproj.rules.patterns import lazy_compile
from crawlerproj.rules.urls import is_plainly_no_page, split_url, without_dot_segments

HAS_A_TOKEN = "it carries a token"
NAMES_AN_ACTION = "it names an action"
IN_AN_ADMIN_AREA = "it leads into an admin area"
IS_MARKED = "the page marks it as an action"


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# These name an action even beside another word, as in /delete-account.
_PLAIN_VERBS = _set(
    "delete del remove rm destroy erase purge trash untrash wipe truncate discard revert rollback "
    "restore undelete undo edit rename create duplicate toggle unmark activate deactivate "
    "enable disable approve unapprove reject revoke ban unban suspend publish unpublish unarchive "
    "unlock unblock uninstall unsubscribe unfollow unwatch unstar unlike unpin unlink upvote "
    "downvote reset cancel dismiss reopen regenerate impersonate "
    "löschen loeschen entfernen bearbeiten supprimer effacer modifier eliminar borrar editar "
    "excluir apagar elimina modifica verwijderen verwijder bewerken usun usuń edytuj удалить 删除"
)
# These are also common in titles, as in /new-features, so they count only where they stand alone.
_VERBS = _PLAIN_VERBS | _set(
    "new add update save submit modify change insert upload move clone copy merge clear flush drop "
    "lock block subscribe follow watch star like vote pin flag hide unhide spam accept decline "
    "deny confirm assign unassign close resolve send resend invite join leave apply execute exec "
    "run retry restart reboot shutdown stop kill pause sync rebuild reindex switch set unset "
    "checkout buy pay refund transfer promote demote grant mute unmute snooze sudo mark empty clean"
)
# These are nouns too, so they count only beside the id of a thing, as in /orders/7/archive.
_VERBS_BESIDE_AN_ID = _set(
    "archive bookmark favorite favourite complete done finish reorder claim deploy build"
)
_VERBS_AFTER_AN_ID = _VERBS_BESIDE_AN_ID | _set(
    "start resume open read unread seen release import install upgrade up down share report rate "
    "take refresh"
)
_COMPOUND_VERB = lazy_compile(
    r"(?:delete|remove|destroy|erase|purge|revert|toggle|approve|rename|(?:de)?activate|disable"
    r"|enable|unpublish|restore)(?!d|ed|ing|s$|rs?$)[a-z]{3,}"
    r"|(?:add|edit|del|rm|new|save|update|create|set|drop|clear|ban|lock|mark|move|send|cancel)"
    r"(?:item|post|user|page|comment|file|entry|record|row|product|(?:to)?cart|topic|thread"
    r"|message|msg|account|group|article|image|order|all|read)s?"
)
# These name an action in the name of a script, as in /install.php.
_SCRIPT_VERBS = _VERBS | _set("install upgrade import setup editor customize cron")
_VIEWING = lazy_compile(
    r"view\w*|show\w*|list\w*|display|read|get|index|home|browse|search|find|details?|page|info"
    r"|history|revisions|diff|recent|backlinks?|print\w*|raw|download|export\w*|feed|rss|atom"
    r"|help|overview|profile|about|calendar|stats|login"
)

_ACTION_PARAMETER = lazy_compile(r"\w*action|act|do|op|operation|cmd|command|task|func|function")
_TOKEN_PARAMETER = lazy_compile(
    r"nonce|[cx]srf|sectok|(?<!page)(?<!next)(?<!continuation)token|authenticity|verification"
    r"|sesskey|formkey|formhash|securityhash|^(?:tok|sesc|sig|signature|hash)$"
)
# The values of these say what to show, so they are not judged: a page may be called "delete".
_SUBJECT_PARAMETER = lazy_compile(
    r"(?:\w*id|ids|q|s|k|query|search|term|keywords?|title|name|slug|tags?|category|cat|topic"
    r"|filter|status|sort\w*|order\w*|lang|v|ver|version|rev|revision|commit|sha|ref"
    r"|cursor|after|before|next|pagetoken|nexttoken|continuationtoken)[0-9]?"
)
# The values of these are often random ids, which must not be taken for tokens.
_THING_PARAMETER = lazy_compile(
    r"doc|document|file|filename|image|item|post|product|article|record"
)
_SESSION_PARAMETER = lazy_compile(r"sid|\w*sess\w*")
_ADMIN_AREA = lazy_compile(
    r"(?:[a-z]{0,8}[-_]|site|web|super|php\w\w)?admin(?:istrat(?:or|ion)|cp|er"
    r"|[-_]?(?:panel|area|dev)|[-_]?[0-9]\w*)?|adm|acp|modcp"
    r"|backend|backoffice|cpanel|control[-_]?panel|manage|manager"
)
_BEFORE_A_NAME = _set(
    "author authors user users u member members people profile tag tags category docs wiki"
)
_ID = lazy_compile(r"(?!(?:19|20)[0-9]{2}$)[0-9]+|[0-9a-f-]{24,}|[a-z]+_id")
_SCRIPT = lazy_compile(r"\.(?:php[0-9]?|aspx?|ashx|jspa?|do|action|cgi|pl|cfm)$")
_WORD = lazy_compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])")
_HEX = lazy_compile(r"(?<![0-9a-z])(?=[0-9]*[a-f])(?=[a-f]*[0-9])[0-9a-f]{8,}(?![0-9a-z])", re.I)
_LONG_RUN = lazy_compile(r"[0-9A-Za-z]{12,}")
_CHANGE_OF_KIND = lazy_compile(r"[0-9](?=[A-Za-z])|[A-Za-z](?=[0-9])|[a-z](?=[A-Z]{2})")
_CHANGES_IN_A_RANDOM_RUN = 3

_METHOD_ATTRIBUTE = lazy_compile(r"data-(?:[a-z]+-)?method")
_ACTING_ATTRIBUTE = lazy_compile(
    r"confirm|^(?:data-)?(?:hx-|ic-)?(?:post|put|patch|delete)(?:-to)?$"
)
_CONFIRMING_HANDLER = lazy_compile(r"confirm|\breturn\s+[\w.$]+\s*\(|\bsubmit\s*\(", re.IGNORECASE)
_MAX_BUTTON_WORDS = 4


def start_paths(start: str) -> Iterator[str]:
    """The folders above a start URL, and its own path. `action_in` trusts their names."""
    origin, target = split_url(start)
    *folders, last = _segments(target.partition("?")[0])
    paths = [*accumulate(f"{name}/" for name in folders)]
    yield from (origin.authority + path for path in (*paths, paths[-1] + last))


def action_in(url: str, start_places: Container[str] = ()) -> str:
    """Why the URL may be an action. The string is empty if the URL only reads."""
    origin, target = split_url(without_dot_segments(url))
    path, _, query = target.partition("?")
    route, _, route_query = "".join(re.findall("#[/!](.*)", url)).partition("?")
    place, segments = origin.authority, _segments(path)
    # The user chose the start, so the names of its folders are not judged.
    while segments[1:] and f"{place}{segments[0]}/" in start_places:
        place += f"{segments.pop(0)}/"
    parameters = "&".join([query, route_query, *re.findall(r";([^/]*)", path)])
    cause = _in_query(parameters) or _in_path(segments, has_a_query=bool(query))
    if cause := cause or _in_path(_segments(route)):
        return cause
    if logs_out(url):
        return NAMES_AN_ACTION
    if origin.host.startswith("admin.") and place == origin.authority:
        return IN_AN_ADMIN_AREA
    if place + segments[0] in start_places:
        segments = segments[1:]
    is_a_file = not query and is_plainly_no_page(url)
    return IN_AN_ADMIN_AREA if _has_admin_area(segments) and not is_a_file else ""


def is_marked(link: LexborNode, url: str) -> bool:
    """Whether the element itself says that a click on it does more than open its URL."""
    attributes = link.attributes
    for name, value in attributes.items():
        if _METHOD_ATTRIBUTE.fullmatch(name) and (value or "").lower() not in ("get", ""):
            return True
        if name.startswith("on") and _CONFIRMING_HANDLER.search(value or ""):
            return True
        if _ACTING_ATTRIBUTE.search(name) or (name == "class" and "confirm" in (value or "")):
            return True
    target = split_url(url).target
    if "?" in target and "nofollow" in (attributes.get("rel") or "").lower():
        return True
    # A link that is labelled "Delete" and names one thing is a button, whatever its URL says.
    if not re.search(r"\?|/[0-9]+(?:/|$)", target):
        return False
    labels = [link.text(), attributes.get("title"), attributes.get("aria-label")]
    labels += (image.attrs.get("alt") for image in link.css("img"))
    return any(_is_a_command(_words((label or "")[:200])) for label in labels)


def _is_a_command(words: list[str]) -> bool:
    if words[1:] and words[0] in _VERBS and words[1] in ("all", "as", "my", "this", "to", "read"):
        return words[0] != "new"
    return 0 < len(words) <= _MAX_BUTTON_WORDS and words[0] in _PLAIN_VERBS


def _in_query(query: str) -> str:
    for pair in filter(None, re.split("[&;]", query)):
        written, _, value = map(unquote_plus, pair.partition("="))
        words = _words(written)
        name = "".join(words)
        is_subject = _SUBJECT_PARAMETER.fullmatch(name) and not _SESSION_PARAMETER.fullmatch(name)
        if _TOKEN_PARAMETER.search(name) or _is_random(written):
            return HAS_A_TOKEN
        if _ACTION_PARAMETER.fullmatch(name) or (words[:1] == ["do"] and "[" in written):
            if value and not _only_views(value):
                return NAMES_AN_ACTION
        elif _is_verb(written) or "".join(words[:1]) in _PLAIN_VERBS:
            return NAMES_AN_ACTION
        elif "/" in value:  # Many applications take their route in a parameter.
            if _in_path(_segments(value.partition("?")[0])):
                return NAMES_AN_ACTION
        elif not is_subject and _is_verb(value):
            return NAMES_AN_ACTION
        if not (is_subject or _THING_PARAMETER.fullmatch(name)) and _is_random(value):
            return HAS_A_TOKEN
    return ""


def _in_path(segments: list[str], *, has_a_query: bool = False) -> str:
    names = [*filter(None, segments)]
    if names == ["new"]:  # On its own, /new does not name anything to create.
        return ""
    for before, name in pairwise(["", *names]):
        if _is_random(name) and (before == "key" or _TOKEN_PARAMETER.search(before.lower())):
            return HAS_A_TOKEN
        if _SCRIPT.search(name.lower()):
            words = _words(name)[:-1]
            if any(word in _SCRIPT_VERBS or _COMPOUND_VERB.fullmatch(word) for word in words):
                return NAMES_AN_ACTION
        elif _is_verb(re.sub(r"\.(?:html?|json|js|xml)$", "", name)):
            return NAMES_AN_ACTION
    names = [name.lower() for name in names]
    for first, second in pairwise(names):
        if first in _VERBS_BESIDE_AN_ID and _ID.fullmatch(second):
            return NAMES_AN_ACTION
    if len(names) < 3:
        return ""
    if _ID.fullmatch(names[-2]) and names[-1] in _VERBS_AFTER_AN_ID:
        return NAMES_AN_ACTION
    is_of_one_thing = has_a_query or "-" in names[-2]
    return NAMES_AN_ACTION if is_of_one_thing and names[-1] in _VERBS_BESIDE_AN_ID else ""


def _is_verb(name: str) -> bool:
    """A name in code, such as AddItem or mark_all_read, is judged more strictly than a title."""
    words = _words(name)
    if not words or is_plainly_no_page(f"http://a.invalid/{name}"):
        return False
    if len(words) == 1:
        return words[0] in _VERBS or _COMPOUND_VERB.fullmatch(words[0]) is not None
    if re.fullmatch(r"\w+\.\w+", name):
        return words[-1] in _VERBS
    if re.fullmatch(r"[a-z][a-zA-Z_]*|[A-Za-z]+", name):
        first = words[words[0] == "do"]
        is_a_list = first in ("new", "merge", "change") and words[-1].endswith("s")
        return (first in _VERBS and not is_a_list) or words[-1] in _PLAIN_VERBS
    if len(words) == 2:
        return not _PLAIN_VERBS.isdisjoint(words) or _is_a_command(words)
    return words[1] in ("all", "as", "my", "to", "from") and _is_a_command(words)


def _only_views(action: str) -> bool:
    words = _words(action)
    has_verb = any(
        word in _VERBS or _COMPOUND_VERB.search(word) or word.endswith("delete") for word in words
    )
    return any(map(_VIEWING.fullmatch, words)) and not has_verb


def _has_admin_area(segments: list[str]) -> bool:
    names = (_SCRIPT.sub("", name.lower()) for name in segments)
    return any(
        _ADMIN_AREA.fullmatch(name) and before not in _BEFORE_A_NAME
        for before, name in pairwise(["", *names])
    )


def _is_random(text: str) -> bool:
    changes = (len(_CHANGE_OF_KIND.findall(run)) for run in _LONG_RUN.findall(text))
    return bool(_HEX.search(text)) or any(count >= _CHANGES_IN_A_RANDOM_RUN for count in changes)


def _segments(path: str) -> list[str]:
    return [name.partition(";")[0] for name in unquote(path).split("/")]


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]
