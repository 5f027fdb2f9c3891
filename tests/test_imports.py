import inspect
import subprocess
import sys

import pytest

import postagger
from postagger import hmm, spelling


@pytest.mark.parametrize("package", [postagger, hmm, spelling], ids=lambda p: p.__name__)
def test_every_public_name_is_listed_and_its_annotations_resolve(package):
    assert set(package.__all__) <= set(dir(package))
    for name in package.__all__:
        value = getattr(package, name)
        assert value.__name__ == name
        members = inspect.getmembers(value, inspect.isfunction) if inspect.isclass(value) else []
        for annotated in [value, *(member for _, member in members)]:
            assert isinstance(inspect.get_annotations(annotated), dict)


def test_threads_may_be_the_first_to_use_a_name():
    script = """
import sys
from concurrent.futures import ThreadPoolExecutor
import postagger
sys.setswitchinterval(1e-5)
with ThreadPoolExecutor(8) as pool:
    print(*pool.map(lambda name: getattr(postagger, name).__name__, postagger.__all__))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60)
    assert printed.split() == postagger.__all__
