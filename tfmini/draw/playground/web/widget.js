// The notebook's end of the line: it carries the view's messages over anywidget's comm.

const REST = 1000; // milliseconds without a message, after which the notebook's still is brought up to date

/** anywidget loads one file, so the other modules come as text. Each gets a URL by which the others import it. */
async function load(sources, entry) {
  const urls = {};
  const link = (name) => {
    const source = sources[name].replace(/from "\.\/(\w+\.js)"/g, (_, other) => `from "${urls[other] ?? link(other)}"`);
    return (urls[name] = URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  };
  const module = await import(link(entry));
  Object.values(urls).forEach((url) => URL.revokeObjectURL(url));
  return module;
}

async function render({ model, el }) {
  const { mount } = await load(model.get("_modules"), "view.js");
  const waiting = new Map();
  const prefix = Math.random(); // all views of one widget get all of its replies
  let count = 0, resting, refresh;

  function receive({ id, reply, failure, changed }) {
    if (changed) refresh();
    const promise = waiting.get(id);
    if (!promise) return;
    waiting.delete(id);
    if (failure) promise.reject(new Error(failure));
    else promise.resolve(JSON.parse(reply));
  }

  function ask(message) {
    clearTimeout(resting);
    const id = `${prefix} ${count++}`;
    const reply = new Promise((resolve, reject) => waiting.set(id, { resolve, reject }));
    model.send({ id, message });
    return reply.finally(() => {
      if (count > 1) resting = setTimeout(() => model.send({ resting: true }), REST);
    });
  }

  model.on("msg:custom", receive);
  const close = mount(el, { ask, onChange: (listener) => (refresh = listener), waitsFor: "the kernel" });
  return () => {
    close();
    model.off("msg:custom", receive);
  };
}

export default { render };
