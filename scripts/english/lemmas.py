"""The English lemmatizer: EWT's lemmas, with WordNet's word list and irregular forms."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from variants import ARCHAIC_FORMS, SECOND_PERSON_FORMS, add_suffix_eth
from wordnet import UNIVERSAL_TAGS, inflect_verbs, read_exceptions, read_lemmas

from postagger.containers.ragged import split_rows
from postagger.corpus.annotations import MISSING
from postagger.corpus.corpus import Corpus
from postagger.morphology.lemmatizer import Lemmatizer
from postagger.morphology.training import train_lemmatizer

type Entry = tuple[str, str, str, str]  # form, universal tag, fine tag, lemma

BASE_FORM_TAGS = {"noun": "NN", "adj": "JJ", "adv": "RB"}


def iterate_irregular_entries(wordnet: Path) -> Iterator[Entry]:
    """Yield irregular plurals and degrees, and those of them that are also base forms."""
    for part_of_speech, base_tag in BASE_FORM_TAGS.items():
        universal, lemmas = UNIVERSAL_TAGS[part_of_speech], read_lemmas(wordnet, part_of_speech)
        for form, lemma in read_exceptions(wordnet, part_of_speech):
            if form.isalpha() and form != lemma and lemma in lemmas:
                suffix = "S" if base_tag == "NN" or form.endswith("st") else "R"
                yield form, universal, base_tag + suffix, lemma
                if form in lemmas:
                    yield form, universal, base_tag, form


def iterate_verb_entries(wordnet: Path) -> Iterator[Entry]:
    """Yield the unambiguous past forms and gerunds, and the base forms that resemble one."""
    forms = list(inflect_verbs(wordnet))
    lemma_counts = Counter((form, fine) for form, fine, _ in forms)
    for form, fine, lemma in forms:
        is_inflected = fine in ("VBD", "VBN", "VBG") and lemma_counts[form, fine] == 1
        if is_inflected or (fine in ("VB", "VBP") and lemma_counts[form, "VBD"]):
            yield form, "VERB", fine, lemma


def iterate_archaic_entries(entries: list[Entry]) -> Iterator[Entry]:
    """Yield the archaic verb forms and contractions, with the lemmas of their modern forms."""
    for form, universal, fine, lemma in dict.fromkeys(entries):
        archaic_forms = []
        if universal in ("AUX", "VERB") and fine in ("VBZ", "VBP", "VBD", "MD"):
            archaic_forms += ARCHAIC_FORMS.get((form, fine), [])
            archaic_forms += [SECOND_PERSON_FORMS[form]] if form in SECOND_PERSON_FORMS else []
            archaic_forms += [f"'t{form}"] if form in ("is", "was", "were", "will", "would") else []
            archaic_forms += [add_suffix_eth(form)] if fine == "VBZ" and len(form) > 4 else []
        elif (form, fine, lemma) == ("it", "PRP", "it"):
            archaic_forms.append("'t")
        yield from ((archaic, universal, fine, lemma) for archaic in archaic_forms)


def train_english_lemmatizer(treebank: Corpus, wordnet: Path) -> Lemmatizer:
    """Train on (universal, fine) labels alone, which are what the English decoders give."""
    word_list = {
        (lemma, "PROPN" if universal == "NOUN" and not lemma.islower() else universal)
        for part_of_speech, universal in UNIVERSAL_TAGS.items()
        for lemma in read_lemmas(wordnet, part_of_speech)
    }
    columns = [treebank.annotations[name] for name in ("universal", "fine", "lemma", "features")]
    rows = zip(*(column.to_strings() for column in (treebank.forms, *columns)), strict=True)
    # A typo's lemma is unsafe if the form is another word ("loose" for "lose") or a fragment.
    entries = [
        (form, universal, fine, MISSING if "Typo" in features and is_unsafe else lemma)
        for form, universal, fine, lemma, features in rows
        for is_unsafe in [(form.lower(), universal) in word_list or len(lemma) > len(form) + 2]
    ]
    attested = {(form, universal, fine) for form, universal, fine, _ in entries}
    additions = [
        *iterate_archaic_entries(entries),
        *iterate_irregular_entries(wordnet),
        *iterate_verb_entries(wordnet),
    ]
    additions = [entry for entry in additions if entry[:3] not in attested]
    corpus = Corpus.from_sentences([*split_rows(entries, treebank.sentence_starts), additions])
    return train_lemmatizer(corpus, extra_lemmas=sorted(word_list))
