// The plan, with access points and dots on it.

import { $, set, svg, sync, write } from "./dom.js";
import { drag, View } from "./view.js";

const DRAG_PX = 6;
const HIDDEN_PX = 6;
const STACK_PX = 36;
const LETTER_PX = 5.4;
const ANTENNA = "M-6.4-1.9a9 9 0 0 1 12.8 0M-3.5 1.2a5 5 0 0 1 7 0M0 4.6v.1";
const CROSS = "M-4-4l8 8M4-4l-8 8";

export class PlanMap {
  floor = 0;
  /** A page that sets these makes access points clickable and draggable. */
  onApClick = null;
  onApDrop = null;

  #site = null;
  #shown = { aps: [], dots: [] };
  #coverageBounds = null;
  #dragged = null;
  #layers = {};
  #view;

  constructor() {
    const names = [
      "ground",
      "coverage",
      "walls",
      "names",
      "trail",
      "radii",
      "links",
      "aps",
      "dots",
    ];
    for (const name of names) this.#layers[name] = svg("g", { class: name });
    this.#layers.clip = svg("clipPath", { id: "inside" });
    $("map").append(...Object.values(this.#layers));
    this.#view = new View($("map"), () => this.#redraw());
    $("floor").onchange = () => this.setFloor(Number($("floor").value));
  }

  setSite(site) {
    this.#site = site;
    document.body.classList.toggle("no-plan", !site);
    if (!site) return;
    const floors = site.floors.map(({ floor }) => floor);
    $("floor").replaceChildren(...floors.map((floor) => new Option(`Floor ${floor}`, floor)));
    $("floor").hidden = floors.length < 2;
    this.floor = floors[0];
    this.#view.fit(site.bounds);
  }

  setFloor(floor) {
    if (!this.#site?.floors.some((each) => each.floor === floor)) return;
    this.floor = $("floor").value = floor;
    this.#redraw();
  }

  /** `href` is a picture that covers `bounds`, or null for none. */
  setCoverage(href, bounds) {
    this.#coverageBounds = href && bounds;
    const image = href ? [svg("image", { href, preserveAspectRatio: "none" })] : [];
    this.#layers.coverage.replaceChildren(...image);
    this.#redraw();
  }

  /**
   * aps: {id, x, y, floor, silent, faulty, suspected}
   * dots: {id, x, y, floor, classes, caption, radius_m, from: [x, y]}
   * trail: {x, y, floor}
   */
  show(shown) {
    this.#shown = shown;
    if (!this.#site) return;
    const single = this.#site.floors.length < 2;
    const here = (items = []) =>
      items.filter(({ x, floor }) => x !== null && (single || (floor ?? 0) === this.floor));
    const [dots, layers] = [here(shown.dots), this.#layers];
    sync(
      layers.aps,
      this.#apart(here(shown.aps)),
      (ap) => this.#newAp(ap),
      (g, ap) => this.#updateAp(g, ap),
    );
    const newDot = () => svg("g", {}, svg("circle", { r: 5 }), svg("text", { y: -10 }));
    sync(layers.dots, dots, newDot, (g, dot) => {
      write(this.#place(g, dot).lastChild, dot.caption ?? "");
    });
    sync(
      layers.radii,
      dots.filter((dot) => dot.radius_m),
      () => svg("circle"),
      (circle, dot) => {
        set(this.#place(circle, dot), { r: dot.radius_m * this.#view.scale });
      },
    );
    sync(
      layers.links,
      dots.filter((dot) => dot.from),
      () => svg("path"),
      (path, dot) => {
        set(path, { class: dot.classes, d: this.#line([dot.from, [dot.x, dot.y]]) });
      },
    );
    const trail = here(shown.trail).map(({ x, y }) => [x, y]);
    layers.trail.replaceChildren(svg("path", { d: trail.length ? this.#line(trail) : "" }));
  }

  /** Icons at one spot are drawn one below another, so that each can be seen and clicked. */
  #apart(aps) {
    const { scale } = this.#view;
    return aps.map((ap, index) => {
      const covered = ({ x, y }) => Math.hypot(x - ap.x, y - ap.y) * scale < HIDDEN_PX;
      return { ...ap, y: ap.y - (aps.slice(0, index).filter(covered).length * STACK_PX) / scale };
    });
  }

  #line(points) {
    return `M${points.map((point) => this.#view.at(...point).map((px) => px.toFixed(1))).join("L")}`;
  }

  #place(element, { x, y, classes }) {
    const [left, top] = this.#view.at(x, y);
    element.style.transform = `translate(${left}px, ${top}px)`;
    return classes === undefined ? element : set(element, { class: classes });
  }

  #redraw() {
    const storey = this.#site?.floors.find(({ floor }) => floor === this.floor);
    if (!storey) return;
    const { walkable = [], walls = [], points = [], areas = [] } = storey;
    const layers = this.#layers;
    const inside = walkable.map((ring) => `${this.#line(ring)}Z`).join("");
    const dots = points.map((point) => `${this.#line([point])}h0`).join("");
    layers.ground.replaceChildren(
      svg("path", { d: inside }),
      svg("path", { class: "points", d: dots }),
    );
    layers.clip.replaceChildren(svg("path", { d: inside, "clip-rule": "evenodd" }));
    const d = walls.map((ends) => this.#line([ends.slice(0, 2), ends.slice(2)])).join("");
    layers.walls.replaceChildren(svg("path", { d }));
    layers.names.replaceChildren(...areas.flatMap((area) => this.#name(area)));
    if (this.#coverageBounds) {
      const [x0, y0, x1, y1] = this.#coverageBounds;
      const [[x, y], { scale }] = [this.#view.at(x0, y1), this.#view];
      set(layers.coverage.firstChild, {
        x,
        y,
        width: (x1 - x0) * scale,
        height: (y1 - y0) * scale,
      });
    }
    // Dots glide between positions, but must jump with the plan.
    $("map").classList.add("jumping");
    this.show(this.#shown);
    $("map").getBoundingClientRect();
    $("map").classList.remove("jumping");
  }

  /** An area's name on one line or two, or nothing while it does not fit or an icon hides it. */
  #name({ name, x, y, bounds: [x0, y0, x1, y1] }) {
    const [width, height] = [x1 - x0, y1 - y0].map((side) => side * this.#view.scale - 4);
    const [left, top] = this.#view.at(x, y);
    const space = name.indexOf(" ");
    const fits = (lines) =>
      lines.length * 11 < height && lines.every((line) => line.length * LETTER_PX < width);
    const lines = [[name], [name.slice(0, Math.max(space, 0)), name.slice(space + 1)]].find(fits);
    const covers = (ap) => {
      const [apLeft, apTop] = this.#view.at(ap.x, ap.y);
      const halfWidth = (Math.max(...lines.map((line) => line.length)) * LETTER_PX) / 2;
      const near = Math.abs(apLeft - left) < halfWidth + 8 && Math.abs(apTop - 6 - top) < 24;
      return near && ap.floor === this.floor;
    };
    if (!lines || this.#site.access_points.some(covers)) return [];
    const shift = (index) => 11 * (index - lines.length / 2) + 9;
    return lines.map((line, index) => svg("text", { x: left, y: top + shift(index) }, line));
  }

  #newAp({ id }) {
    const g = svg(
      "g",
      {},
      svg("circle", { class: "halo", r: 18 }),
      svg("rect", { x: -10, y: -10, width: 20, height: 20, rx: 6 }),
      svg("path"),
      svg("text", { class: "id", y: -15 }, id),
      svg("text", { class: "verdict", y: 31 }),
    );
    if (!this.onApClick) return g;
    g.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      this.onApClick(id);
    };
    g.onpointerdown = (down) => {
      const move = (event) => {
        const px = Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY);
        if (px > DRAG_PX) this.#dragged = id;
        const [x, y] = this.#view.under(event);
        if (this.#dragged === id) this.#place(g, { x, y });
      };
      drag(g, down, move, async (up) => {
        try {
          if (up && this.#dragged === id) await this.onApDrop(id, this.#view.under(up));
          else if (up) await this.onApClick(id);
        } finally {
          this.#dragged = null;
        }
      });
    };
    return set(g, { role: "button", tabindex: 0, "aria-label": `Kill or restore ${id}` });
  }

  #updateAp(g, ap) {
    if (this.#dragged !== ap.id) this.#place(g, ap);
    for (const name of ["silent", "faulty", "suspected"])
      g.classList.toggle(name, Boolean(ap[name]));
    set(g.children[2], { d: ap.silent ? CROSS : ANTENNA });
    write(g.lastChild, ap.suspected || "");
  }
}
