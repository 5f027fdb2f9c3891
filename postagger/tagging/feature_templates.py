"""Feature templates: which attributes of a word and its neighbors each CRF feature combines.

A template has up to three terms. `word` is an attribute of the current word, `word[-1]` is that of
the previous one, and `zero` is unused. A model stores its templates, so these lists may change.
"""

import re

import numpy as np

from postagger.containers.array_types import Ints
from postagger.containers.ragged import compute_row_offsets
from postagger.crf.cascade import EARLY_STAGE, LAST_STAGE
from postagger.tagging import attributes

# Those of model format 1, which stores none. Their order is part of the format.
FORMAT_1_TEMPLATES = """
    frequent_word shape is_first; frequency shape is_first; label_set shape is_first;
    label_set top_label frequency; prefix1; prefix2; prefix3; suffix1 shape; suffix2; suffix3;
    suffix4;

    word[-3]; word[-2]; word[-1]; word[1]; word[2]; suffix2[-1]; suffix3[1]; label_set[-1];
    label_set[1]; shape[-1] shape shape[1]; shape[-2] shape shape[2]; top_label[-1] top_label[1];
    top_label[1] top_label[2]; top_label[-3] top_label[-2] top_label[-1];
    top_label[1] top_label[2] top_label[3]; word[-2] top_label[-1]; word[-1] top_label[-2];
    word[1] top_label[2];

    word word[-1]; word word[1]; word word[-2]; word top_label[-1]; word top_label[1];
    word top_label[-1] top_label[1]; word top_label[1] top_label[2]; word label_set[2];
    top_label word[-1] top_label[1]; top_label word[1] top_label[-1]; top_label label_set[-2];
    top_label shape shape[-1]; top_label shape shape[1]; top_label last_word is_first;
    suffix1 suffix1[-1]; suffix1 suffix1[1]
"""

# For labels that are tags alone.
TAG_TEMPLATES = f"""{FORMAT_1_TEMPLATES};
    tag_set previous_verb; label_set next_verb is_first; word previous_verb
"""

# For labels that include morphological features, and so are too many to be reliable attributes.
MORPHOLOGY_TEMPLATES = """
    word; frequent_word shape is_first; frequency shape is_first; tag_set shape is_first;
    label_set; top_label frequency; prefix1; prefix2; prefix3; suffix1 shape; suffix1; suffix2;
    suffix3; suffix4; suffix5; suffix6; stem_label; stem_label stem_suffix; stem_label suffix1;
    head_label; head_label shape; folded_label shape is_first;

    word[-2]; word[-1]; word[1]; word[2]; suffix1[-1]; suffix2[-1]; suffix1[1]; suffix2[1];
    suffix3[1]; top_label[-1]; top_label[1]; top_label[-2]; top_label[2]; label_set[-1];
    label_set[1]; tag_set[-1]; tag_set[1]; shape[-1] shape shape[1]; top_tag[-1] top_tag[1];
    top_tag[1] top_tag[2]; top_tag[-2] top_tag[-1]; word[-1] top_tag[-2]; word[1] top_tag[2];
    previous_adposition; previous_verb; next_verb;

    word word[-1]; word word[1]; word top_tag[-1]; word top_tag[1]; word top_tag[-1] top_tag[1];
    word top_tag[1] top_tag[2]; tag_set word[-1]; tag_set word[1];
    tag_set top_tag[-1] top_tag[1]; top_tag shape shape[-1]; top_tag shape shape[1];
    tag_set previous_verb; tag_set next_verb; suffix1 suffix1[-1]; suffix2 top_tag[-1]
"""

# For the features of words whose tags are given.
FEATURE_TEMPLATES = """
    word decoded_tags; decoded_tags shape is_first; label_set; top_label frequency; suffix1;
    suffix2; suffix3 decoded_tags; suffix4; stem_label stem_suffix; head_label;
    word[-2]; word[-1]; word[1]; suffix2[1]; top_label[-1]; top_label[1]; top_label[-2];
    decoded_tags[-1] decoded_tags decoded_tags[1]; decoded_tags[-2] decoded_tags[-1] decoded_tags;
    decoded_tags decoded_tags[1] decoded_tags[2]; word[-1] decoded_tags; word decoded_tags[-1];
    word decoded_tags[1]; previous_adposition; previous_verb decoded_tags;
    next_verb decoded_tags; word last_word; word word[-1]; word word[1]
"""

# The cascade's EARLY_STAGE: those that best decide words which stage 0 leaves open, on dev splits.
_EARLY_TEMPLATES = """
    top_label[-1] top_label[1]; top_label[1] top_label[2]; word top_label[1]; word top_label[-1];
    word[-2] top_label[-1]; top_label word[-1] top_label[1]; top_label label_set[-2];
    top_label[-3] top_label[-2] top_label[-1]; word[2];

    top_tag[-1] top_tag[1]; top_tag[1] top_tag[2]; top_tag[-2] top_tag[-1]; word top_tag[-1];
    word top_tag[1]; tag_set word[-1]; tag_set top_tag[-1] top_tag[1]; previous_verb;

    word decoded_tags; suffix3 decoded_tags; decoded_tags[-1] decoded_tags decoded_tags[1];
    word[-1] decoded_tags; previous_verb decoded_tags
"""


def parse_templates(text: str) -> Ints:
    """Return an int8 array of shape (template count, 3, 2): each term's offset and attribute."""
    templates = []
    for template in text.split(";"):
        terms = re.findall(r"(\w+)(?:\[(-?\d)\])?", template)
        terms += [("zero", "")] * (3 - len(terms))
        templates.append(
            [(int(offset or 0), getattr(attributes, name.upper())) for name, offset in terms]
        )
    return np.array(templates, np.int8)


def arrange_templates(templates: Ints) -> tuple[Ints, Ints]:
    """Return the `templates` and `stage_starts` of a `LocalModel`, from `parse_templates`."""
    offsets, columns = np.moveaxis(templates.astype(np.int64), 2, 0)
    is_unused = columns == attributes.ZERO
    offsets = np.where(is_unused, offsets[:, :1], offsets)
    is_of_word = (offsets == offsets[:, :1]) & (
        is_unused | (columns < attributes.WORD_ATTRIBUTE_COUNT)
    )
    is_summed = is_of_word.all(1) & (abs(offsets[:, 0]) <= 1)
    is_early = (templates[:, None] == parse_templates(_EARLY_TEMPLATES)).all((2, 3)).any(1)
    stages = np.where(is_summed, offsets[:, 0] + 1, np.where(is_early, EARLY_STAGE, LAST_STAGE))
    order = np.argsort(stages, kind="stable")
    rows = np.column_stack((offsets * attributes.ROW_LENGTH + columns, np.arange(len(templates))))
    return rows[order], compute_row_offsets(np.bincount(stages, minlength=LAST_STAGE + 1))
