import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from models.findings import Inspection
from service.line.tally import Tally


@given(st.lists(st.floats(0.02, 1e6), min_size=1, max_size=200), st.sampled_from([50, 99]))
def test_a_percentile_is_never_low_and_at_most_half_a_percent_high(latencies_ms, percent):
    tally = Tally()
    for latency_ms in latencies_ms:
        tally.count(Inspection("pass", 0), latency_ms)
    true_ms = np.percentile(latencies_ms, percent, method="inverted_cdf")
    assert true_ms * (1 - 1e-9) <= tally.percentile_ms(percent) <= true_ms * 1.00501
    assert tally.max_ms == max(latencies_ms)


def test_no_frames_read_zero():
    assert Tally().percentile_ms(99) == 0
