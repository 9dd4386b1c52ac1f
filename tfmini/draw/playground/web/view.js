// The playground's view. It computes nothing: it sends the program what the user does, and paints the answers.

import { Diagram } from "./diagram.js";
import { button, figure, html, menu } from "./elements.js";
import { download, showCode, showFigure } from "./files.js";
import { Inspector } from "./inspector.js";
import { Plot } from "./plot.js";
import { Settings } from "./settings.js";

const SPEEDS = { slow: 20, normal: 400, fast: 100000 }; // the most steps a second
const SHORTEST_FRAME = 24; // milliseconds
const SWEEP = 350; // milliseconds for a point's numbers to pass one layer
const PATIENCE = 2500; // milliseconds, after which the view says that it is waiting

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
    Object.assign(this, { parent, host, queue: [], speed: "normal", pass: null, unit: null });
    this.build();
    const refresh = () => this.send({ do: "show" });
    host.onChange?.(refresh);
    this.listening = new AbortController();
    const { signal } = this.listening;
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh, { signal });
    // Another cell may have changed the network, or the notebook its theme.
    this.root.addEventListener("pointerenter", () => this.isPlaying || this.pass || refresh());
    this.observers = [
      new ResizeObserver(() => this.paint()),
      new MutationObserver(() => this.look !== surroundingLook() && refresh()),
      new IntersectionObserver((entries) => {
        this.isInSight = entries.at(-1).isIntersecting;
        this.work();
      }),
    ];
    this.observers[0].observe(this.root);
    this.observers[1].observe(document.body, { attributes: true });
    this.observers[2].observe(this.root);
    refresh();
  }

  close() {
    this.isClosed = true;
    this.listening.abort();
    this.observers.forEach((observer) => observer.disconnect());
    clearInterval(this.sweeping);
    this.root.remove();
  }

  build() {
    const train = (amount) => () => {
      this.play(false);
      this.send({ do: "train", ...amount });
    };
    const take = (what, show) => () => this.send({ do: "export", what }, (file) => show(this.root, file));
    this.keys = {
      p: () => this.play(!this.isPlaying),
      s: train({ steps: 1 }),
      e: train({}),
      r: () => this.send({ do: "reset" }),
      f: () => (document.fullscreenElement ? document.exitFullscreen() : this.root.requestFullscreen()),
    };
    const keyed = (words, key, what) => button(words, this.keys[key], { title: `${what} (${key.toUpperCase()})` });

    this.settings = new Settings((settings) => this.send({ do: "set", settings }));
    this.inspector = new Inspector({
      edit: (value) => this.send({ do: "edit", edge: this.diagram.chosen, value }),
      direct: (isBack) => this.sweep(isBack),
      worked: take("worked", showFigure),
      dropPoint: () => this.choosePoint(null),
      dropEdge: () => this.chooseEdge(null),
    });
    this.playButton = keyed("Play", "p", "Play or pause");
    this.playButton.className = "tfp-play";
    this.counter = html("div", { class: "tfp-counter" });
    this.message = html("div", { class: "tfp-message", role: "alert" });
    this.neurons = html("div", { class: "tfp-neurons" });
    this.plotHolder = html("div");
    this.losses = html("div", { class: "tfp-losses" });

    const speeds = Object.keys(SPEEDS).map((name) => [name, name]);
    const transport = html(
      "div",
      { class: "tfp-row" },
      this.playButton,
      keyed("Step", "s", "Train on one mini-batch"),
      keyed("Epoch", "e", "Train on all rows once"),
      keyed("Reset", "r", "Go back to the start"),
      this.counter,
    );
    const extras = html(
      "div",
      { class: "tfp-row tfp-extras" },
      menu("speed", "Speed", speeds, this.speed, (speed) => (this.speed = speed)),
      this.settings.view,
      button("Figure", take("figure", download), { title: "Save the picture as SVG" }),
      button("Network", take("network", download), { title: "Save the network, for tf.load" }),
      button("Python", take("code", showCode), { title: "The program that repeats this run" }),
      document.fullscreenEnabled ? keyed("Full screen", "f", "Fill the screen") : "",
    );
    this.root = html(
      "div",
      // JupyterLab would take the keys for its own commands.
      { class: "tfp", tabindex: -1, "data-lm-suppress-shortcuts": true, onkeydown: (event) => this.onKey(event) },
      html(
        "div",
        { class: "tfp-grid" },
        html("div", { class: "tfp-top" }, transport, extras, this.message),
        this.settings.element,
        html("div", { class: "tfp-left" }, this.settings.layers, this.neurons, this.inspector.element),
        html("div", { class: "tfp-right" }, this.settings.axes, this.plotHolder, this.losses),
      ),
    );
  }

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    event.stopPropagation();
    if (event.target.closest("dialog")) return;
    if (event.key === "Escape") return this.chooseEdge(null), this.choosePoint(null);
    if (event.target.matches("select, input[type=number]")) return;
    const isSpace = event.key === " " && !event.target.matches("button");
    const action = this.keys[isSpace ? "p" : event.key.toLowerCase()];
    if (action) event.preventDefault(), action();
  }

  // What the user does.

  play(isPlaying) {
    this.isPlaying = isPlaying && !this.hasDiverged;
    this.playButton.textContent = this.isPlaying ? "Pause" : "Play";
    this.playButton.dataset.playing = this.isPlaying;
    this.lastFrame = performance.now() - SHORTEST_FRAME;
    if (this.isPlaying) this.choosePoint(null), this.work();
  }

  choosePoint(point) {
    clearInterval(this.sweeping);
    this.plot.chosen = point;
    this.pass = this.unit = null;
    if (point) this.play(false), this.send({ do: "show" });
    else this.paint();
  }

  chooseEdge(edge) {
    this.diagram.chosen = edge;
    this.paint();
  }

  /** While a point is in the network, a unit tells its numbers. Otherwise, it offers its weights one by one. */
  chooseUnit(unit) {
    if (this.pass) return (this.unit = unit), this.paint();
    const own = this.diagram.edges.flatMap((edge, at) => (edge.to === unit ? [at] : []));
    this.chooseEdge(own[(own.indexOf(this.diagram.chosen) + 1) % own.length] ?? null);
  }

  /** Let the point's numbers pass through the layers one by one. With `andBack`, they then return. */
  sweep(isBack, andBack = false) {
    clearInterval(this.sweeping);
    const isStill = matchMedia("(prefers-reduced-motion: reduce)").matches;
    Object.assign(this.pass, { isBack, reached: isStill ? Infinity : 1 });
    this.paint();
    if (isStill) return;
    this.sweeping = setInterval(() => {
      this.pass.reached += 1;
      this.paint();
      if (this.pass.reached < this.diagram.last + 6) return;
      clearInterval(this.sweeping);
      if (andBack && this.pass.deltas) this.sweep(true);
    }, SWEEP);
  }

  // Talking to the program, one message at a time. What the user asks for goes before the next frame.

  send(message, onFile) {
    const last = this.queue.at(-1)?.message;
    const isReplaced = last?.do === message.do && (message.do === "show" || (message.do === "edit" && last.edge === message.edge));
    if (isReplaced) this.queue.pop();
    this.queue.push({ message: { has: this.key, ...message }, onFile });
    this.work();
  }

  async work() {
    if (this.isWorking) return;
    this.isWorking = true;
    while (!this.isClosed && (this.queue.length || (this.isPlaying && this.isInSight))) {
      const next = this.queue.shift() ?? (await this.nextFrame());
      if (next) await this.ask(next);
    }
    this.isWorking = false;
  }

  /** The message for the next frame, if one is due. A hidden tab gets no animation frames, and so does not train. */
  async nextFrame() {
    const waited = () => performance.now() - this.lastFrame;
    if (waited() < SHORTEST_FRAME || document.hidden) await new Promise(requestAnimationFrame);
    const seconds = Math.min(waited() / 1000, 0.5);
    const steps = Math.floor(SPEEDS[this.speed] * seconds);
    if (waited() < SHORTEST_FRAME || !steps || !this.isPlaying) return steps ? null : void (await new Promise(requestAnimationFrame));
    this.lastFrame = performance.now();
    // Where a frame is slow anyway, as over a long line to the kernel, it may train for longer.
    return { message: { do: "train", has: this.key, steps, seconds: Math.max(0.012, 0.3 * seconds) } };
  }

  async ask({ message, onFile }) {
    const waiting = setTimeout(() => this.say(`Waiting for ${this.host.waitsFor ?? "the program"}…`), PATIENCE);
    this.look = surroundingLook();
    const point = this.plot?.chosen;
    try {
      const reply = await this.host.ask({ ...message, look: this.look, query: this.query, point });
      if (this.isClosed) return;
      this.take(reply, message, point);
      if (reply.file) onFile(reply.file);
    } catch (error) {
      this.play(false);
      this.say(`The playground has failed: ${error.message}`, true);
      this.parent.append(this.root);
    } finally {
      clearTimeout(waiting);
    }
  }

  take(reply, message, point) {
    if (reply.layout && reply.layout.key !== this.key) this.layOut(reply.layout);
    if (reply.controls) {
      this.query = reply.query;
      this.host.onQuery?.(reply.query);
      this.controls = reply.controls;
    }
    // After a refusal, the controls go back to what holds. While more changes wait, they stay as the user has them.
    const isSettled = !this.queue.some((waiting) => waiting.message.do === "set");
    if ((reply.controls || message.do === "set") && isSettled) this.settings.show(this.controls);
    if (reply.error || !["show", "train"].includes(message.do)) this.error = reply.error;

    this.frame = reply.frame;
    this.hasDiverged = reply.diverged;
    if (reply.diverged) this.play(false);
    this.playButton.setAttribute("aria-disabled", reply.diverged);
    this.say(this.error || reply.warning, Boolean(this.error) || reply.diverged);
    const count = (number) => html("b", {}, Math.floor(number).toLocaleString("en"));
    this.counter.replaceChildren(html("span", {}, "Epoch ", count(reply.epochs)), html("span", {}, "Step ", count(reply.steps)));
    this.losses.replaceChildren(figure(reply.frame.losses));
    if (!this.root.parentNode) this.parent.append(this.root); // until now, the host's still has stood here

    if (reply.point && point === this.plot.chosen) {
      const isNew = !this.pass;
      this.pass = { ...this.pass, ...reply.point };
      if (isNew) return this.sweep(false, true);
    }
    this.paint();
  }

  // Painting.

  layOut(layout) {
    const isSame = layout.version === this.version; // but for its colours
    const [edge, point] = isSame ? [this.diagram.chosen, this.plot.chosen] : [null, null];
    Object.assign(this, { key: layout.key, version: layout.version });
    for (const [role, colour] of Object.entries(layout.colours)) this.root.style.setProperty(`--${role}`, colour);
    this.root.dataset.look = layout.look;
    this.diagram = new Diagram(layout, (edge) => this.chooseEdge(edge), (unit) => this.chooseUnit(unit));
    this.plot = new Plot(layout, (point) => this.choosePoint(point));
    this.diagram.chosen = edge;
    this.plot.chosen = point;
    if (!point) clearInterval(this.sweeping), (this.pass = this.unit = null);
    this.neurons.replaceChildren(this.diagram.element);
    this.plotHolder.replaceChildren(this.plot.element);
  }

  paint() {
    if (!this.frame) return;
    this.inspector.show(this.diagram, this.frame, this.pass, this.unit);
    this.diagram.paint(this.frame, this.pass);
    this.plot.paint(this.frame);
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
