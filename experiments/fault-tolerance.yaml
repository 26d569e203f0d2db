name: fault-tolerance
description: >-
  Every matcher on both plans, with up to half the access points down and under each other kind of
  fault. Each seed has a building and failed access points of its own. "koya" gives matchers the
  survey alone, "koya-plan" gives them the plan and the walkers' steps too, and "koya-repairs" tries
  each imputer with 3 of the 14 access points down.
seeds: 5

data:
  - name: koya
    floorplan: koya
    vary_building: true
    matchers_get_plan: false
    test: &walks {duration_s: 300, walkers: [{count: 8}]}
    conditions: &every-fault
      - {name: healthy}
      - {name: down, faults: [{kind: outage}], sweep: {faults.0.share: [0.1, 0.2, 0.35, 0.5]}}
      - {name: flapping, faults: [{kind: flapping, share: 0.2}]}
      - {name: failures, faults: [{kind: failures, mtbf_s: 240, mttr_s: 60}]}
      - {name: dropout, faults: [{kind: dropout, probability: 0.2}]}
      - {name: interference, faults: [{kind: interference}]}
      - {name: power, faults: [{kind: power, share: 0.2, change_db: -10}]}
      - {name: drift, faults: [{kind: drift, share: 0.2, change_db: -20, over_s: 300}]}
      - {name: stuck, faults: [{kind: stuck, share: 0.2}]}
      - {name: swap, faults: [{kind: swap, count: 2}]}
      - {name: replaced, faults: [{kind: replaced, share: 0.2}]}
      - {name: moved, faults: [{kind: moved, share: 0.2, distance_m: 8}]}
      - {name: hotspot, faults: [{kind: hotspot, ap: guest, at: [7.5, 4]}]}
      - {name: obstacle, faults: [{kind: obstacle, from: [5, 0], to: [5, 40], loss_db: 10}]}
      - {name: crowd, faults: [{kind: crowd, region: [5, 0, 20, 40], loss_db_per_m: 0.5}]}
  - name: room
    floorplan: room
    vary_building: true
    test: {duration_s: 300, walkers: [{count: 4, walk: cells}]}
    conditions: *every-fault
  - name: koya-plan
    floorplan: koya
    vary_building: true
    test: {duration_s: 300, walkers: [{count: 8, steps: true}]}
    conditions:
      - {name: healthy}
      - &three-down {name: three-down, faults: [{kind: outage, count: 3}]}
    matchers: [bayes, wknn+speed_gate, trilateration, dead_reckoning]
  - name: koya-repairs
    floorplan: koya
    vary_building: true
    matchers_get_plan: false
    test: *walks
    conditions: [*three-down]
    matchers:
      - bayes
      - steps: [none, most_recent_rssi, nearest_rssi, weighted_average, mean, truncated_mean]
        matcher: &others [wknn, knn, naive_bayes, svm, kldpa, lsvt, msate+zscore+lstm, rnn, srnn]

matchers:
  - bayes
  - bayes(pool=true)
  - {matcher: *others}
