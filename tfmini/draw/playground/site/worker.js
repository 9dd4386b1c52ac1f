// Downloads and starts Pyodide, and then passes the view's messages to the Playground, away from the page's own thread.
// It tells the page one of: {progress}, {ready}, {answer}, {exception}, {missing}, {problem}.

const DOWNLOADING = 0.7; // the share of the progress bar that is for downloads
const STAGES = ["Starting Python…", "Loading NumPy…", "Loading tfmini…", "Building the network…"];
const OPEN_PLAYGROUND = `
import json
from tfmini.draw.playground.program import Playground

def open_playground(contents, query):
    playground = Playground.from_contents(json.loads(contents), query)
    return lambda text: json.dumps(playground.answer(json.loads(text)))

open_playground
`;

let downloads; // each has a name, a url and a size, and gains `received`, `done`, and `bytes`, a promise
let stage = 0;

function report() {
  const sum = (measure) => downloads.reduce((total, file) => total + measure(file), 0);
  const share = sum((file) => (file.done ? file.size : Math.min(file.received ?? 0, file.size))) / sum((file) => file.size);
  const unfinished = downloads.find((file) => !file.done);
  const progress = {
    stage: unfinished ? "Downloading Python…" : STAGES[stage],
    fraction: DOWNLOADING * share + ((1 - DOWNLOADING) * stage) / STAGES.length,
    waitingFor: unfinished && new URL(unfinished.url).host,
  };
  postMessage({ progress });
}

function nextStage() {
  stage += 1;
  report();
}

/** Tells the page, which ends this worker. The promise never settles, so that nothing goes on meanwhile. */
function stop(message) {
  postMessage(message);
  return new Promise(() => {});
}

async function download(file) {
  try {
    const response = await fetch(file.url);
    // Some hosts, and a network that wants a login, answer any address with a page.
    if (!response.ok || response.headers.get("Content-Type")?.startsWith("text/html"))
      throw new Error(response.ok ? "a web page came instead" : `status ${response.status}`);
    const reader = response.body.getReader();
    const chunks = [];
    for (let chunk; (chunk = (await reader.read()).value); ) {
      chunks.push(chunk);
      file.received = (file.received ?? 0) + chunk.length;
      report();
    }
    file.done = true;
    report();
    return await new Blob(chunks).arrayBuffer();
  } catch (error) {
    const { host, pathname } = new URL(file.url);
    if (host === location.host) return stop({ missing: pathname.split("/").slice(-2).join("/") });
    const remedy = "Check the network. For a room without one, write the site with: tfmini playground OUT --offline";
    return stop({ problem: { what: `Python could not be downloaded from ${host}.`, remedy, details: `${file.name}: ${error.message}` } });
  }
}

const bytesOf = (name) => downloads.find((file) => file.name === name).bytes;

// Many hosts do not know the types of .mjs and .wasm files, on which browsers insist. So both get theirs here.
async function importModule(name) {
  return import(URL.createObjectURL(new Blob([await bytesOf(name)], { type: "text/javascript" })));
}

async function startPython() {
  const { loadPyodide } = await importModule("pyodide.mjs");
  const { default: createPyodideModule } = await importModule("pyodide.asm.mjs");
  // Pyodide would wait for ever for a module that does not compile.
  if (!WebAssembly.validate(await bytesOf("pyodide.asm.wasm"))) {
    const remedy = "Use a recent Chrome, Edge, Firefox or Safari. If this is one, pyodide.asm.wasm arrived damaged.";
    await stop({ problem: { what: "This browser cannot run Python's WebAssembly.", remedy } });
  }
  // Pyodide fetches its files one after another, and tells no progress. It gets those that are already on their way.
  self.fetch = async (url) => {
    const name = new URL(url, location).pathname.split("/").pop();
    return new Response(await bytesOf(name), { headers: name.endsWith(".wasm") ? { "Content-Type": "application/wasm" } : {} });
  };
  return loadPyodide({ indexURL: new URL(".", downloads[0].url).href, createPyodideModule });
}

async function start(query) {
  for (const file of downloads) file.bytes = download(file);
  const pyodide = await startPython();
  nextStage();
  const errors = []; // loadPackage does not throw them
  await pyodide.loadPackage("numpy", { messageCallback() {}, errorCallback: (text) => errors.push(text) });
  if (errors.length) throw new Error(errors.join("\n"));
  pyodide.runPython("import numpy");
  nextStage();
  pyodide.unpackArchive(await bytesOf("tfmini.zip"), "zip");
  const openPlayground = pyodide.runPython(OPEN_PLAYGROUND);
  nextStage();
  return openPlayground(new TextDecoder().decode(await bytesOf("contents.json")), query);
}

let answer;
onmessage = async ({ data }) => {
  try {
    if (answer) return postMessage({ answer: answer(data) });
    downloads = data.downloads;
    answer = await start(data.query);
    downloads = []; // lets go of their bytes
    postMessage({ ready: true });
  } catch (error) {
    const lines = String(error.message ?? error).trim().split("\n");
    // After an exception of its own, Python lives on, and with it the user's network.
    if (answer && error.name === "PythonError") return postMessage({ exception: lines.at(-1) });
    const what = answer ? "Python has stopped." : "Python could not start.";
    const remedy = answer ? "The address keeps your settings." : "A file of the site may be damaged, or this device short of memory.";
    stop({ problem: { what, remedy, details: lines.slice(-6).join("\n") } });
  }
};
