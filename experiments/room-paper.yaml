name: room-paper
description: >-
  The SRNN paper's experiment in its 16-cell room: one walk of 4,000 scans, the first 3,200 to train
  on and the last 800 to test on, of which 400 have a fault.
seeds: 5
data:
  - name: room
    floorplan: room
    vary_building: true
    plan: {radio.noise_db: 2.3}    # so that knn matches 608 to 673 cells, as the paper's methods do
    train: {duration_s: 6000, walkers: [{walk: cells, scan_interval_s: 1.5}]}
    split: {by: time, test: 0.2}
conditions:
  - {name: healthy}
  - {name: brief, faults: [{kind: dropout, per_scan: 1}], only: {scans: 400, pick: random}}
  - {name: down, faults: [{kind: outage, count: 1}], only: {scans: 400, pick: last}}
matchers:
  - steps: [none, most_recent_rssi, nearest_rssi, weighted_average, mean, truncated_mean]
    matcher: [knn, naive_bayes, svm, kldpa, lsvt, rnn, srnn]
