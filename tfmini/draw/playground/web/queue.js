// Messages to the program, one at a time. What the user asks for goes before the next frame of training.

const SHORTEST_FRAME = 24; // milliseconds
const [LEAST_TRAINING, MOST_TRAINING] = [0.008, 0.03]; // seconds in a frame

export class Queue {
  /** `ask(message)` sends one, and takes its answer. `stepsASecond()` is 0 unless the playground plays. */
  constructor(ask, stepsASecond) {
    Object.assign(this, { ask, stepsASecond, waiting: [], lastFrame: 0 });
  }

  /** Of several requests for a picture, or values for one weight, only the last matters. */
  add(message) {
    const last = this.waiting.at(-1);
    if (["show", "edit"].includes(message.do) && last?.do === message.do && last.edge === message.edge) this.waiting.pop();
    this.waiting.push(message);
    this.work();
  }

  has(action) {
    return this.waiting.some((message) => message.do === action);
  }

  startFrames() {
    this.lastFrame = performance.now() - SHORTEST_FRAME;
    this.work();
  }

  async work() {
    if (this.isWorking) return;
    this.isWorking = true;
    while (this.waiting.length || this.stepsASecond()) {
      const message = this.waiting.shift() ?? this.dueFrame();
      await (message ? this.ask(message) : new Promise(requestAnimationFrame));
    }
    this.isWorking = false;
  }

  /** A hidden tab does not train. */
  dueFrame() {
    const waited = performance.now() - this.lastFrame;
    const seconds = Math.min(waited / 1000, 0.5);
    const steps = Math.floor(this.stepsASecond() * seconds);
    if (waited < SHORTEST_FRAME || !steps || document.hidden) return null;
    this.lastFrame += waited;
    // Where a frame is slow anyway, as over a long line to the kernel, it may train for longer.
    return { do: "train", steps, seconds: Math.min(MOST_TRAINING, Math.max(LEAST_TRAINING, 0.2 * seconds)) };
  }
}
