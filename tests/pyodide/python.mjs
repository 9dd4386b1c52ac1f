// `python` under Pyodide: node python.mjs PYODIDE_FOLDER SCRIPT_TEXT FOLDER...
// Each folder is seen at its own path, and can be imported from. The first is the working directory.
import { pathToFileURL } from "node:url";

const [indexURL, script, ...folders] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(`${indexURL}/pyodide.mjs`));
const pyodide = await loadPyodide({ indexURL, packages: ["numpy"], env: { PYTHONPATH: folders.join(":") } });
for (const folder of folders) pyodide.mountNodeFS(folder, folder);
pyodide.FS.chdir(folders[0]);
pyodide.runPython("import importlib; importlib.invalidate_caches()");
process.exitCode = pyodide.runPython(script) ?? 0;
