// The notebook's end of the line: it carries the view's messages over anywidget's comm.

const REST = 1000; // milliseconds without a change, after which the notebook's still is brought up to date
const FRAMES = 6; // in one message, while it plays
const RETRY = 200; // milliseconds between questions while a cell runs

/** anywidget loads one file, so the other modules come as text. Each gets a URL by which the others import it. */
async function load(sources, entry) {
  const urls = {};
  const urlOf = (name) => {
    if (urls[name]) return urls[name];
    const source = sources[name].replace(/from "\.\/(\w+\.js)"/g, (_, other) => `from "${urlOf(other)}"`);
    urls[name] = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
    return urls[name];
  };
  const module = await import(urlOf(entry));
  Object.values(urls).forEach((url) => URL.revokeObjectURL(url));
  return module;
}

async function render({ model, el }) {
  const { mount } = await load(model.get("_modules"), "view.js");
  const waiting = new Map();
  const prefix = Math.random(); // all views of one widget get all of its replies
  let count = 0;
  let frames = [];
  let coming, resting, refresh;

  function receive(answer) {
    if (answer.changed) refresh();
    waiting.get(answer.id)?.(answer);
    waiting.delete(answer.id);
  }

  async function exchange(message) {
    const id = `${prefix} ${count++}`;
    const { replies, failure, busy } = await new Promise((resolve) => {
      waiting.set(id, resolve);
      model.send({ id, message });
    });
    if (failure) throw new Error(failure);
    if (!busy) return replies.map((reply) => JSON.parse(reply));
    await new Promise((resolve) => setTimeout(resolve, RETRY));
    return exchange(message);
  }

  // A message costs a notebook more than a frame does. So frames come a few at a time, while the last are shown.
  async function nextFrame(message) {
    const fetchFrames = () => (coming ??= exchange({ ...message, frames: FRAMES }));
    if (!frames.length) frames = await fetchFrames().finally(() => (coming = null));
    if (frames.length <= FRAMES / 2) fetchFrames();
    return frames.shift();
  }

  /** Its answer is newer than the frames that wait. */
  async function anythingElse(message) {
    const earlier = coming;
    [frames, coming] = [[], null];
    await earlier;
    return (await exchange(message))[0];
  }

  async function ask(message) {
    const changes = !["show", "export"].includes(message.do);
    if (changes) clearTimeout(resting);
    const isQuick = message.seconds && message.steps > FRAMES;
    const reply = await (isQuick ? nextFrame(message) : anythingElse(message));
    if (changes) resting = setTimeout(() => exchange({ do: "rest" }), REST);
    return reply;
  }

  model.on("msg:custom", receive);
  const close = mount(el, { ask, onChange: (listener) => (refresh = listener), waitsFor: "the kernel" });
  return () => {
    close();
    model.off("msg:custom", receive);
  };
}

export default { render };
