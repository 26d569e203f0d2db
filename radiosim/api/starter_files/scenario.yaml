# Who walks, and what fails. Run it with:  radiosim simulate scenario.yaml -o walks.csv
floorplan: koya           # a bundled name, or your own plan.yaml beside this file
seed: 1
duration_s: 300

walkers:
  - {count: 5, speed_mps: 1.2, scan_interval_s: 1.5}    # from room to room, with pauses
  - {count: 1, walk: standing, phone: handheld}

faults:                   # each holds for start_s <= t < end_s
  - {kind: outage, ap: ap3, start_s: 100, end_s: 200}
  - {kind: power, ap: ap1, change_db: -10, start_s: 220}
