"""The entry point of induction: validation, initialization, and the EM runs."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice

from postagger.choices import RULE_TOKENIZERS
from postagger.corpus.corpus import Corpus
from postagger.corpus.sources import list_corpus_files
from postagger.errors import InputError
from postagger.hmm.training.convergence import ConvergenceMonitor, Run
from postagger.hmm.validation import create_generator, validate_count
from postagger.induction.adaptation import check_adaptable, start_from_model
from postagger.induction.iterations import ModelBuilder, Step, TrainingRun, track_run
from postagger.induction.results import Induction, summarize_model
from postagger.induction.tag_dictionary import TagDictionary, start_from_dictionary
from postagger.induction.unsupervised import (
    MAX_CLASS_COUNT,
    check_class_count,
    start_from_clusters,
    start_from_random,
)
from postagger.induction.untagged_corpus import (
    Source,
    UntaggedReader,
    get_paths,
    materialize_source,
    split_held_out,
)
from postagger.storage.paths import PathLike, check_output
from postagger.tagging.lexicon.user_lexicon import LexiconMapping
from postagger.tagging.model import TaggerModel
from postagger.tagging.tagger import Tagger, load
from postagger.text.rule_tokenizer import RuleTokenizer
from postagger.text.tokenizer import Tokenizer

INITIALIZERS = {"clusters": start_from_clusters, "random": start_from_random}


def induce(
    text: Source,
    *,
    states: int | None = None,
    lexicon: PathLike | LexiconMapping | None = None,
    init: Tagger | PathLike | None = None,
    output: PathLike | None = None,
    start: str = "clusters",
    restarts: int = 0,
    iterations: int | None = None,
    held_out: Source | None = None,
    seed: int = 0,
    jobs: int = 1,
    format: str | None = None,
    encoding: str = "utf-8",
    separator: str = "/",
    tokenizer: str | None = None,
    progress: Callable[[Step], object] = lambda step: None,
) -> Induction:
    """Train a tagger on untagged `text`: lists of words, paths, or the words of a Corpus.

    Pass exactly one of `states`, the number of word classes; `lexicon`, a file of word TAB tag or
    {word: tags}; and `init`, an HMM to adapt. If `output` is given, the tagger is saved there, and
    an interruption saves the last completed iteration as `output` + ".partial". docs/induction.md
    describes the other parameters, which are the command's options.
    """
    _check_mode(states, lexicon, init, start, restarts)
    generator, jobs = create_generator(seed), validate_count("`jobs`", jobs, 1)
    if iterations is not None:
        validate_count("`iterations`", iterations)
    text = materialize_source(text)
    held_out = None if held_out is None else materialize_source(held_out)
    if output is not None:
        corpus_files = list_corpus_files(get_paths(text) + get_paths(held_out or []))
        check_output(output, corpus_files + get_paths([lexicon]))

    base = init if init is None or isinstance(init, Tagger) else load(init)
    if base is not None:
        check_adaptable(base)
    dictionary = None if lexicon is None else TagDictionary.from_lexicon(lexicon, encoding)
    reader = UntaggedReader(
        format, encoding, separator, base is None or base.model.normalizes_words
    )
    corpus, model_tokenizer = reader.read_corpus(text, _resolve_tokenizer(tokenizer, base))

    reserved = None  # sentences of `text` that are held out, and learned after they are scored
    start_run: Callable[[], TrainingRun]
    if base is not None:
        model = replace(base.model, tokenizer=model_tokenizer)
        start_run = partial(start_from_model, model, corpus, jobs)
    elif dictionary is not None:
        start_run = partial(
            start_from_dictionary, dictionary, corpus, model_tokenizer, generator, jobs
        )
    else:
        assert states is not None
        check_class_count(corpus, states)
        if held_out is None:
            corpus, reserved = split_held_out(corpus, states)
        start_run = partial(INITIALIZERS[start], corpus, states, model_tokenizer, generator, jobs)
    validation = reserved if held_out is None else reader.read_corpus(held_out, model_tokenizer)[0]

    monitor, steps = ConvergenceMonitor[ModelBuilder](), []
    try:
        for _ in range(restarts + 1):
            for step in track_run(monitor, start_run(), corpus.word_count, iterations):
                steps.append(step)
                progress(step)
        assert monitor.best_run is not None
        induction = _build_result(monitor.best_run, steps, validation, reserved, jobs)
        if output is not None:
            induction.save(output)
    except KeyboardInterrupt:
        if output is not None:
            _save_partial_model(monitor.best_run, f"{output}.partial")
        raise
    return induction


def _check_mode(
    states: int | None, lexicon: object, init: object, start: str, restarts: int
) -> None:
    modes = {"`states`": states, "`lexicon`": lexicon, "`init`": init}
    given = [name for name, value in modes.items() if value is not None]
    if len(given) != 1:
        conflict = f"{' and '.join(given)} conflict: " if given else ""
        raise InputError(f"{conflict}pass exactly one of `states`, `lexicon` and `init`")
    if states is not None and validate_count("`states`", states, 1) > MAX_CLASS_COUNT:
        raise InputError(f"`states` must be at most {MAX_CLASS_COUNT}, not {states}")
    if start not in INITIALIZERS:
        raise InputError(f"`start` must be one of {', '.join(INITIALIZERS)}, not {start!r}")
    if start == "random" and states is None:
        raise InputError(f"`start='random'` conflicts with {given[0]}; use it with `states`")
    if validate_count("`restarts`", restarts) and start != "random":
        raise InputError("`restarts` repeats a random initialization; add `start='random'`")


def _resolve_tokenizer(name: str | None, base: Tagger | None) -> Tokenizer | None:
    """Return the tokenizer called `name`, by default that of `base`, or else None."""
    if base is not None and name in (None, base.model.tokenizer.name):
        return base.model.tokenizer
    if name is not None and name not in RULE_TOKENIZERS:
        raise InputError(
            f"`tokenizer` must be one of {', '.join(RULE_TOKENIZERS)}, not {name!r}; "
            "a learned tokenizer can come only from `init`"
        )
    return None if name is None else RuleTokenizer(name)


def _build_result(
    run: Run[ModelBuilder],
    steps: list[Step],
    validation: Corpus | None,
    reserved: Corpus | None,
    thread_count: int,
) -> Induction:
    initial, final = run.first.model(), run.last.model()
    return Induction(
        Tagger(_learn_reserved_sentences(final, reserved, thread_count)),
        steps,
        run.index,
        summarize_model(initial, run.first.objective, validation, thread_count),
        summarize_model(final, run.last.objective, validation, thread_count),
        None if validation is None else validation.name,
        partial(_learn_reserved_sentences, initial, reserved, thread_count),
    )


def _learn_reserved_sentences(
    model: TaggerModel, reserved: Corpus | None, thread_count: int
) -> TaggerModel:
    """Return `model` after one iteration on `reserved`, which adds its words to the vocabulary."""
    if reserved is None:
        return model
    _, result = islice(start_from_model(model, reserved, thread_count).results, 2)
    return result.build_model()


def _save_partial_model(run: Run[ModelBuilder] | None, path: str) -> None:
    logger = logging.getLogger(__name__)
    if run is None:
        logger.warning("Interrupted during initialization, so nothing was saved.")
    else:
        Tagger(run.last.model()).save(path)
        logger.warning("Interrupted. Iteration %d is saved as %s.", run.last.iteration, path)
