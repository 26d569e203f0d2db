# A scenario: radiosim simulate koya-walks -o walks.csv
description: Eight people walk from room to room for ten minutes, and nothing fails.
floorplan: koya
seed: 1
duration_s: 600
walkers:
  - {count: 8, speed_mps: 1.2, scan_interval_s: 1.5}
