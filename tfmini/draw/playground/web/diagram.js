// The neurons: an edge for each weight, and in each unit its map, or its number for one point.

import { ARROWS, cover, figure, html, numbersOf, paintMap, pen } from "./elements.js";

const REACH = 14; // how far from an edge a click may be, in the figure's units

export class Diagram {
  /** `onEdge` is called with the number of the edge that the user picks, and `onUnit` with that of a unit. */
  constructor({ diagram, palette, colours }, onEdge, onUnit) {
    Object.assign(this, { edges: diagram.edges, palette, colours, chosen: null });
    const backdrop = figure(diagram.svg);
    const { x, y, width, height } = backdrop.viewBox.baseVal;
    this.box = [x, y, width, height];
    this.canvas = html("canvas", { class: "tfp-edges" });
    this.units = diagram.units.map((unit, at) => {
      const map = html("canvas");
      const number = html("span");
      const element = html("div", { class: "tfp-unit", title: unit.name }, map, number);
      element.style.setProperty("--ring", unit.ring);
      element.onclick = (event) => {
        event.stopPropagation();
        onUnit(at);
      };
      cover(element, backdrop, unit.x - unit.radius, unit.y - unit.radius, 2 * unit.radius, 2 * unit.radius);
      return { ...unit, element, map, number };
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

  /** `pass` is null, or a point's numbers with their direction and how many columns they have reached. */
  paint(frame, pass) {
    const isReached = (column) => pass && (pass.isBack ? this.last - column : column) < pass.reached;
    this.element.dataset.hasNumbers = Boolean(pass);
    const maps = numbersOf(frame.units);
    const [, rows, columns] = frame.units.shape;
    this.units.forEach((unit, at) => {
      paintMap(unit.map, maps.subarray(at * rows * columns, (at + 1) * rows * columns), [rows, columns], this.palette);
      const isDelta = pass?.isBack && isReached(unit.column) && unit.column > 0;
      const numbers = isDelta ? pass.deltas : pass && (pass.isBack || isReached(unit.column)) ? pass.a : null;
      unit.number.textContent = numbers ? numbers.short[at] : "";
      unit.element.dataset.shows = isDelta ? "delta" : numbers ? "value" : "map";
      if (numbers) {
        unit.element.style.setProperty("--length", Math.max(4, numbers.short[at].length));
        unit.element.style.setProperty("--sign", this.colourOf(numbers.strengths[at]));
        unit.element.style.setProperty("--strength", `${Math.round(55 * Math.abs(numbers.strengths[at]))}%`);
      }
    });

    const context = pen(this.canvas, ...this.box);
    const line = ({ points: [from, to] }, colour, width, opacity) => {
      Object.assign(context, { strokeStyle: colour, lineWidth: width, globalAlpha: opacity });
      context.beginPath();
      context.moveTo(...from);
      context.lineTo(...to);
      context.stroke();
    };
    const weights = numbersOf(frame.strengths);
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
