import numpy as np
from scipy import stats

from radiosim.common.counter import key, mix, normal, uniform


def test_mix_is_splitmix64():
    assert [mix(np.uint64(0), n) for n in (0, 1)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_numbers_follow_their_distributions():
    bits = [np.uint64(mix(key(1, "test"), n)) for n in range(20_000)]
    assert stats.kstest([uniform(b) for b in bits], stats.uniform.cdf).statistic < 0.015
    assert stats.kstest([normal(b) for b in bits], stats.norm.cdf).statistic < 0.015
