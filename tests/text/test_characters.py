import pytest

from postagger.text.characters import fold_character


@pytest.mark.parametrize("capital", "AÉЖΩ\u1c89\ua7cb\ua7ce\U00010d50\U00016ea0", ids=ascii)
def test_upper_case_folds_to_lower_case_through_unicode_17(capital):
    assert fold_character.interpreted(ord(capital)) == ord(capital.lower()) != ord(capital)
