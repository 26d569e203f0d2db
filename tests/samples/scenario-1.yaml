version: 1
floorplan: room
seed: 3
duration_s: 30
walkers:
  - {count: 2, walk: cells, scan_interval_s: 1.5}
  - {name: desk, walk: standing, at: "6", phone: {like: laptop, cache_s: 0}, steps: true}
faults:
  - {kind: outage, ap: ap3, start_s: 6, end_s: 12}
  - {kind: power, share: 0.5, change_db: -10, start_s: 15}
