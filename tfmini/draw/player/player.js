// Turns a still into a player. It only shows finished frames: it computes nothing.
const start = (name, show) => {
  for (const root of document.querySelectorAll(`.${name}:not([tabindex])`)) build(root, show);
};

const inflated = (base64) => {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
};

const add = (parent, tag, properties = {}) => parent.appendChild(Object.assign(document.createElement(tag), properties));
const clamp = (low, value, high) => Math.max(low, Math.min(value, high));
const NATURAL = 4 / 3; // pixels a point

// The size of the smallest line of text, but a few tiny words do not decide for all.
const smallestText = (svg) =>
  Math.max(9, Math.min(18, ...[...svg.matchAll(/<text [^>]*font-size="([\d.]+)"/g)].map(([, size]) => Number(size))));

// Scrolls `pane` as little as will show each of the places in `focus`, and the last for sure.
const follow = (pane, from, focus = []) => {
  const svg = pane.firstChild, box = svg.viewBox.baseVal, zoom = svg.clientWidth / box.width;
  const along = (axis, origin, room) =>
    focus.reduce((at, bounds, index) => {
      const low = zoom * (bounds[axis] - origin) - 8, high = zoom * (bounds[axis + 2] - origin) + 8;
      const slack = index === 0 ? clamp(0, (room - high + low) / 4, 80) : 0; // so the work is not at the very edge
      if (at + slack <= low && high <= at + room - slack) return at;
      return index === 0 ? (low + high - room) / 2 : clamp(Math.min(low, high - room), at, Math.max(low, high - room));
    }, from[axis]);
  pane.scrollTo(along(0, box.x, pane.clientWidth), along(1, box.y, pane.clientHeight));
};

