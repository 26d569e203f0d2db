# Every matcher, under every condition. Run it with:  radiosim bench experiment.yaml -o results
name: my-experiment
seeds: 2

data:
  - floorplan: koya       # a bundled name, or your own plan.yaml beside this file
    train: survey         # the plan's simulated survey, or a file of measured scans
    test: {duration_s: 200, walkers: [{count: 10}]}     # a scenario, or a file

conditions:               # faults touch the test scans only
  - {name: healthy}
  - {name: ap3 down, faults: [{kind: outage, ap: ap3}]}

matchers:                 # `radiosim matchers` lists them; your own is my_matcher.py:MyMatcher
  - wknn(k=3)
  - nearest_rssi+wknn
  - bayes
