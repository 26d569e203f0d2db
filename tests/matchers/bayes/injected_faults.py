"""How well `health` finds faults that are put into measured scans.

    python -m tests.matchers.bayes.injected_faults

Each of 10 trials silences, shifts by 10 dB and swaps some of the access points that at least a
tenth of the survey heard. Every other trial shuffles the scans, and starts its faults halfway.
"""

import os
from collections import Counter
from pathlib import Path

import numpy as np

import radiosim
from radiosim.engine import apply_faults

FILES = {
    "sod_hcxy": ("Training_HCXY_AP_30", "Testing_HCXY_AP"),
    "tampere": ("train", "test"),
    "dsi": ("train", "test"),
    "uji_library": ("train", "test_same_month"),
    "bogazici_ble": ("train", "test"),
    "ujiindoorloc": ("trainingData", "validationData"),
}
TRIALS = 10


def flagged(model, scans):
    return {row.ap for row in radiosim.health(model, scans).faults if row.survey_share >= 0.1}


def trial(model, test, common, number):
    """The faulty access points by kind, and the flagged ones."""
    random, each = np.random.default_rng(number), max(1, len(common) // 25)
    dead, shifted, *pairs = random.permutation(common)[: 4 * each].reshape(4, each).tolist()
    faults = [{"kind": "outage", "ap": dead}]
    faults += [{"kind": "power", "ap": ap, "change_db": random.choice([-10, 10])} for ap in shifted]
    faults += [{"kind": "swap", "ap": [*pair]} for pair in zip(*pairs, strict=True)]
    start = {"start_s": len(test) // 2 * (number % 2)}
    if number % 2:  # in the file's order, the second half may never come near the access point
        test = test.take(random.permutation(len(test))).replace(time_s=None, sequence=None)
    faulty = apply_faults(test.replace(time_s=None), [fault | start for fault in faults])
    found = flagged(model, test.replace(rssi_dbm=faulty.rssi_dbm))
    return {"outage": dead, "shift": shifted, "swap": pairs[0] + pairs[1]}, found


def main():
    for name, files in FILES.items():
        paths = (Path(os.environ["RADIOSIM_DATA"], name, f"{file}.csv.gz") for file in files)
        train, test = map(radiosim.read_trace, paths)
        model, test = radiosim.fit(train), test.aligned(train.ap_ids)
        common = np.array(train.ap_ids)[(~np.isnan(train.rssi_dbm)).mean(axis=0) >= 0.1]
        before, put, caught, false = flagged(model, test), Counter(), Counter(), Counter()
        for number in range(TRIALS):
            faulty, found = trial(model, test, common, number)
            for kind, aps in faulty.items():
                put[kind] += len(aps)
                caught[kind] += len(found & set(aps))
            false.update(found.difference(*faulty.values()))
        right, fresh = caught.total(), sum(n for ap, n in false.items() if ap not in before)
        by_kind = ", ".join(f"{kind} {caught[kind] / put[kind]:.2f}" for kind in put)
        print(
            f"{name}: {len(before)} of {len(common)} flagged as measured; "
            f"precision {right / (right + false.total()):.2f} "
            f"({right / (right + fresh):.2f} without those), "
            f"recall {right / put.total():.2f} ({by_kind})"
        )


if __name__ == "__main__":
    main()
