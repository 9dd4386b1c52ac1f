// The data, over what the network makes of it.

import { ARROWS, cover, figure, html, numbersOf, paintMap, pen } from "./elements.js";

const REACH = { mouse: 10, touch: 20 }; // how far from a point a click may be, in pixels

export class Plot {
  /** `onPoint` is called with {index} for one of the points, or with {place} for anywhere else. */
  constructor({ plot, palette, colours }, onPoint) {
    Object.assign(this, plot, { palette, colours, chosen: null });
    const axes = figure(plot.svg);
    const layer = (attributes) => cover(html("canvas", attributes), axes, 0, 0, plot.side, plot.side);
    const fromLeft = this.points.map((_, at) => at).sort((a, b) => this.points[a][0] - this.points[b][0]);
    this.regions = layer({});
    this.lines = layer({
      class: "tfp-lines",
      tabindex: 0,
      role: "application",
      "aria-label": "The points. The arrow keys choose one to send through the network.",
      onclick: (event) => onPoint(this.pointAt(event)),
      onkeydown: (event) => {
        if (!ARROWS[event.key]) return;
        event.preventDefault();
        const step = ARROWS[event.key] * (event.key === "ArrowUp" || event.key === "ArrowDown" ? 10 : 1);
        onPoint({ index: fromLeft.at((fromLeft.indexOf(this.chosen?.index) + step) % fromLeft.length) });
      },
    });
    this.element = html("div", { class: "tfp-plot" }, this.regions, axes, this.lines);
  }

  pointAt({ clientX, clientY, pointerType }) {
    const area = this.lines.getBoundingClientRect();
    const place = [(clientX - area.left) / area.width, (clientY - area.top) / area.height];
    const distances = this.points.map(([x, y]) => area.width * Math.hypot(x - place[0], y - place[1]));
    const nearest = Math.min(...distances);
    return nearest < (REACH[pointerType] ?? REACH.mouse) ? { index: distances.indexOf(nearest) } : { place };
  }

  paint(frame) {
    const { side, colours } = this;
    paintMap(this.regions, numbersOf(frame.regions), frame.regions.shape, this.palette);
    const context = pen(this.lines, 0, 0, side, side);
    const stroke = (colour, width, trace) => {
      Object.assign(context, { strokeStyle: colour, lineWidth: width, lineCap: width > 2 ? "round" : "butt" });
      context.beginPath();
      trace();
      context.stroke();
    };
    const ring = (x, y, radius) => {
      context.moveTo(side * x + radius, side * y);
      context.arc(side * x, side * y, radius, 0, 2 * Math.PI);
    };

    const lines = numbersOf(frame.lines);
    stroke(this.isCurve ? colours.positive : colours.ink, this.line, () => {
      for (let at = 0; at < lines.length; at += 4) {
        context.moveTo(side * lines[at], side * lines[at + 1]);
        context.lineTo(side * lines[at + 2], side * lines[at + 3]);
      }
    });
    const misses = numbersOf(frame.misses);
    stroke(colours.mark, 1, () => {
      for (let at = 0; at < misses.length; at += 2) ring(misses[at], misses[at + 1], this.miss);
    });
    if (this.chosen) {
      const [x, y] = this.chosen.place ?? this.points[this.chosen.index];
      stroke(colours.page, 6, () => ring(x, y, 11));
      stroke(colours.ink, 3, () => ring(x, y, 11));
    }
  }
}
