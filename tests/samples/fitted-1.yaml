version: 1
rooms:
  - {rect: [0, 0, 40, 8]}
access_points:
  - {id: a, at: [1, 4]}
  - {id: b, at: [9, 1]}
radio: {model: log_distance, shadowing_db: 4, fading_branches: 0}
residual:
  - {floor: 0, range_m: 6, fading_db: 0, rough_db: 0, x_m: 2 5 8 5, y_m: 4 4 4 7, explained: 1 1 1 1,
    access_points: [{id: a, x_m: 1, y_m: 4, db: 3 -2 0.5 6, gaps: 0 0 1 0}]}
