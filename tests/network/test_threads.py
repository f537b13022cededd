import threading

import pytest
import torch

from spacy_cner.network.threads import thread_map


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
