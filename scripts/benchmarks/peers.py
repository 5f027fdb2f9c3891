"""Other taggers, each behind the same small interface. Run as a script, it is NLTK at the shell."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

type Sentences = list[list[str]]
type Tagged = list[list[tuple[str, str]]]
type Predict = Callable[[Sentences], Sentences]

CRFSUITE_SETTINGS = {"c1": 0.05, "c2": 0.05, "max_iterations": 100}


def get_tags(tagged: Tagged) -> Sentences:
    return [[tag for _, tag in sentence] for sentence in tagged]


def get_words(tagged: Tagged) -> Sentences:
    return [[word for word, _ in sentence] for sentence in tagged]


def train_tnt(tagged: Tagged):
    from nltk.tag import TnT

    tagger = TnT(C=True)
    tagger.train(tagged)
    return tagger


def train_rustling(tagged: Tagged) -> Predict:
    from rustling.hmm import HiddenMarkovModel

    tags = get_tags(tagged)
    names = sorted({*sentence for sentence in tags})
    model = HiddenMarkovModel(n_states=len(names), gamma=0.1)
    model.fit(get_words(tagged), tags)
    return lambda sentences: [[names[state] for state in path] for path in model.predict(sentences)]


def extract_crfsuite_features(words: list[str]) -> list[list[str]]:
    """Nineteen features of the kind that tutorials use."""
    lower = ["<s>", "<s>", *map(str.lower, words), "</s>", "</s>"]
    rows = []
    for index, word in enumerate(words, 2):
        current, previous, following = lower[index], lower[index - 1], lower[index + 1]
        rows.append([
            "bias", "w=" + current, "W=" + word, "s1=" + current[-1:], "s2=" + current[-2:],
            "s3=" + current[-3:], "s4=" + current[-4:],
            "p1=" + current[:1], "p2=" + current[:2], "p3=" + current[:3],
            f"case={word.istitle()}{word.isupper()}", f"d={word.isdigit()}", f"hy={'-' in word}",
            "-2=" + lower[index - 2], "-1=" + previous, "+1=" + following,
            "+2=" + lower[index + 2], "-1s=" + previous[-3:], "+1s=" + following[-3:],
        ])  # fmt: skip
    return rows


def train_crfsuite(tagged: Tagged):
    import pycrfsuite

    trainer, tagger = (
        pycrfsuite.Trainer(params=CRFSUITE_SETTINGS, verbose=False),
        pycrfsuite.Tagger(),
    )
    for words, tags in zip(get_words(tagged), get_tags(tagged), strict=True):
        trainer.append(extract_crfsuite_features(words), tags)
    with tempfile.TemporaryDirectory() as directory:
        trainer.train(f"{directory}/model")
        tagger.open(f"{directory}/model")
    return tagger


def crfsuite_predict(tagger) -> Predict:
    return lambda sentences: [tagger.tag(extract_crfsuite_features(words)) for words in sentences]


def crfsuite_probabilities(tagger, sentences: Sentences) -> list[list[float]]:
    return [
        [
            tagger.marginal(tag, index)
            for index, tag in enumerate(tagger.tag(extract_crfsuite_features(words)))
        ]
        for words in sentences
    ]


def load_spacy(attribute: str = "tag_") -> Predict:
    """The small English pipeline on the tokens given. Its `pos_` draws on the parser too."""
    import spacy
    from spacy.tokens import Doc

    components = [
        "tok2vec",
        "tagger",
        *(["parser", "attribute_ruler"] if attribute == "pos_" else []),
    ]
    nlp = spacy.load("en_core_web_sm", enable=components)
    return lambda sentences: [
        [getattr(token, attribute) for token in doc]
        for doc in nlp.pipe(Doc(nlp.vocab, words) for words in sentences)
    ]


def nltk_tag_text(text: str) -> Tagged:
    import nltk

    sentences = nltk.sent_tokenize(text)
    return nltk.pos_tag_sents([nltk.word_tokenize(s, preserve_line=True) for s in sentences])


def main(job: str, path: str, *test_paths: str) -> None:
    # NLTK starts fastest where these are not installed.
    sys.modules.update(dict.fromkeys(["scipy", "sklearn"]))
    import nltk

    text = Path(path).read_text("utf-8")
    if job == "text":
        tagged = nltk_tag_text(text)
    elif job == "tokens":
        tagged = nltk.pos_tag_sents([line.split() for line in text.splitlines()])
    else:
        tagger = train_tnt([list(map(nltk.str2tuple, line.split())) for line in text.splitlines()])
        tagged = tagger.tag_sents(
            [
                line.split()
                for test in test_paths
                for line in Path(test).read_text("utf-8").splitlines()
            ]
        )
    for sentence in tagged:
        print(*map(nltk.tuple2str, sentence))


if __name__ == "__main__":
    main(*sys.argv[1:])
