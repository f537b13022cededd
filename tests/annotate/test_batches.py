from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cner.annotate.batches import BATCH_NOTES, batched
from spacy_cner.io.notes import Note, Reject


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from([0, 1, 20_000, 70_000, None]), max_size=20), st.integers(1, 60))
def test_batching_keeps_every_item_in_order(sizes, repeats):
    items = [
        Reject("", "", "") if n is None else Note(str(n), "", "胃" * n) for n in sizes
    ] * repeats
    batches = list(batched(items))
    assert [item for batch in batches for item in batch] == items
    assert all(0 < len(batch) <= BATCH_NOTES for batch in batches)
