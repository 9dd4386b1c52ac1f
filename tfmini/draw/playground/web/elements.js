// Small helpers for making elements and for reading the program's arrays.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children); // strings become text, never markup
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(words, onclick, attributes = {}) {
  return html("button", { type: "button", onclick, ...attributes }, words);
}

/** A labelled menu of [value, words] pairs. */
export function menu(name, label, options, value, onchange) {
  const select = html("select", { name, onchange: () => onchange(select.value) });
  select.append(...options.map(([value, words]) => html("option", { value }, words)));
  select.value = value;
  return html("label", { class: "tfp-field" }, html("span", {}, label), select);
}

/** Replace an element's children. If one had the focus, the new one of its name gets it. */
export function refill(element, ...children) {
  const focused = element.querySelector(":focus")?.name;
  element.replaceChildren(...children);
  if (focused) element.querySelector(`[name="${focused}"]`)?.focus({ preventScroll: true });
}

/** One of tfmini's figures, which has escaped the text in it. It takes its size from the style sheet. */
export function figure(source) {
  const holder = html("template");
  holder.innerHTML = source;
  const element = holder.content.firstElementChild;
  for (const name of ["width", "height", "style"]) element.removeAttribute(name);
  element.setAttribute("aria-label", element.querySelector("desc").textContent);
  element.querySelector("title").remove(); // it would be a tooltip all over the figure
  return element;
}

/** Lay `element` over a rectangle of a figure, in that figure's own units. */
export function cover(element, picture, x, y, width, height) {
  const box = picture.viewBox.baseVal;
  const percent = (length, whole) => `${(100 * length) / whole}%`;
  Object.assign(element.style, {
    left: percent(x - box.x, box.width),
    top: percent(y - box.y, box.height),
    width: percent(width, box.width),
    height: percent(height, box.height),
  });
  return element;
}

export function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

export function numbersOf({ base64, dtype }) {
  return dtype === "uint8" ? bytesOf(base64) : new Float32Array(bytesOf(base64).buffer);
}

/** Paint a map, whose bytes are places in the palette, with one pixel for each. The browser enlarges it smoothly. */
export function paintMap(canvas, bytes, [rows, columns], palette) {
  if (canvas.width !== columns || canvas.height !== rows) Object.assign(canvas, { width: columns, height: rows });
  const image = new ImageData(columns, rows);
  const pixels = image.data;
  for (let at = 0; at < bytes.length; at++) {
    const colour = palette[bytes[at]];
    pixels[4 * at] = colour[0];
    pixels[4 * at + 1] = colour[1];
    pixels[4 * at + 2] = colour[2];
    pixels[4 * at + 3] = 255;
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}

/** Give a canvas one pixel for each of the screen's, clear it, and let it be drawn on in a figure's units. */
export function pen(canvas, x, y, width, height) {
  const across = Math.round(canvas.clientWidth * devicePixelRatio) || 1;
  const down = Math.round((across * height) / width) || 1;
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const context = canvas.getContext("2d");
  const scale = across / width;
  context.setTransform(scale, 0, 0, scale, -x * scale, -y * scale);
  context.clearRect(x, y, width, height);
  return context;
}

/** The keys that go through a list, as the step that each takes. */
export const ARROWS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