const build = (root, { frames, lines, paints, looks, seconds, alone }) => {
  const last = frames.length - 1;
  const smallest = smallestText(lines.join(""));
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  let current = 0;
  let timer = null;
  let look = 0;
  let wantsWhole = frames.some((frame) => frame.focus || frame.parts) ? null : true; // null until the viewer chooses
  let isApart;
  let room, least; // the stage's width and height, and the size of text that can be read there, in pixels

  const isFilling = () => alone || document.fullscreenElement === root;
  const picture = (frame) => {
    const pane = add(stage, "div", { tabIndex: -1 });
    const source = frame.lines.map((line) => lines[line]).join("\n");
    pane.innerHTML = source.replace(/<(\d+)>/g, (_, paint) => paints[paint][look]);
    const svg = pane.firstChild, { width, height } = svg.viewBox.baseVal;
    const enlarge = (zoom) => (svg.style.cssText = `max-width:none;width:${zoom * width}px;height:${zoom * height}px`);
    return { pane, enlarge, width, height, readable: least / smallestText(source) };
  };

  // The whole picture if it can be read. If not, its parts at a size that can, scrolled to where the work is.
  const draw = () => {
    const frame = frames[current], readable = least / smallest, scrolled = stage.scrollTop;
    const from = [...stage.children].map((pane) => [pane.scrollLeft, pane.scrollTop]);
    stage.replaceChildren();
    const whole = picture(frame);
    const fit = (height) => Math.min((room[0] - 1) / whole.width, (height - 1) / whole.height);
    // A notebook is read from near by, and scrolls: there a little smaller and taller is better than cropped.
    const stretched = Math.min(readable, fit(1.35 * room[1])), isNear = !isFilling() && stretched > 0.75 * readable;
    const fitting = Math.max(fit(room[1]), isNear ? stretched : 0);
    isApart = fitting < readable && !(wantsWhole ?? isNear);
    zoomButton.disabled = fitting >= readable;
    zoomButton.textContent = isApart ? "Whole" : "Zoom";
    stage.classList.toggle("apart", isApart && "parts" in frame);
    if (!isApart) {
      const zoom = isFilling() ? fitting : Math.min(fitting, Math.max(NATURAL, readable));
      stage.style.height = isFilling() ? "" : `${zoom * whole.height + 1}px`;
      return whole.enlarge(zoom);
    }
    stage.replaceChildren();
    const parts = frame.parts ?? [frame], shown = parts.map(picture), [main] = shown;
    shown.forEach((one, at) => {
      const needed = at || !parts[at].focus ? Math.min(one.readable, readable) : readable;
      one.enlarge(clamp(needed, (room[0] - 14) / one.width, readable));
    });
    // The buttons of a notebook's player stay where they are from frame to frame.
    stage.style.height = isFilling() ? "" : `${parts.length > 1 ? room[1] : Math.min(room[1], readable * whole.height + 14)}px`;
    if (parts[0].focus || parts.length === 1) {
      const below = shown.at(-1).pane.getBoundingClientRect().bottom - main.pane.getBoundingClientRect().bottom;
      main.pane.style.maxHeight = `${Math.max(room[1] / 2, room[1] - Math.max(0, below) - 1)}px`;
    }
    shown.forEach(({ pane }, at) => follow(pane, (parts[at].focus && from[at]) || [0, 0], parts[at].focus));
    stage.scrollTop = scrolled;
  };

  const measure = () => {
    if (!root.isConnected || !root.clientWidth) return;
    // A notebook has a theme of its own, which shows in the colour of its text.
    const [red, green, blue] = getComputedStyle(root.parentElement).color.match(/[\d.]+/g).map(Number);
    look = (alone ? prefersDark.matches : red + green + blue > 384) ? looks.length - 1 : 0;
    for (const property of Object.entries(looks[look])) root.style.setProperty(...property);
    root.classList.toggle("filling", isFilling());
    screenButton.textContent = document.fullscreenElement === root ? "Leave" : "Full screen";

    // Some notebooks put each output in a frame that is just as high as the output.
    const height = isFilling() || window.top === window ? innerHeight : 0.8 * screen.height;
    least = clamp(11, 14 * Math.min(innerWidth / 1280, height / 720), isFilling() ? Infinity : 14) + 0.05;
    root.style.setProperty("--least", `${least}px`);
    captions.style.maxHeight = `${height / 5}px`;
    stage.style.height = "";
    room = [root.clientWidth, isFilling() ? stage.clientHeight : Math.max(240, 0.6 * height)];
    go(current);
  };

  const go = (index) => {
    current = clamp(0, index, last);
    caption.textContent = frames[current].caption;
    counter.textContent = `${current + 1} / ${frames.length}`;
    slider.value = root.dataset.frame = current;
    if (room) draw();
  };
  const pause = () => {
    clearInterval(timer);
    timer = null;
    playButton.textContent = "Play";
  };
  const jump = (index) => {
    pause();
    go(index);
    remember();
  };
  const play = () => {
    if (timer) return pause();
    if (current === last) go(0);
    playButton.textContent = "Pause";
    timer = setInterval(() => {
      go(current + 1);
      remember();
      if (current === last || !root.isConnected) pause();
    }, 1000 * seconds);
  };

  // A page of its own keeps the step in its address, for a reload or a link.
  const recall = () => go(Number(location.hash.match(/^#(\d+)$/)?.[1] ?? 1) - 1);
  const remember = () => {
    try {
      if (alone) history.replaceState(null, "", `#${current + 1}`);
    } catch {
      // Browsers refuse this in a sandbox, and Safari if it comes too often.
    }
  };

  const back = () => jump(current - 1), next = () => jump(current + 1);
  const actions = {
    Home: () => jump(0),
    ArrowLeft: back,
    PageUp: back,
    " ": play,
    ArrowRight: next,
    PageDown: next,
    End: () => jump(last),
    z: () => ((wantsWhole = isApart), draw()),
    f: () => (document.fullscreenElement ? document.exitFullscreen() : document.fullscreenEnabled && root.requestFullscreen()),
  };
  const fillingActions = { ArrowUp: back, ArrowDown: next }; // some clickers send these, which elsewhere scroll the page

  root.replaceChildren();
  root.tabIndex = 0;
  root.dataset.lmSuppressShortcuts = true; // JupyterLab's
  const stage = add(root, "div", { className: "stage", tabIndex: -1 });
  const captions = add(root, "div", { className: "caption" }), caption = add(captions, "div");
  captions.dataset.longest = frames.reduce((words, one) => (one.caption.length > words.length ? one.caption : words), "");
  caption.setAttribute("aria-live", "polite");
  const bar = add(root, "div", { className: "bar" }), steps = add(bar, "div"), rest = add(bar, "div");
  const button = (parent, textContent, key) => {
    const onclick = (event) => {
      if (event.detail) root.focus({ preventScroll: true }); // or Space would press this button again
      actions[key]();
    };
    return add(parent, "button", { textContent, onclick, type: "button", title: `Key: ${key.trim() || "Space"}` });
  };
  button(steps, "First", "Home");
  button(steps, "Back", "ArrowLeft");
  const playButton = button(steps, "Play", " ");
  button(steps, "Next", "ArrowRight");
  button(steps, "Last", "End");
  const slider = add(rest, "input", { type: "range", max: last, oninput: () => jump(Number(slider.value)) });
  slider.setAttribute("aria-label", "Frame");
  const counter = add(rest, "span", { className: "counter", style: `min-width:${2 * String(frames.length).length + 2}ch` });
  const zoomButton = button(rest, "Zoom", "z");
  const screenButton = button(rest, "Full screen", "f");
  screenButton.hidden = !document.fullscreenEnabled;
  // Each frame replaces what is on the stage, and the focus would go with it.
  stage.addEventListener("focusin", () => root.focus({ preventScroll: true }));

  // Among other things on a page, the player hears only its own keys, and only while it has the focus.
  (alone ? document : root).addEventListener("keydown", (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const action = actions[key] ?? (isFilling() && fillingActions[key]);
    const pressesButton = key === " " && event.target.tagName === "BUTTON";
    if (!action || pressesButton || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  });
  if (alone) addEventListener("hashchange", recall);
  alone ? recall() : go(0);
  measure();
  addEventListener("resize", measure);
  root.addEventListener("fullscreenchange", measure);
  prefersDark.addEventListener("change", measure);
  new MutationObserver(measure).observe(document.body, { attributeFilter: ["class", "data-jp-theme-light"] });
  new ResizeObserver(() => root.clientWidth !== room?.[0] && requestAnimationFrame(measure)).observe(root);
};
