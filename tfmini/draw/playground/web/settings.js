// The controls for the settings. The program says which there are, and checks each value.

import { button, html, menu, refill } from "./elements.js";

export class Settings {
  /** `onSet` is called with settings as a URL writes them. */
  constructor(onSet) {
    this.onSet = onSet;
    this.element = html("div", { class: "tfp-settings" });
    this.layers = html("div", { class: "tfp-layers", role: "group", "aria-label": "Hidden layers" });
    this.axes = html("div", { class: "tfp-axes" });
    this.overPictures = html("div", { class: "tfp-over" }, this.layers, this.axes);
    this.view = html("div");
  }

  show({ menus, values, layers, features }) {
    const of = (group) =>
      menus
        .filter((one) => one.group === group)
        .map(({ name, label, options }) => menu(name, label, options, values[name], (text) => this.onSet({ [name]: text })));
    const groups = ["Data", "Network", "Training"].filter((group) => of(group).length);
    refill(this.element, ...groups.map((group) => html("fieldset", { name: group, "aria-label": group }, ...of(group))));
    refill(this.view, ...of("View"));
    refill(this.axes, ...this.axisMenus(features, values.columns.split(",")), ...of("Plot"));
    this.limits = layers;
    this.showLayers(values.hidden ? values.hidden.split(",").map(Number) : []);
  }

  axisMenus(features, columns) {
    const options = features.map((name, at) => [at, name]);
    const choose = (axis, column) => {
      const other = columns[1 - axis] === column ? columns[axis] : columns[1 - axis];
      this.onSet({ columns: (axis ? [other, column] : [column, other]).join() });
    };
    const labels = features.length ? ["Plot across", "up"] : [];
    return labels.map((label, axis) => menu(label, label, options, columns[axis], (column) => choose(axis, column)));
  }

  showLayers(sizes) {
    if (!this.limits) return refill(this.layers);
    const change = (next) => {
      this.showLayers(next); // at once, so that quick clicks add up
      this.onSet({ hidden: next.join() });
    };
    const stepper = (name, words, count, least, most, resized) => {
      const step = (sign, by, verb) =>
        button(sign, () => count + by >= least && count + by <= most && change(resized(count + by)), {
          name: `${verb} ${name}`,
          "aria-label": `${verb} ${name}`,
          "aria-disabled": count + by < least || count + by > most,
        });
      return html("span", { class: "tfp-stepper" }, step("−", -1, "Fewer"), html("span", {}, words), step("+", 1, "More"));
    };
    const count = sizes.length;
    const deepened = (depth) => [...sizes, sizes.at(-1) ?? 4].slice(0, depth);
    refill(
      this.layers,
      stepper("hidden layers", `${count} hidden layer${count === 1 ? "" : "s"}`, count, 0, this.limits.most, deepened),
      ...sizes.map((size, at) =>
        stepper(`units in layer ${at + 1}`, `${size}`, size, 1, this.limits.widest, (units) => sizes.with(at, units)),
      ),
    );
  }
}
