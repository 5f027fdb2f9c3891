"""One tagger in many threads and processes."""

import copy
import multiprocessing
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import postagger
from postagger.runtime import jit

WORDS = "the old dog can run to a blorp and she saw Gnarfles quickly , .".split()  # noqa: SIM905


def create_batches(batch_count):
    rng = random.Random(0)
    return [
        [rng.choices(WORDS, k=rng.randrange(30)) for _ in range(40)] for _ in range(batch_count)
    ]


def load_tagger(model, has_lexicon):
    tagger = postagger.load(model, "fine")
    return tagger.with_lexicon({"blorp": "UH"}) if has_lexicon else tagger


@pytest.fixture(autouse=True)
def compile_kernels(monkeypatch):
    monkeypatch.setattr(jit, "interpreter_budget_us", 0)


@pytest.mark.parametrize("has_lexicon", [False, True])
@pytest.mark.parametrize("model", ["en", "en-hmm"])
class TestSharing:
    def test_threads(self, model, has_lexicon):
        tagger, reference = load_tagger(model, has_lexicon), load_tagger(model, has_lexicon)
        with ThreadPoolExecutor(8) as pool:
            for method in ("tag_sents", "probabilities"):
                results = list(pool.map(getattr(tagger, method), create_batches(24)))
                assert results == list(map(getattr(reference, method), create_batches(24)))

    def test_copies(self, model, has_lexicon):
        tagger, [batch] = load_tagger(model, has_lexicon), create_batches(1)
        for duplicate in (pickle.loads(pickle.dumps(tagger)), copy.deepcopy(tagger)):
            assert duplicate.probabilities(batch) == tagger.probabilities(batch)
            assert (duplicate.tag(["a", "blorp", "barked"])[1][1] == "UH") == has_lexicon


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_worker_pools(method):
    calls = [
        load_tagger("en", False).tag_sents,
        load_tagger("en-hmm", True).tag_sents,
        postagger.pos_tag_sents,
    ]
    expected = [list(map(call, create_batches(2))) for call in calls]
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert [pool.map_async(call, create_batches(2)).get(300) for call in calls] == expected


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_uses_its_parents_tagger():
    tagger, [batch] = load_tagger("en", True), create_batches(1)
    with ThreadPoolExecutor(2) as pool:
        expected = pool.submit(tagger.tag_sents, batch).result()
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=lambda: queue.put(tagger.tag_sents(batch)))
    child.start()
    assert queue.get(timeout=300) == expected
    child.join()
