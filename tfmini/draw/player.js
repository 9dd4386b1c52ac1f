// Turns a still into a player. It only shows finished frames: it computes nothing.
const start = (name, show) => {
  for (const root of document.querySelectorAll(`.${name}:not([tabindex])`)) build(root, show);
};

const add = (parent, tag, style, attributes = {}) => {
  const element = parent.appendChild(document.createElement(tag));
  element.style.cssText = style;
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
};

const build = (root, { lines, frames, captions, seconds, alone }) => {
  const last = frames.length - 1;
  let current = 0;
  let timer = null;

  const go = (index) => {
    current = Math.max(0, Math.min(last, index));
    stage.innerHTML = frames[current].map((line) => lines[line]).join("\n");
    Object.assign(stage.querySelector("svg").style, { maxWidth: "100%", height: "auto", maxHeight: "78vh" });
    caption.textContent = captions[current];
    counter.textContent = `${current + 1} / ${frames.length}`;
    slider.value = root.dataset.frame = current;
  };
  const pause = () => {
    clearInterval(timer);
    timer = null;
    playButton.textContent = "Play";
  };
  const jump = (index) => {
    pause();
    go(index);
  };
  const play = () => {
    if (timer) return pause();
    if (current === last) go(0);
    playButton.textContent = "Pause";
    timer = setInterval(() => {
      go(current + 1);
      if (current === last || !root.isConnected) pause();
    }, 1000 * seconds);
  };
  const actions = {
    Home: () => jump(0),
    ArrowLeft: () => jump(current - 1),
    " ": play,
    ArrowRight: () => jump(current + 1),
    End: () => jump(last),
  };

  root.replaceChildren();
  root.tabIndex = 0;
  const stage = add(root, "div", "text-align:center");
  const bar = add(root, "div", "display:flex;flex-wrap:wrap;gap:6px;align-items:center;padding:6px 10px");
  // With no width of its own, a long caption wraps and does not move the buttons.
  const caption = add(root, "div", "width:0;min-width:calc(100% - 20px);min-height:2.6em;padding:0 10px", {
    "aria-live": "polite",
  });
  const button = (text, key) => {
    const style = "font:inherit;color:inherit;background:var(--button);border:1px solid var(--outline);border-radius:5px";
    const element = add(bar, "button", `${style};width:4em;padding:3px 0;cursor:pointer`, {
      type: "button",
      title: `Key: ${key.trim() || "Space"}`,
    });
    element.textContent = text;
    element.onclick = actions[key];
    return element;
  };
  button("First", "Home");
  button("Back", "ArrowLeft");
  const playButton = button("Play", " ");
  button("Next", "ArrowRight");
  button("Last", "End");
  const slider = add(bar, "input", "flex:1;accent-color:var(--accent)", { type: "range", max: last, "aria-label": "Frame" });
  slider.oninput = () => jump(Number(slider.value));
  const counter = add(bar, "span", `min-width:${2 * String(frames.length).length + 2}ch;text-align:right`);

  // Among other things on a page, the player hears only its own keys, and only while it has the focus.
  (alone ? document : root).addEventListener("keydown", (event) => {
    const pressesButton = event.key === " " && event.target.tagName === "BUTTON";
    if (!actions[event.key] || pressesButton || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation();
    actions[event.key]();
  });
  go(0);
};
