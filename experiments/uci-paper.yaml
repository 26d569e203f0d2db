name: uci-paper
description: >-
  The SRNN paper's experiment on the UCI Wireless Indoor Localization data (Bhatt, 2017, CC BY 4.0):
  375 rows of each room to train on and 125 to test on, with one reading removed from 400 test rows.
  The file is sorted by room, so with that order kept a matcher with memory gains from order alone.
seeds: 5
data:
  - name: uci
    train: $RADIOSIM_DATA/uci_wireless/wifi_localization.txt
    split: {by: block, test: 0.25}
    as_walk: {order: kept, scan_interval_s: 1.5}
    sweep: {as_walk.order: [kept, shuffled]}
conditions:
  - {name: healthy}
  - {name: faulty, faults: [{kind: dropout, per_scan: 1}], only: {scans: 400, pick: random}}
matchers:
  - steps: [none, most_recent_rssi, nearest_rssi, weighted_average, mean, truncated_mean]
    matcher: [knn, naive_bayes, svm, kldpa, lsvt, lstm, rnn, srnn]
