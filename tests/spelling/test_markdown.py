import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from postagger.spelling import markdown
from postagger.spelling.batching import split_batches

FRAGMENTS = [
    *("word ", "word ", "`", "``", "```", "~~~", "\\", "*", "    ", "  ", "\t", "- ", "1. ", "> "),
    *("# ", "\n", "\n", "\n\n", "\r\n", "---", "<pre>", "</pre>", "<div>", "a: "),
]
documents = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map(
    lambda fragments: "".join(part.replace("word", f"w{i}w") for i, part in enumerate(fragments))
)


def mask_blocks(blocks, is_markdown):
    return "".join(batch.masked_text for batch in split_batches(blocks, is_markdown))


@pytest.mark.parametrize("source_format", ["text", "markdown"])
@pytest.mark.parametrize(
    "template",
    [
        "We FIX it.\n\n    we KEEP it\n\n\twe KEEP it\nWe FIX it.",
        "````\n```\nwe KEEP it\n````\nWe FIX it.",
        "~~~ python title=x\n```\nwe KEEP it\n~~~\nWe FIX it.",
        "> ```\n> we KEEP it\n\nWe FIX it.",
        "1. We FIX it.\n\n    we FIX it\n\n       we KEEP it\n   ```\n   we KEEP it\n2. We FIX it.",
        "We FIX `` a ` KEEP b `` and `a KEEP\nb KEEP c` and \\` FIX it.",
        "We FIX <code>a KEEP b</code> and <a title='a KEEP b'\nid='a KEEP b'>FIX</a> it.",
        "<pre>\nwe KEEP it\n\nwe KEEP it\n</pre>\n\n<!-- we KEEP it -->\n<p>We FIX it.</p>",
        "\ufeff---\ntitle: we KEEP it\n\nx: we KEEP it\n---\nWe FIX it.",
        "We *FIX*, **FIX**, ***FIX***, _FIX_, __FIX__, **_FIX_**, ~~FIX~~ and (*FIX it*).",
        "We pass *KEEP and **KEEP to _KEEP or a*KEEP*b.",
        "[We FIX](KEEP) and [KEEP](a) and [we FIX][a KEEP b]\n\n[a KEEP b]: KEEP",
        "# We FIX it\r\n\r\n```\r\nwe KEEP it\r\n```\r\n- we FIX it\r\n",
    ],
)
def test_prose_is_corrected_and_code_is_not(corrector, template, source_format):
    template = template.replace("KEEP", "recieved")
    text, expected = template.replace("FIX", "recieved"), template.replace("FIX", "received")
    assert corrector.correct(text, source_format=source_format) == expected
    lines = text.splitlines(keepends=True)
    assert "".join(corrector.correct_stream(lines, source_format=source_format)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "\tWe recieved it.",
        "Title\n~~~~~\nWe recieved it.",
        "A stray ` mark\na\nb\nWe recieved it.",
        "It said [we recieved it].",
    ],
)
def test_plain_text_is_not_mistaken_for_code(corrector, text):
    assert corrector.correct(text) == text.replace("recieved", "received")
    assert corrector.correct(text, source_format="markdown") == text


@settings(max_examples=400)
@given(documents)
def test_all_code_that_the_parser_finds_is_masked(document):
    masked = mask_blocks([document], is_markdown=True)
    assert len(masked) == len(document)
    for block in MarkdownIt("commonmark").parse(document):
        for token in (block, *(block.children or ())):
            if token.type in ("fence", "code_block", "code_inline"):
                assert not any(word in masked for word in token.content.split() if "w" in word)


@settings(max_examples=400)
@given(documents, st.booleans())
def test_streaming_masks_the_same_words(document, is_markdown):
    lines = document.splitlines(keepends=True)
    streamed, whole = (mask_blocks(blocks, is_markdown) for blocks in (lines, [document]))
    assert re.findall(r"w\d+w", streamed) == re.findall(r"w\d+w", whole)


@given(documents, st.booleans())
def test_sections_mask_the_same_words(document, is_markdown):
    expected = re.findall(r"w\d+w", mask_blocks([document], is_markdown))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(markdown, "_MIN_SECTION_LENGTH", 1)
        assert re.findall(r"w\d+w", mask_blocks([document], is_markdown)) == expected


def test_a_fence_longer_than_the_context_stays_open(corrector):
    code = ["we recieved it\n\n" * (markdown.MAX_CONTEXT_LENGTH // 15)] * 2
    blocks = ["```\n", *code, "```\n"]
    corrected = "".join(corrector.correct_stream([*blocks, "We recieved it."]))
    assert corrected == "".join([*blocks, "We received it."])
