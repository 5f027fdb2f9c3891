"""Edit scripts: every derived edit must reproduce its lemma."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postagger.morphology.edit_scripts import Edit, build_case_tables, find_edits


def apply_edit(edit, form):
    """The reference implementation, on Python strings."""
    assert form.startswith(edit.old_prefix)
    assert form.endswith(edit.old_suffix)
    stem = form[len(edit.old_prefix) : len(form) - len(edit.old_suffix)]
    if edit.old_infix:
        stem = edit.new_infix.join(stem.rsplit(edit.old_infix, 1))
    return edit.new_prefix + stem + edit.new_suffix


@given(st.text("abcä", min_size=1, max_size=9), st.text("abcä", min_size=1, max_size=9))
def test_every_alternative_edit_gives_the_lemma(form, lemma):
    assert {apply_edit(edit, form) for edit in find_edits(form, lemma)} == {lemma}


@pytest.mark.parametrize(
    ("form", "lemma", "expected"),
    [
        ("flies", "fly", Edit(old_suffix="ies", new_suffix="y")),
        ("gemacht", "machen", Edit(old_prefix="ge", old_suffix="t", new_suffix="en")),
        ("bäume", "baum", Edit(old_infix="ä", new_infix="a", old_suffix="e")),
        ("mbád", "bád", Edit(old_prefix="m")),
    ],
)
def test_finds_prefix_infix_and_suffix_edits(form, lemma, expected):
    assert expected in find_edits(form, lemma)


@pytest.mark.parametrize(("lemma_text", "expected"), [("big island", "i"), ("ılık iklim", "ı")])
def test_lower_case_of_capital_i_depends_on_the_language(lemma_text, expected):
    lower_case, _ = build_case_tables(lemma_text)
    assert chr(lower_case[ord("I")]) == expected
