import pytest

from postagger.hmm.dense.dynamics import Dynamics


@pytest.fixture(params=["dense", "sparse"])
def arithmetic(request, monkeypatch):
    """Run the test twice: on scaled probabilities, and on `Diagonals` in extended range."""
    monkeypatch.setattr(Dynamics, "is_sparse", property(lambda _: request.param == "sparse"))
