name: quick
description: >-
  Both bundled plans, healthy and with an outage. Matchers are fitted on the simulated survey and
  tested on people walking through the same building.
seeds: 1

data:
  - name: koya
    floorplan: koya
    test:
      duration_s: 300
      walkers: [{count: 12, speed_mps: 1.2, scan_interval_s: 1.5}]
    conditions:
      - {name: healthy}
      - name: outage
        faults: [{kind: outage, ap: [ap3, ap8, ap12], start_s: 100, end_s: 200}]
  - name: room
    floorplan: room
    test:
      duration_s: 300
      walkers: [{count: 12, walk: cells, scan_interval_s: 1.5}]
    conditions:
      - {name: healthy}
      - name: outage
        faults: [{kind: outage, ap: ap3, start_s: 100, end_s: 200}]

matchers:
  - bayes
  - wknn
  - nearest_rssi+wknn
