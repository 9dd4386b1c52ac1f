// The playground's view. It computes nothing: it sends the program what the user does, and paints the answers.

import { Diagram } from "./diagram.js";
import { figure, html } from "./elements.js";
import { download, showCode, showFigure } from "./files.js";
import { Inspector } from "./inspector.js";
import { Plot } from "./plot.js";
import { Queue } from "./queue.js";
import { Settings } from "./settings.js";
import { Toolbar } from "./toolbar.js";

const SWEEP = 350; // milliseconds for a point's numbers to pass one layer
const TURN = 6; // so many of those they rest at the end, before they come back
const PATIENCE = 2500; // milliseconds, after which the view says that it is waiting
const EXPORTS = { figure: download, network: download, code: showCode, worked: showFigure };

/**
 * Show a playground in `element`, and return the function that closes it. The host has:
 *   ask(message)        a promise of the program's answer
 *   onQuery(query)      optional: told the settings, as a URL holds them
 *   onChange(listener)  optional: takes a function to call when something else has changed the program
 *   waitsFor            optional: what to call the program while it does not answer
 */
export function mount(element, host) {
  const view = new View(element, host);
  return () => view.close();
}

class View {
  constructor(parent, host) {
    Object.assign(this, { parent, host, isPlaying: false, pass: null, unit: null });
    const stepsASecond = () => (this.isPlaying ? this.toolbar.stepsASecond : 0);
    this.queue = new Queue((message) => this.ask(message), stepsASecond);
    this.build();

    const refresh = () => this.send({ do: "show" });
    host.onChange?.(refresh);
    this.root.onpointerenter = () => this.isPlaying || refresh(); // another cell may have changed the network
    this.system = matchMedia("(prefers-color-scheme: dark)");
    this.system.onchange = refresh;
    this.themes = new MutationObserver(() => this.look !== surroundingLook() && refresh());
    for (const element of [document.documentElement, document.body]) this.themes.observe(element, { attributes: true });
    this.sizes = new ResizeObserver(() => this.paintSoon());
    this.sizes.observe(this.root);
    refresh();
  }

  close() {
    this.isClosed = true;
    this.isPlaying = false;
    this.system.onchange = null;
    this.themes.disconnect();
    this.sizes.disconnect();
    clearInterval(this.sweeping);
    this.root.remove();
  }

  build() {
    const exporting = (what) => () => this.send({ do: "export", what });
    const training = (amount) => () => {
      this.play(false);
      this.send({ do: "train", ...amount });
    };
    this.settings = new Settings((settings) => this.send({ do: "set", settings }));
    const actions = {
      toggle: () => this.play(!this.isPlaying),
      step: training({ steps: 1 }),
      epoch: training({}),
      reset: () => this.send({ do: "reset" }),
      figure: exporting("figure"),
      network: exporting("network"),
      code: exporting("code"),
      fillScreen: () => (document.fullscreenElement ? document.exitFullscreen() : this.root.requestFullscreen()),
    };
    this.toolbar = new Toolbar(actions, this.settings.view);
    this.inspector = new Inspector({
      edit: (value) => this.send({ do: "edit", edge: this.diagram.chosen, value, has: this.key }),
      direct: (isBack) => this.sweep(isBack),
      worked: exporting("worked"),
      dropPoint: () => this.choosePoint(null),
      dropEdge: () => this.chooseEdge(null),
    });
    this.message = html("div", { class: "tfp-message", role: "alert" });
    this.neurons = html("div", { class: "tfp-neurons" });
    this.plotHolder = html("div");
    this.losses = html("div", { class: "tfp-losses" });
    const parts = [
      this.toolbar.element,
      this.message,
      this.settings.element,
      html("div", { class: "tfp-left" }, this.settings.overPictures, this.neurons, this.inspector.element),
      html("div", { class: "tfp-right" }, this.plotHolder, this.losses),
    ];
    this.root = html("div", { class: "tfp", tabindex: -1 }, html("div", { class: "tfp-grid" }, ...parts));
    this.root.addEventListener("keydown", (event) => this.onKey(event));
    this.root.dataset.lmSuppressShortcuts = true; // JupyterLab would take the keys for its own commands
  }

