// Which part of the plan is on screen: fitting, zooming and panning.

import { $ } from "./dom.js";

const MARGIN_PX = 18;
const MOST_ZOOM = 32;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class View {
  #bounds = [0, 0, 1, 1];
  #centre = [0.5, 0.5];
  #zoom = 1;
  #size = [1, 1];

  constructor(element, onChange) {
    this.element = element;
    this.onChange = onChange;
    new ResizeObserver(([{ contentRect }]) => {
      this.#size = [contentRect.width, contentRect.height];
      onChange();
    }).observe(element.parentElement);
    $("zoom-in").onclick = () => this.#zoomBy(1.6);
    $("zoom-out").onclick = () => this.#zoomBy(1 / 1.6);
    element.onwheel = (event) => {
      if (this.#zoom === 1 && event.deltaY > 0) return; // the page scrolls instead
      event.preventDefault();
      this.#zoomBy(Math.exp(-event.deltaY / 400), this.under(event));
    };
    element.onpointerdown = (event) => {
      const grabbed = this.under(event);
      drag(element, event, (moved) => {
        const now = this.under(moved);
        this.#moveTo(this.#centre.map((value, axis) => value + grabbed[axis] - now[axis]));
      });
    };
  }

  fit(bounds) {
    this.#bounds = bounds;
    this.#zoom = 1;
    const [x0, y0, x1, y1] = bounds;
    this.element.parentElement.style.setProperty("--shape", clamp((x1 - x0) / (y1 - y0), 0.7, 2));
    this.#moveTo([0, 0]);
  }

  /** Pixels per metre. */
  get scale() {
    const [x0, y0, x1, y1] = this.#bounds;
    const [width, height] = this.#size.map((side) => Math.max(side - 2 * MARGIN_PX, 1));
    return this.#zoom * Math.min(width / (x1 - x0 || 1), height / (y1 - y0 || 1));
  }

  // Points are projected here, as SVG's own transforms lose metres on UTM coordinates.
  at(x, y) {
    const [[width, height], [cx, cy], scale] = [this.#size, this.#centre, this.scale];
    return [width / 2 + (x - cx) * scale, height / 2 - (y - cy) * scale];
  }

  /** The position in metres under the pointer. */
  under({ clientX, clientY }) {
    const { left, top, width, height } = this.element.getBoundingClientRect();
    const [[cx, cy], scale] = [this.#centre, this.scale];
    return [cx + (clientX - left - width / 2) / scale, cy - (clientY - top - height / 2) / scale];
  }

  #zoomBy(factor, fixed = this.#centre) {
    const old = this.#zoom;
    this.#zoom = clamp(old * factor, 1, MOST_ZOOM);
    const share = old / this.#zoom;
    this.#moveTo(fixed.map((value, axis) => value + (this.#centre[axis] - value) * share));
  }

  #moveTo(centre) {
    this.#centre = centre.map((value, axis) => {
      const [low, high] = [this.#bounds[axis], this.#bounds[axis + 2]];
      const half = (high - low) / 2 / this.#zoom;
      return clamp(value, low + half, high - half);
    });
    this.element.classList.toggle("zoomed", this.#zoom > 1);
    this.onChange();
  }
}

/** Follows a pointer that went down on `element`. `end` gets null if the gesture was cancelled. */
export function drag(element, down, move, end = () => {}) {
  if (down.button) return;
  down.stopPropagation();
  element.setPointerCapture(down.pointerId);
  const finish = (event) => {
    element.onpointermove = element.onpointerup = element.onpointercancel = null;
    end(event);
  };
  element.onpointermove = move;
  element.onpointerup = finish;
  element.onpointercancel = () => finish(null);
}
