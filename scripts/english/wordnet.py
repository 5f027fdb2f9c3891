"""WordNet's lemmas and irregular forms, and the Penn tags that they allow a word."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

UNIVERSAL_TAGS = {"noun": "NOUN", "verb": "VERB", "adj": "ADJ", "adv": "ADV"}


@cache
def read_lemmas(wordnet: Path, part_of_speech: str) -> frozenset[str]:
    """Return the one-word lemmas of `part_of_speech`, a key of UNIVERSAL_TAGS."""
    text = (wordnet / f"data.{part_of_speech}").read_text("ascii", errors="ignore")
    synsets = re.findall(r"^\d{8} \d\d \w \w\w (.*?) \d\d\d ", text, re.MULTILINE)
    words = (word.partition("(")[0] for synset in synsets for word in synset.split()[::2])
    return frozenset(filter(str.isalpha, words))


def read_exceptions(wordnet: Path, part_of_speech: str) -> list[tuple[str, str]]:
    """Return the irregular (form, lemma) pairs of `part_of_speech`."""
    lines = (wordnet / f"{part_of_speech}.exc").read_text("ascii").splitlines()
    return [(form, lemma) for form, lemma, *_ in map(str.split, lines)]


def add_suffix_s(stem: str) -> str:
    if re.search(r"[^aeiou]y$", stem):
        return stem[:-1] + "ies"
    return stem + ("es" if re.search(r"(s|x|z|ch|sh)$", stem) else "s")


def inflect_verbs(wordnet: Path) -> Iterator[tuple[str, str, str]]:
    """Yield the (form, Penn tag, lemma) of every form of every verb."""
    irregular_forms = defaultdict(list)
    for form, lemma in read_exceptions(wordnet, "verb"):
        irregular_forms[lemma].append(form)
    for verb in sorted(filter(str.islower, read_lemmas(wordnet, "verb"))):
        gerunds = [form for form in irregular_forms[verb] if form.endswith("ing")]
        past_forms = [form for form in irregular_forms[verb] if not form.endswith(("ing", "s"))]
        yield from ((verb, "VB", verb), (verb, "VBP", verb), (add_suffix_s(verb), "VBZ", verb))
        for form in gerunds or [re.sub(r"(?<!e)e$", "", verb) + "ing"]:
            yield form, "VBG", verb
        for form in past_forms or [re.sub(r"(?<=[^aeiou])y$", "i", verb).removesuffix("e") + "ed"]:
            yield from ((form, "VBD", verb), (form, "VBN", verb))


def list_allowed_tags(wordnet: Path) -> dict[str, set[str]]:
    """Return the Penn tags of each common noun, verb, adjective and adverb, and its inflections."""
    lemmas = {
        part: [word for word in read_lemmas(wordnet, part) if word.islower() and len(word) > 2]
        for part in UNIVERSAL_TAGS
    }
    tags: dict[str, set[str]] = defaultdict(set)
    for noun in lemmas["noun"]:
        tags[noun].add("NN")
        tags[add_suffix_s(noun)].add("NNS")
    for form, tag, lemma in inflect_verbs(wordnet):
        if len(lemma) > 2:
            tags[form].add(tag)
    for part, tag in (("adj", "JJ"), ("adv", "RB")):
        for word in lemmas[part]:
            tags[word].add(tag)
    return tags
