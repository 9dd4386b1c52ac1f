// The buttons that run the playground, their keys, and the count of epochs.

import { button, html, menu } from "./elements.js";

const SPEEDS = { slow: 20, normal: 400, fast: 100000 }; // the most steps a second

export class Toolbar {
  /** `actions` has a function for each button. `themeMenu` is an element to place among them. */
  constructor(actions, themeMenu) {
    this.stepsASecond = SPEEDS.normal;
    this.keys = {};
    const keyed = (words, key, title, action) => {
      this.keys[key] = action;
      return button(words, action, { title: `${title} (${key.toUpperCase()})`, "aria-keyshortcuts": key });
    };
    this.play = keyed("Play", "p", "Play or pause", actions.toggle);
    this.play.className = "tfp-play";
    this.epochs = html("b");
    this.steps = html("b");
    const running = [
      this.play,
      keyed("Step", "s", "Train on one mini-batch", actions.step),
      keyed("Epoch", "e", "Train on all rows once", actions.epoch),
      keyed("Reset", "r", "Go back to the start", actions.reset),
      html("div", { class: "tfp-counter" }, html("span", {}, "Epoch ", this.epochs), html("span", {}, "Step ", this.steps)),
    ];
    const speeds = Object.keys(SPEEDS).map((name) => [name, name]);
    const extras = [
      menu("speed", "Speed", speeds, "normal", (speed) => (this.stepsASecond = SPEEDS[speed])),
      themeMenu,
      button("Figure", actions.figure, { title: "Save the picture as SVG" }),
      button("Network", actions.network, { title: "Save the network, for tf.load" }),
      button("Python", actions.code, { title: "The program that repeats this run" }),
      document.fullscreenEnabled ? keyed("Full screen", "f", "Fill the screen", actions.fillScreen) : "",
    ];
    const rows = [html("div", { class: "tfp-row" }, ...running), html("div", { class: "tfp-row tfp-extras" }, ...extras)];
    this.element = html("div", { class: "tfp-top" }, ...rows);
  }

  /** A key that is no control's own may stand for a button. */
  press(event) {
    if (event.target.matches("select, input[type=number]")) return;
    const isSpace = event.key === " " && !event.target.matches("button");
    const action = this.keys[isSpace ? "p" : event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  }

  showPlaying(isPlaying) {
    this.play.textContent = isPlaying ? "Pause" : "Play";
    this.play.dataset.playing = isPlaying;
  }

  show({ epochs, steps, diverged }) {
    this.epochs.textContent = Math.floor(epochs).toLocaleString("en");
    this.steps.textContent = steps.toLocaleString("en");
    this.play.setAttribute("aria-disabled", diverged);
  }
}
