// Starts the worker, shows its progress or its failure, and then gives the page to the view.
// This is written into index.html, as a plain script, so that it can still explain when no other file loads.

const PATIENCE = 20; // seconds without news, after which the page says so. It goes on waiting.
const site = JSON.parse(document.getElementById("site").textContent);
const find = (selector) => document.querySelector(selector);
let watchdog;
let failed = false;

function showProblem({ what, remedy, details = "" }) {
  find("#problem strong").textContent = what;
  find("#problem span").textContent = remedy;
  find("#problem pre").textContent = details;
  find("#problem").hidden = false;
}

function showProgress({ stage, fraction, waitingFor }) {
  if (failed) return;
  if (find("#stage").textContent !== stage) find("#stage").textContent = stage; // a screen reader says each change
  find("#loading progress").value = fraction;
  find("#progress").hidden = false;
  find("#problem").hidden = true;
  const problem = waitingFor
    ? { what: `Nothing has come from ${waitingFor} for ${PATIENCE} seconds.`, remedy: "Check the network, or wait." }
    : { what: "Python is slow to start.", remedy: "This device may be short of memory. Close other tabs, or wait." };
  clearTimeout(watchdog);
  watchdog = setTimeout(showProblem, PATIENCE * 1000, problem);
}

function fail(problem) {
  if (failed) return; // the first failure is the cause of the others
  failed = true;
  clearTimeout(watchdog);
  find("#progress").hidden = find("#playground").hidden = true;
  showProblem(problem);
}

const missing = (file) => ({
  what: `This site's ${file} did not load.`,
  remedy: "Check the network. If it works, see that the server has the site's whole folder, and sends .js as JavaScript.",
});

/** Gives a promise of the function that asks the Playground, once Python has started. */
function startWorker() {
  const worker = new Worker(site.addresses["worker.js"], { type: "module" });
  const waiting = []; // the worker answers in order
  const ask = (message) =>
    new Promise((resolve, reject) => {
      waiting.push({ resolve, reject });
      worker.postMessage(JSON.stringify(message));
    });
  const downloads = Object.entries(site.downloads).map(([name, [address, size]]) => {
    return { name, size, url: new URL(address, location).href };
  });
  worker.postMessage({ downloads, query: location.search });
  worker.onerror = () => fail(missing("playground/worker.js"));
  return new Promise((resolve) => {
    worker.onmessage = ({ data }) => {
      if (data.answer) waiting.shift().resolve(JSON.parse(data.answer));
      else if (data.exception) waiting.shift().reject(new Error(data.exception));
      else if (data.progress) showProgress(data.progress);
      else if (data.ready) resolve(ask);
      else {
        worker.terminate();
        fail(data.missing ? missing(data.missing) : data.problem);
      }
    };
  });
}

function loadStyles() {
  const link = Object.assign(document.createElement("link"), { rel: "stylesheet", href: site.addresses["playground.css"] });
  document.head.append(link);
  return new Promise((resolve) => {
    link.onload = resolve;
    link.onerror = () => fail(missing("playground/playground.css"));
  });
}

async function start() {
  if (location.protocol === "file:")
    return fail({
      what: "Browsers do not run this page from a file.",
      remedy: "Put its folder on a web server. To try it here, run this in that folder, and open http://localhost:8000",
      details: "python -m http.server --bind 127.0.0.1",
    });
  if (typeof WebAssembly !== "object" || typeof Worker !== "function")
    return fail({
      what: "This browser has no WebAssembly, or it is switched off.",
      remedy: "Use a recent Chrome, Edge, Firefox or Safari, outside any locked-down mode.",
    });

  showProgress({ stage: "Downloading Python…", fraction: 0, waitingFor: location.host });
  const view = import("./playground/view.js").catch(() => fail(missing("playground/view.js, or a part of it,")));
  const rest = Promise.all([view, loadStyles()]);
  const ask = await startWorker();
  showProgress({ stage: "Drawing…", fraction: 1, waitingFor: location.host });
  await rest;
  if (failed) return;
  clearTimeout(watchdog);
  const onQuery = (query) => history.replaceState(null, "", location.pathname + (query && `?${query}`) + location.hash);
  (await view).mount(find("#playground"), { ask, onQuery, waitsFor: "Python" });
}

start().catch((error) => fail({ what: "The playground could not start.", remedy: "", details: String(error) }));
