// Signal levels as a picture. The colours are those of `.scale i` in map.css.

const WEAKEST_DBM = -90;
const STRONGEST_DBM = -30;
const STOPS = [[250, 204, 110, 0], [134, 214, 170, 90], [45, 170, 190, 175]];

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
