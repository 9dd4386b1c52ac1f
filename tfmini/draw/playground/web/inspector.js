// The strip under the neurons: a hint, a point's numbers, or the weight that is being edited.

import { button, html, numbersOf } from "./elements.js";

const HINT = "Each circle maps what its unit does. Orange is positive, and blue negative. " +
  "Click a point to send it through the network, or an edge to edit its weight.";

export class Inspector {
  /** `actions` has edit(value), direct(isBack), worked(), dropPoint() and dropEdge(). */
  constructor(actions) {
    const close = (what, onclick) => button("×", onclick, { class: "tfp-close", "aria-label": `Close the ${what}` });
    this.hint = html("p", { class: "tfp-hint" }, HINT);

    this.forward = button("Forward: a", () => actions.direct(false));
    this.back = button("Back: δ = ∂J/∂z", () => actions.direct(true));
    this.facts = html("dl", { "aria-live": "polite" });
    this.key = html("span", { class: "tfp-hint" });
    const buttons = [this.forward, this.back, button("Worked figure", actions.worked), this.key, close("point", actions.dropPoint)];
    this.point = html("div", { class: "tfp-point" }, html("div", { class: "tfp-row" }, ...buttons), this.facts);

    const edit = ({ target }) => Number.isFinite(target.valueAsNumber) && actions.edit(target.valueAsNumber);
    this.name = html("span", { "aria-live": "polite" });
    this.slider = html("input", { type: "range", step: 0.01, "aria-label": "Weight", oninput: edit });
    this.number = html("input", { type: "number", step: "any", "aria-label": "Weight, as a number", onchange: edit });
    this.gradient = html("span");
    const parts = [this.name, this.slider, this.number, this.gradient, close("weight", actions.dropEdge)];
    this.weight = html("div", { class: "tfp-row tfp-weight" }, ...parts);
    this.element = html("div", { class: "tfp-inspector" }, this.hint, this.weight, this.point);
  }

  /** `edge` and `unit` are the numbers of the chosen ones, or null. */
  show(diagram, frame, pass, unit) {
    const edge = diagram.chosen;
    this.hint.hidden = Boolean(pass) || edge !== null;
    this.point.hidden = !pass;
    this.weight.hidden = edge === null;
    if (pass) this.showPoint(pass, unit === null ? null : [unit, diagram.units[unit].name]);
    if (edge !== null) this.showWeight(diagram.edges[edge].name, numbersOf(frame.weights)[edge]);
    this.gradient.textContent = edge !== null && pass?.gradients ? `∂J/∂w = ${pass.gradients.texts[edge]}` : "";
  }

  showPoint(pass, unit) {
    this.forward.setAttribute("aria-pressed", !pass.isBack);
    this.back.setAttribute("aria-pressed", pass.isBack);
    this.key.textContent = pass.isBack ? "Edges show ∂J/∂w. Click a unit for more." : "Click a unit for its z.";
    this.back.disabled = !pass.deltas;
    const facts = Object.entries(pass.facts);
    if (unit) {
      const [at, name] = unit;
      const numbers = [["z", pass.z], ["a", pass.a], ["δ", pass.deltas]].filter(([, all]) => all?.texts[at]);
      facts.push([name, numbers.map(([symbol, all]) => `${symbol} = ${all.texts[at]}`).join(",  ")]);
    }
    if (this.said === JSON.stringify(facts)) return; // a screen reader would say it all again
    this.said = JSON.stringify(facts);
    const unbroken = (text) => text.replaceAll(" = ", "\u00a0=\u00a0"); // a number stays on the line of its name
    const entries = facts.map(([term, text]) => html("div", {}, html("dt", {}, term), html("dd", {}, unbroken(text))));
    this.facts.replaceChildren(...entries);
  }

  /** What the user is typing or dragging stays as it is. */
  showWeight(name, weight) {
    const isNew = this.name.textContent !== name;
    if (isNew) this.name.textContent = name;
    if (isNew || !this.number.matches(":focus")) this.number.value = Number(weight.toPrecision(5));
    if (isNew || !this.slider.matches(":active")) {
      const reach = Math.max(5, Math.ceil(Math.abs(weight)));
      Object.assign(this.slider, { min: -reach, max: reach, value: weight });
    }
  }
}