  // What the user does.

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    event.stopPropagation();
    const dialog = this.root.querySelector("dialog");
    if (dialog) return event.key === "Escape" && dialog.close();
    if (event.key !== "Escape") return this.toolbar.press(event);
    this.chooseEdge(null);
    this.choosePoint(null);
  }

  play(isPlaying) {
    if (this.isPlaying === (isPlaying && !this.hasDiverged)) return;
    this.isPlaying = !this.isPlaying;
    this.toolbar.showPlaying(this.isPlaying);
    if (!this.isPlaying) return this.send({ do: "show" }); // a host may have trained a few frames ahead
    this.error = null;
    this.choosePoint(null);
    this.queue.startFrames();
  }

  choosePoint(point) {
    clearInterval(this.sweeping);
    if (this.inspector.point.matches(":focus-within")) this.plot.lines.focus();
    this.plot.chosen = point;
    this.pass = this.unit = null;
    if (!point) return this.paintSoon();
    this.play(false);
    this.send({ do: "show" });
  }

  chooseEdge(edge) {
    if (this.inspector.weight.matches(":focus-within")) this.diagram.element.focus({ preventScroll: true });
    this.diagram.chosen = edge;
    this.unit = this.diagram.edges[edge]?.to ?? null; // so that the keys reach a unit's numbers too
    this.paint();
  }

  /** While a point is in the network, a unit tells its numbers. Otherwise, it offers its weights one by one. */
  chooseUnit(unit) {
    this.unit = unit;
    if (this.pass) return this.paint();
    const own = this.diagram.edges.flatMap((edge, at) => (edge.to === unit ? [at] : []));
    this.chooseEdge(own[(own.indexOf(this.diagram.chosen) + 1) % own.length] ?? null);
  }

  /** Let the point's numbers pass through the layers one by one. With `andBack`, they then return. */
  sweep(isBack, andBack = false) {
    clearInterval(this.sweeping);
    const isStill = matchMedia("(prefers-reduced-motion: reduce)").matches;
    Object.assign(this.pass, { isBack, reached: isStill ? Infinity : 1 });
    this.paintSoon();
    if (isStill) return;
    this.sweeping = setInterval(() => {
      this.pass.reached += 1;
      this.paintSoon();
      if (this.pass.reached <= this.diagram.last + TURN) return;
      clearInterval(this.sweeping);
      if (andBack && this.pass.deltas) this.sweep(true);
    }, SWEEP);
  }

  // Talking to the program.

  send(message) {
    this.queue.add(message);
  }

  async ask(message) {
    const waiting = setTimeout(() => this.say(`Waiting for ${this.host.waitsFor ?? "Python"}…`), PATIENCE);
    const point = this.plot?.chosen;
    this.look = surroundingLook();
    try {
      const reply = await this.host.ask({ has: this.key, look: this.look, query: this.query, point, ...message });
      if (!this.isClosed) this.take(reply, message, point);
    } catch (error) {
      this.play(false);
      this.say(`The playground has failed: ${error.message}`, true);
    }
    clearTimeout(waiting);
    if (!this.isClosed && !this.root.parentNode) this.parent.append(this.root); // until now, the host showed a still
    if (!this.root.isConnected) this.play(false);
  }

  take(reply, message, point) {
    if (reply.layout && reply.layout.key !== this.key) this.layOut(reply.layout);
    if (reply.controls) {
      Object.assign(this, { query: reply.query, controls: reply.controls });
      this.host.onQuery?.(reply.query);
    }
    // After a refusal, the controls go back to what holds. While more changes wait, they stay as the user has them.
    if ((reply.controls || message.do === "set") && !this.queue.has("set")) this.settings.show(this.controls);
    if (reply.error || (message.do !== "show" && !message.seconds)) this.error = reply.error;

    this.frame = reply.frame;
    this.progress = { epochs: reply.epochs, steps: reply.steps, diverged: reply.diverged };
    this.newLosses = reply.losses ?? this.newLosses; // while it plays, only some frames bring them
    this.hasDiverged = reply.diverged;
    if (reply.diverged) this.play(false);
    this.say(this.error || reply.warning, Boolean(this.error) || reply.diverged);
    if (reply.point && point === this.plot.chosen) {
      const isNew = !this.pass;
      this.pass = { ...this.pass, ...reply.point };
      if (isNew) this.sweep(false, true);
    }
    if (reply.file) EXPORTS[message.what](this.root, reply.file);
    this.paintSoon(); // so that the program works on the next frame while this one is painted
  }

  // Painting.

  layOut(layout) {
    const isSame = layout.version === this.version; // but for its colours
    const [edge, point] = isSame ? [this.diagram.chosen, this.plot.chosen] : [null, null];
    Object.assign(this, { key: layout.key, version: layout.version });
    for (const [role, colour] of Object.entries(layout.colours)) this.root.style.setProperty(`--${role}`, colour);
    this.root.dataset.look = layout.look;
    this.diagram = new Diagram(layout, this.chooseEdge.bind(this), this.chooseUnit.bind(this));
    this.plot = new Plot(layout, this.choosePoint.bind(this));
    this.diagram.chosen = edge;
    this.plot.chosen = point;
    if (!point) this.choosePoint(null);
    this.neurons.replaceChildren(this.diagram.element);
    this.plotHolder.replaceChildren(this.plot.element);
  }

  paintSoon() {
    this.painting ??= requestAnimationFrame(() => {
      this.painting = null;
      this.paint();
    });
  }

  paint() {
    if (!this.frame) return;
    // The canvases come first: they ask for their sizes, which costs a layout once any text has changed.
    this.diagram.paint(this.frame, this.pass);
    this.plot.paint(this.frame);
    this.inspector.show(this.diagram, this.frame, this.pass, this.unit);
    this.toolbar.show(this.progress);
    if (this.newLosses) this.paintLosses();
  }

  paintLosses() {
    this.losses.replaceChildren(figure(this.newLosses));
    this.newLosses = null;
    const shapes = [this.plotHolder, this.losses].map((holder) => holder.querySelector("svg").viewBox.baseVal);
    this.root.style.setProperty("--tallness", shapes.reduce((sum, { width, height }) => sum + height / width, 0).toFixed(1));
  }

  say(words, isGrave = false) {
    if (this.message.textContent !== words) this.message.textContent = words;
    this.message.dataset.grave = isGrave;
  }
}

/** The theme that suits the notebook, or else the system. */
function surroundingLook() {
  const { jpThemeLight, vscodeThemeKind } = document.body.dataset;
  const colab = document.documentElement.getAttribute("theme");
  let isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  if (jpThemeLight) isDark = jpThemeLight === "false";
  else if (vscodeThemeKind) isDark = !vscodeThemeKind.includes("light");
  else if (colab === "dark" || colab === "light") isDark = colab === "dark";
  return isDark ? "dark" : "lecture";
}
