import threading

import pytest

from postagger.pipeline.ordered_executor import run_in_order


def test_results_keep_their_order_when_a_later_one_is_ready_first():
    later_item_started, results = threading.Event(), []

    def process(item):
        if item == 1:
            assert later_item_started.wait(60)
        if item == 2:
            later_item_started.set()
        return item

    run_in_order(process, range(50), results.append, 2, is_small=lambda item: item % 3 != 1)
    assert results == list(range(50))


@pytest.mark.parametrize("jobs", [1, 4])
def test_the_earliest_error_stops_the_work(jobs):
    items, results = iter(range(1000)), []

    def process(item):
        if item >= 5:
            raise ValueError(f"item {item}")
        return item

    with pytest.raises(ValueError, match="item 5"):
        run_in_order(process, items, results.append, jobs)
    assert results == list(range(5))
    assert next(items) < 20
