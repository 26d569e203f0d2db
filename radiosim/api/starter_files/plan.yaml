# A building. Check and draw it with:  radiosim show plan.yaml -o plan.png
units: m                  # or ft, for the lengths in this file
height: 3.0               # floor to ceiling

rooms:                    # rect is x0, y0, x1, y1; a room brings its walls
  - {name: corridor, rect: [0, 0, 24, 2]}
  - {name: lab, rect: [0, 2, 10, 10], material: concrete}
  - {name: office, rect: [10, 2, 16, 10]}
  - {name: lounge, polygon: [[16, 2], [24, 2], [24, 7], [21, 10], [16, 10]]}

walls:                    # further walls; one that lies on a room's edge replaces that stretch
  - {from: [11, 10], to: [15, 10], material: glass}

doors:                    # open, unless a material is given; every room needs one
  - {at: [8, 2], material: wood}
  - {at: [13, 2]}
  - {at: [18, 2], width: 1.6}

access_points:            # optional: height, power_dbm, frequency_mhz
  - {id: ap1, at: [2, 8]}
  - {id: ap2, at: [7, 1]}
  - {id: ap3, at: [14, 9]}
  - {id: ap4, at: [23, 3], power_dbm: 14, frequency_mhz: 5180}

survey: {spacing: 1, scans_per_point: 10}
radio: {model: raytrace, seed: 1}   # the seed fixes this building's shadowing and fading
