version: 1
name: two floors
units: ft
height: 10
floor: {material: concrete, thickness: 0.5}
materials: {screen: {loss_db: 4}}
rooms:
  - {name: lab, rect: [0, 0, 20, 10], material: brick}
  - {name: office, polygon: [[20, 0], [30, 0], [30, 10], [20, 10]]}
  - {name: loft, rect: [0, 0, 30, 10], floor: 1}
zones:
  - {name: bench, rect: [1, 1, 4, 4]}
walls:
  - {from: [10, 0], to: [10, 5], material: screen}
doors:
  - {at: [20, 5], width: 3, material: wood}
stairs:
  - {at: [25, 5], floors: [0, 1]}
access_points:
  - {id: "00:11:22:33:44:55", at: [5, 5], height: 8, power_dbm: 17, frequency_mhz: 5180}
  - {id: tag, at: [15, 5], floor: 1, kind: ble}
survey: {spacing: 5, scans_per_point: 2}
radio: {model: multiwall, seed: 4}
