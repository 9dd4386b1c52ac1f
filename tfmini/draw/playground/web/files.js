// What the user takes away: the figure, the network's file and the Python.

import { button, bytesOf, html } from "./elements.js";

const LONGEST_SHOWN = 12; // lines of a table of data in the code; the file has them all

function blobOf({ text, base64, type }) {
  return new Blob([text ?? bytesOf(base64)], { type });
}

export function download(root, file) {
  const link = html("a", { href: URL.createObjectURL(blobOf(file)), download: file.name, hidden: "" });
  root.append(link); // VS Code only saves from a link that is in the page
  link.click();
  link.remove();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function showInDialog(root, title, content, file, ...buttons) {
  const actions = [...buttons, button("Download", () => download(dialog, file)), button("Close", () => dialog.close())];
  const dialog = html(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    html("div", { class: "tfp-row" }, html("strong", {}, title), ...actions),
    content,
  );
  root.querySelector("dialog")?.remove();
  root.append(dialog);
  dialog.show(); // a modal one stands in the middle of the frame, which in VS Code is the whole notebook
}

export function showCode(root, file) {
  const shortened = file.text.replace(/"""\n([^"]*)\n"""/g, (whole, table) => {
    const lines = table.split("\n");
    return lines.length > LONGEST_SHOWN ? `"""\n${lines[0]}\n… ${lines.length - 1} more lines, in the file …\n"""` : whole;
  });
  const copy = button("Copy", async () => {
    try {
      await navigator.clipboard.writeText(file.text);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "This page may not copy: download it";
    }
  });
  showInDialog(root, "The Python that repeats this run", html("pre", { tabindex: 0 }, shortened), file, copy);
}

export function showFigure(root, file) {
  const image = html("img", { src: URL.createObjectURL(blobOf(file)), alt: "The point's numbers, worked out" });
  image.onload = () => URL.revokeObjectURL(image.src);
  showInDialog(root, "This point, worked out", image, file);
}
