// Signal levels as a picture. The colours are those of `.scale i` in map.css.

const WEAKEST_DBM = -85;
const STRONGEST_DBM = -35;
const STOPS = [
  [250, 204, 110, 0],
  [150, 216, 160, 70],
  [30, 165, 190, 190],
];

function colour(dbm) {
  const share = Math.min(Math.max((dbm - WEAKEST_DBM) / (STRONGEST_DBM - WEAKEST_DBM), 0), 0.999);
  const at = share * (STOPS.length - 1);
  const [low, high] = STOPS.slice(Math.floor(at));
  return low.map((value, channel) => value + (high[channel] - value) * (at % 1));
}

/** `dbm` is rows of levels, from the lowest y up. */
export function picture(dbm) {
  const canvas = document.createElement("canvas");
  Object.assign(canvas, { width: dbm[0].length, height: dbm.length });
  const pixels = Uint8ClampedArray.from([...dbm].reverse().flat().flatMap(colour));
  canvas.getContext("2d").putImageData(new ImageData(pixels, canvas.width), 0, 0);
  return canvas.toDataURL();
}
