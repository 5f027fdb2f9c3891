"""Data augmentation: tagged sentences rewritten as people type them, with valid labels."""

import random
import re
from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

from postagger.containers.ragged import split_rows
from postagger.corpus.annotations import MISSING, Column
from postagger.corpus.corpus import Corpus


class Word(NamedTuple):
    form: str
    universal: str
    fine: str
    features: str = MISSING


type Sentence = list[Word]
type Variant = Callable[[Sentence, random.Random], Sentence]

EMOJI = [chr(code) for code in (*range(0x1F330, 0x1F3C0), *range(0x1F440, 0x1F650), 0x2764)]
TITLE_LOWER_CASE_TAGS = {"DET", "ADP", "CCONJ", "PART"}
SINGULAR = "Number=Sing"
DIGITS = "NumForm=Digit|NumType=Card"
ROMAN_NUMERALS = ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii"]

# Older spellings that take the label of the modern word, by that word's form and fine tag.
ARCHAIC_FORMS = {
    ("nothing", "NN"): ["naught", "nought"],
    ("anything", "NN"): ["aught"],
    ("has", "VBZ"): ["hath"],
    ("does", "VBZ"): ["doth"],
    ("says", "VBZ"): ["saith"],
    ("your", "PRP$"): ["thy", "thine"],
    ("yours", "PRP"): ["thine"],
    ("yourself", "PRP"): ["thyself"],
    ("over", "IN"): ["o'er"],
    ("before", "IN"): ["ere"],
    ("between", "IN"): ["betwixt"],
    ("among", "IN"): ["amongst"],
    ("beneath", "IN"): ["'neath"],
    ("until", "IN"): ["'til", "'till"],
    ("never", "RB"): ["ne'er"],
    ("ever", "RB"): ["e'er"],
    ("often", "RB"): ["oft"],
    ("perhaps", "RB"): ["perchance", "mayhap"],
    ("here", "RB"): ["hither"],
    ("there", "RB"): ["thither", "yonder"],
    ("where", "WRB"): ["whither", "whence"],
    ("why", "WRB"): ["wherefore"],
}
# The forms of auxiliaries after "thou".
SECOND_PERSON_FORMS = {
    "are": "art", "were": "wert", "have": "hast", "had": "hadst", "do": "dost", "did": "didst",
    "will": "wilt", "shall": "shalt", "can": "canst", "would": "wouldst", "should": "shouldst",
}  # fmt: skip

# The models that labelled the text seldom saw these words, and often mislabel them.
UNRELIABLE_FORMS = {
    "thou", "thee", "ye", "'tis", "'twas", "'t", *SECOND_PERSON_FORMS.values(),
    *chain.from_iterable(ARCHAIC_FORMS.values()),
} - {"art", "amongst"}  # fmt: skip


def to_sentences(corpus: Corpus) -> list[Sentence]:
    missing = Column.from_constant(MISSING, corpus.word_count)
    columns = [corpus.forms, *(corpus.annotations.get(name, missing) for name in Word._fields[1:])]
    words = list(map(Word, *(column.to_strings() for column in columns), strict=True))
    return split_rows(words, corpus.sentence_starts)


def to_corpus(sentences: list[Sentence]) -> Corpus:
    return Corpus.from_sentences(
        [(*word[:3], MISSING, word.features) for word in sentence] for sentence in sentences
    )


def insert_words(sentence: Sentence, words: Sentence, rng: random.Random) -> Sentence:
    """Insert `words` anywhere, but usually at the end, where they may replace the punctuation."""
    if sentence[-1].universal == "PUNCT" and rng.random() < 0.5:
        sentence = sentence[:-1]
    index = len(sentence) if rng.random() < 0.75 else rng.randrange(len(sentence) + 1)
    return sentence[:index] + words + sentence[index:]


def add_emoji(sentence: Sentence, rng: random.Random) -> Sentence:
    modifiers = ["", "", "", "\U0001f3fd", "\ufe0f"]
    emoji = [
        Word(rng.choice(EMOJI) + rng.choice(modifiers), "SYM", "NFP")
        for _ in range(rng.choice([1, 1, 2, 3]))
    ]
    return insert_words(sentence, emoji, rng)


def create_identifier(sentence: Sentence, rng: random.Random, separators: list[str]) -> str:
    """Return up to three words of `sentence` joined, as in a hashtag or a user name."""
    forms = [word.form for word in sentence if word.form.isalpha() and len(word.form) > 1]
    parts = rng.choices(forms or ["me"], k=rng.choice([1, 2, 2, 3]))
    recase = rng.choice([str.lower, str.lower, str.title, str.title, str.upper])
    digits = str(rng.randrange(10 ** rng.randint(1, 4))) if rng.random() < 0.2 else ""
    return rng.choice(separators).join(map(recase, parts)) + digits


def add_hashtags(sentence: Sentence, rng: random.Random) -> Sentence:
    hashtags = [
        Word("#" + create_identifier(sentence, rng, [""]), "PROPN", "NNP", SINGULAR)
        for _ in range(rng.choice([1, 1, 1, 2, 3]))
    ]
    return replace_name(sentence, hashtags[0], rng) or insert_words(sentence, hashtags, rng)


def add_mention(sentence: Sentence, rng: random.Random) -> Sentence:
    """Add an @name, labelled as EWT labels its few."""
    mention = Word("@" + create_identifier(sentence, rng, ["", "", "_"]), "PROPN", "ADD")
    if rng.random() < 0.3:
        return [mention, *sentence]
    return replace_name(sentence, mention, rng) or insert_words(sentence, [mention], rng)


