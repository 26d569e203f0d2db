version: 1
name: sample
seeds: [3, 5]
data:
  - floorplan: plan-1.yaml
    train: survey
    test: {duration_s: 10, walkers: [{count: 2}]}
conditions:
  - {name: healthy}
  - {name: tag down, faults: [{kind: outage, ap: tag}]}
matchers:
  - wknn(k=2)
  - zscore+knn
