import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from spacy_cner.network.threads import one_thread, thread_map


@pytest.mark.parametrize("setting", [1, 3])
@pytest.mark.parametrize("count", [0, 1, 40])
def test_work_runs_in_order_on_single_threads_and_leaves_the_setting(setting, count):
    before = torch.get_num_threads()
    torch.set_num_threads(setting)
    try:
        results = thread_map(lambda item: (item, torch.get_num_threads()), range(count))
        seen = [(result, torch.get_num_threads()) for result in results]
        assert seen == [((item, 1), setting) for item in range(count)]
        later = []
        thread = threading.Thread(target=lambda: later.append(torch.get_num_threads()))
        thread.start()
        thread.join()
        assert later == [setting]
    finally:
        torch.set_num_threads(before)


def test_a_thread_that_starts_while_another_annotates_does_not_lose_the_setting():
    def setting_of_a_new_thread():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(torch.get_num_threads).result()

    before, first, second = torch.get_num_threads(), one_thread(), one_thread()
    torch.set_num_threads(3)
    try:
        with ThreadPoolExecutor(1) as other:
            first.__enter__()
            other.submit(second.__enter__).result()
            first.__exit__(None, None, None)
            other.submit(second.__exit__, None, None, None).result()
        assert torch.get_num_threads() == setting_of_a_new_thread() == 3
    finally:
        torch.set_num_threads(before)
