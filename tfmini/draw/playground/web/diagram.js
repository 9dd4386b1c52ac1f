// The neurons: an edge for each weight, and in each unit its map, or its number for one point.

import { ARROWS, cover, figure, html, numbersOf, paintMap, pen } from "./elements.js";

const REACH = 14; // how far from an edge a click may be, in the figure's units

export class Diagram {
  /** `onEdge` is called with the number of the edge that the user picks, and `onUnit` with that of a unit. */
  constructor({ diagram, palette, colours }, onEdge, onUnit) {
    Object.assign(this, { edges: diagram.edges, palette, colours, chosen: null, magnified: null });
    const backdrop = figure(diagram.svg);
    const { x, y, width, height } = backdrop.viewBox.baseVal;
    this.box = [x, y, width, height];
    this.canvas = html("canvas", { class: "tfp-edges" });
    this.maps = html("canvas"); // those of all units, one under another
    this.lens = html("canvas", { width: 96, height: 96 }); // that of the unit under the pointer, which grows
    this.units = diagram.units.map((unit, at) => {
      const number = html("span");
      const element = html("div", { class: "tfp-unit", title: unit.name }, number);
      element.style.setProperty("--ring", unit.ring);
      element.onclick = (event) => {
        event.stopPropagation();
        onUnit(at);
      };
      element.onpointerenter = () => this.magnify(at);
      element.onpointerleave = () => this.magnify(null);
      cover(element, backdrop, unit.x - unit.radius, unit.y - unit.radius, 2 * unit.radius, 2 * unit.radius);
      return { ...unit, element, number };
    });
    this.last = Math.max(...this.units.map((unit) => unit.column));

    const attributes = {
      class: "tfp-diagram",
      tabindex: 0,
      role: "application",
      "aria-label": `${backdrop.getAttribute("aria-label")} The arrow keys choose a weight to edit.`,
      onclick: (event) => onEdge(this.edgeAt(event)),
      onpointermove: (event) => {
        const edge = this.edgeAt(event);
        this.element.style.cursor = edge === null ? "" : "pointer";
        this.element.title = edge === null ? "" : this.edges[edge].name;
      },
      onkeydown: (event) => {
        if (!ARROWS[event.key]) return;
        event.preventDefault();
        onEdge(this.next(ARROWS[event.key], event.key === "ArrowLeft" || event.key === "ArrowRight"));
      },
    };
    this.element = html("div", attributes, this.canvas, backdrop, ...this.units.map((unit) => unit.element));
    this.element.style.setProperty("--width", width);
    this.element.style.setProperty("--height", height);
  }

  /** The edge after the chosen one, or the first that leads to another layer. */
  next(step, byLayer) {
    if (this.chosen === null) return 0;
    const count = this.edges.length;
    if (!byLayer) return (this.chosen + step + count) % count;
    const columns = [...new Set(this.edges.map((edge) => edge.column))];
    const column = columns.at((columns.indexOf(this.edges[this.chosen].column) + step) % columns.length);
    return this.edges.findIndex((edge) => edge.column === column);
  }

  edgeAt({ clientX, clientY }) {
    const [left, top, width] = this.box;
    const area = this.element.getBoundingClientRect();
    const x = left + ((clientX - area.left) * width) / area.width;
    const y = top + ((clientY - area.top) * width) / area.width;
    const distances = this.edges.map(({ points: [[ax, ay], [bx, by]] }) => {
      const across = Math.abs((bx - ax) * (y - ay) - (by - ay) * (x - ax)) / Math.hypot(bx - ax, by - ay);
      return ax <= x && x <= bx ? across : Infinity;
    });
    const nearest = Math.min(...distances);
    return nearest < REACH ? distances.indexOf(nearest) : null;
  }

  magnify(unit) {
    this.magnified = unit;
    if (unit === null) return this.lens.remove();
    this.units[unit].element.prepend(this.lens);
    this.copyMap(unit, this.lens.getContext("2d"), 0, 0, this.lens.width);
  }

  copyMap(unit, context, x, y, size) {
    const side = this.maps.width;
    context.drawImage(this.maps, 0.5, unit * side + 0.5, side - 1, side - 1, x, y, size, size);
  }

  /** `pass` is null, or a point's numbers with their direction and how many columns they have reached. */
  paint(frame, pass) {
    const isReached = (column) => pass && (pass.isBack ? this.last - column : column) < pass.reached;
    // All goes on one canvas: a browser takes far longer over many small ones.
    const context = pen(this.canvas, ...this.box);
    this.paintEdges(context, numbersOf(frame.strengths), pass, isReached);
    this.paintUnits(context, frame.units);
    if (pass || this.element.dataset.hasNumbers === "true") this.writeNumbers(pass, isReached);
  }

  paintUnits(context, maps) {
    const [count, side] = maps.shape;
    paintMap(this.maps, numbersOf(maps), [count * side, side], this.palette);
    context.globalAlpha = 1;
    this.units.forEach(({ x, y, radius }, at) => {
      context.save();
      context.beginPath();
      context.arc(x, y, radius + 1, 0, 2 * Math.PI);
      context.clip();
      this.copyMap(at, context, x - radius - 1, y - radius - 1, 2 * radius + 2);
      context.restore();
    });
    if (this.magnified !== null) this.copyMap(this.magnified, this.lens.getContext("2d"), 0, 0, this.lens.width);
  }

  writeNumbers(pass, isReached) {
    this.element.dataset.hasNumbers = Boolean(pass);
    this.units.forEach(({ element, number, column }, at) => {
      const isDelta = pass?.isBack && isReached(column) && column > 0;
      const numbers = isDelta ? pass.deltas : pass?.isBack || isReached(column) ? pass.a : null;
      number.textContent = numbers ? numbers.short[at] : "";
      element.dataset.shows = isDelta ? "delta" : numbers ? "value" : "map";
      if (!numbers) return;
      element.style.setProperty("--length", Math.max(4, numbers.short[at].length));
      element.style.setProperty("--sign", this.colourOf(numbers.strengths[at]));
      element.style.setProperty("--strength", `${Math.round(55 * Math.abs(numbers.strengths[at]))}%`);
    });
  }

  paintEdges(context, weights, pass, isReached) {
    const line = ({ points: [from, to] }, colour, width, opacity) => {
      Object.assign(context, { strokeStyle: colour, lineWidth: width, globalAlpha: opacity });
      context.beginPath();
      context.moveTo(...from);
      context.lineTo(...to);
      context.stroke();
    };
    const draw = (edge, at, fading) => {
      const strength = pass?.isBack && isReached(edge.column) ? pass.gradients.strengths[at] : weights[at];
      const size = Math.abs(strength);
      line(edge, this.colourOf(strength), 0.4 + 4.6 * size, fading * (0.35 + 0.6 * size));
    };
    const isDim = (edge) => this.chosen !== null || (pass && !isReached(edge.column));
    this.edges.forEach((edge, at) => draw(edge, at, isDim(edge) ? 0.45 : 1));
    if (this.chosen !== null) {
      line(this.edges[this.chosen], this.colours.ink, 12, 1);
      line(this.edges[this.chosen], this.colours.page, 8, 1);
      draw(this.edges[this.chosen], this.chosen, 1);
    }
  }

  colourOf(strength) {
    return strength < 0 ? this.colours.negative : this.colours.positive;
  }
}
