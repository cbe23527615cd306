import tinycss2
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from crawlerproj.rules.css import css_links

PIECES = (
    *("url(", "URL( ", "u\\72 l(", "image-set(", "-webkit-image-set(", "offset(", "format(", "myurl("),
    *("@import", "@import ", "@supports ", "@namespace ", "@media ", "/*", "*/", "/", "\\41 ", "\\)", "\\:"),
    *("a.png", "é", "#", " ", " ", "\n", "\r\n", '"', '"', "'", '"b.png"', ")", ")", "(", "[", "]", "{", "}", ";", ","),
)  # fmt: skip


def by_tinycss2(css):
    tokens = tinycss2.parse_component_value_list(css, skip_comments=True)
    waiting, rule = [(token, None) for token in reversed(tokens)], None
    while waiting:
        token, function = waiting.pop()
        if token.type == "at-keyword":
            assume(function is None)  # No sheet has an at-rule within a function.
            rule = token.lower_value
        elif token.type == "{} block" or token == ";":
            rule = None
        if token.type == "function":
            waiting += [(inner, token.lower_name) for inner in reversed(token.arguments)]
        elif token.type.endswith(" block"):
            waiting += [(inner, None) for inner in reversed(token.content)]
        elif rule not in ("namespace", "supports"):
            is_named = function in ("url", "image-set", "-webkit-image-set") or (
                rule == "import" and not function
            )
            if token.type == "url" or (token.type == "string" and is_named):
                yield token.value


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_the_links_are_those_that_a_full_tokenizer_finds(css):
    expected = [each for each in by_tinycss2(css) if each.strip()[:1] not in ("", "#")]
    assert [link.reference for link in css_links(css)] == expected