def replace_name(sentence: Sentence, word: Word, rng: random.Random) -> Sentence:
    """Return `sentence` with `word` for one of its proper nouns, or [] if it has none."""
    indices = [index for index, other in enumerate(sentence) if other.fine == "NNP"]
    if not indices:
        return []
    index = rng.choice(indices)
    return [*sentence[:index], word, *sentence[index + 1 :]]


def add_list_marker(sentence: Sentence, rng: random.Random) -> Sentence:
    """Prefix a bullet, or a number or letter whose punctuation may be in the same token."""
    kind = rng.random()
    if kind < 0.15:
        return [Word(rng.choice("••*-·▪◦"), "PUNCT", "NFP"), *sentence]
    if kind < 0.55:
        marker, features = str(1 + int(rng.expovariate(0.15))), DIGITS
    elif kind < 0.7:
        marker = ".".join(str(rng.randint(1, 12)) for _ in range(rng.choice([2, 2, 3])))
        if sentence[0].form.istitle() and rng.random() < 0.7:
            return [Word(marker, "NUM", "LS", DIGITS), *sentence]
        features = DIGITS
    elif kind < 0.88:
        marker, features = rng.choice("aaabbbccddefgh"), "_"
    else:
        marker, features = rng.choice(ROMAN_NUMERALS), "NumForm=Roman|NumType=Card"
    marker = marker.upper() if rng.random() < 0.2 else marker
    number = Word(marker, "NUM", "LS", features)
    opener, closer = Word("(", "PUNCT", "-LRB-"), Word(")", "PUNCT", "-RRB-")
    period = Word(".", "PUNCT", ".")
    words = rng.choice(
        [[number, period], [number, period], [number, closer], [opener, number, closer]]
    )
    if rng.random() < 0.35:
        words = [number._replace(form="".join(word.form for word in words))]
    return words + sentence


def add_signs(sentence: Sentence, rng: random.Random) -> Sentence:
    """Give each number in digits a sign, and sometimes a fractional part."""
    result = []
    for word in sentence:
        if word.fine == "CD" and word.form.isdigit():
            fraction = rng.choice(["", f".{rng.randrange(100)}"])
            word = word._replace(form=rng.choice("---+\N{MINUS SIGN}") + word.form + fraction)
        result.append(word)
    return result


def add_suffix_eth(third_person_form: str) -> str:
    return re.sub(r"e?s$", "eth", third_person_form)


def make_archaic(sentence: Sentence, rng: random.Random) -> Sentence:
    result: Sentence = []
    for word in sentence:
        form, previous = word.form.lower(), result[-1].form.lower() if result else ""
        if (form, word.fine) in ARCHAIC_FORMS:
            form = rng.choice(ARCHAIC_FORMS[form, word.fine])
        elif form == "you":
            form = "thee" if "Case=Acc" in word.features else rng.choice(["thou", "thou", "ye"])
        elif previous == "thou" and word.universal in ("AUX", "VERB"):
            form = SECOND_PERSON_FORMS.get(form, form)
        elif previous == "it" and form in ("is", "was", "were", "will", "would"):
            pronoun = result.pop()
            clitic = rng.choice("'’") + ("T" if pronoun.form[0] == "I" else "t")
            if rng.random() < 0.4:
                word = word._replace(form=clitic + form)
            else:
                result.append(pronoun._replace(form=clitic))
            form = word.form.lower()
        elif word.fine == "VBZ" and word.universal == "VERB" and len(form) > 4:
            form = add_suffix_eth(form) if rng.random() < 0.3 else form
        if form != word.form.lower():
            word = word._replace(form=form.capitalize() if word.form[0].isupper() else form)
        result.append(word)
    return result


def join_compounds(sentence: Sentence, rng: random.Random) -> Sentence:
    """Make each hyphenated word one token, as the older Penn style and NLTK's tokenizer do.

    It is an adjective before a noun or if it ends in a participle; else it is as its last part.
    """
    result: Sentence = []
    start = 0
    while start < len(sentence):
        end = start + 1
        while end + 1 < len(sentence) and sentence[end][::2] == ("-", "HYPH"):
            end += 2
        head = sentence[end - 1]
        is_range = head.universal == sentence[start].universal == "NUM"
        if end > start + 1 and head.universal != "PROPN" and not is_range:
            following = sentence[end].universal if end < len(sentence) else ""
            if following in ("NOUN", "PROPN", "ADJ") or head.fine in ("VBN", "VBG", "JJ"):
                head = Word("", "ADJ", "JJ", "Degree=Pos")
            elif head.universal not in ("NOUN", "VERB", "ADV"):
                head = Word("", "NOUN", "NN", SINGULAR)
        result.append(head._replace(form="".join(word.form for word in sentence[start:end])))
        start = end
    return result


def make_headline(sentence: Sentence, rng: random.Random) -> Sentence:
    """Return `sentence` in title case, without a final period."""
    lower_case_tags = TITLE_LOWER_CASE_TAGS if rng.random() < 0.7 else set()
    headline = [
        word
        if (index and word.universal in lower_case_tags and len(word.form) < 4)
        or word.form == "n't"
        else word._replace(form=word.form[0].upper() + word.form[1:])
        for index, word in enumerate(sentence)
    ]
    return headline[:-1] if len(headline) > 1 and headline[-1].form == "." else headline
