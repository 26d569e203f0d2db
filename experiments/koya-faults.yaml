# A scenario: radiosim simulate koya-faults -o walks.csv --plot walks.png --plot-rssi rssi.png
description: A bad quarter of an hour, with people who carry different phones.
floorplan: koya
seed: 1
duration_s: 900
walkers:
  - {name: desk, walk: standing, at: [20, 23.5], scan_interval_s: 1}
  - {name: guard, route: [[7.5, 23.5], [48.5, 23.5], [48.5, 54.5], [7.5, 54.5]], loop: true}
  - {name: student, count: 4, phone: handheld, steps: true}
faults:
  - {kind: outage, ap: ap13, start_s: 100, end_s: 300}
  - {kind: flapping, ap: ap2, down_s: 20, up_s: 40, start_s: 200, end_s: 600}
  - {kind: drift, ap: ap12, change_db: -20, over_s: 400, start_s: 300}
  - {kind: stuck, ap: ap11, start_s: 400, duration_s: 150}
  - {kind: moved, ap: ap1, to: computer lab 2, start_s: 500}
  - {kind: replaced, ap: ap7, new_id: ap7b, start_s: 450}
  - {kind: hotspot, ap: guest, at: meeting hall, on_s: 60, off_s: 120, start_s: 150}
  - {kind: interference, region: south corridor, rise_db: 25, start_s: 750, duration_s: 40}
  - {kind: failures, region: [0, 40, 56, 78], mtbf_s: 900, mttr_s: 60}
