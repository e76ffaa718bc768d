// Posts the edited parameters to the server, which runs the scenario, and displays its response.
const POLL_INTERVAL_MS = 400;
const TEXT_DEBOUNCE_MS = 350;
const EXPRESSION_DEBOUNCE_MS = 100;
const TOKEN_QUERY = location.search;

const getElement = (id) => document.getElementById(id);
const form = getElement("fields");
let loadedVersion = null;
let fieldsHtml = null;
let isRunning = false;
let isRerunPending = false;
let debounceTimer = 0;

// Returns the parameters that differ from the file. A mapping is returned with all of its keys.
function collectEditedParams() {
  const values = Object.create(null);
  const editedParams = new Set();
  for (const input of form.querySelectorAll("[data-param]")) {
    const { param, key } = input.dataset;
    if (key === undefined) {
      values[param] = input.value;
    } else {
      values[param] ??= Object.create(null);
      values[param][key] = input.value;
    }
    if (input.value !== input.defaultValue) editedParams.add(param);
  }
  return Object.fromEntries([...editedParams].map((param) => [param, values[param]]));
}

// Replaces an element's content, and preserves which <details> elements are open.
function replaceSection(id, html) {
  const section = getElement(id);
  const findDetails = () => [...section.querySelectorAll(".card > details")];
  const wasOpen = findDetails().map((details) => details.open);
  section.replaceChildren(document.createRange().createContextualFragment(html));
  for (const [index, details] of findDetails().entries()) {
    details.open = wasOpen[index] ?? details.open;
  }
}

function displayResponse({ version, error, header, steps, fields }) {
  loadedVersion = version;
  getElement("error").textContent = error;
  getElement("steps").classList.toggle("stale", Boolean(error));
  if (!error) {
    replaceSection("header", header);
    replaceSection("steps", steps);
  }
  if (fields !== null && fields !== fieldsHtml) {
    // The parameters in the file have changed. They replace the edits that this run used.
    isRerunPending ||= Object.keys(collectEditedParams()).length > 0;
    fieldsHtml = fields;
    replaceSection("fields", fields);
  }
}

async function runScenario() {
  if (isRunning) {
    isRerunPending = true;
    return;
  }
  isRunning = true;
  getElement("steps").setAttribute("aria-busy", true);
  try {
    const body = JSON.stringify(collectEditedParams());
    const response = await fetch(`/run${TOKEN_QUERY}`, { method: "POST", body });
    if (response.status === 403) throw new Error("it has restarted; open its new address");
    if (!response.ok) throw new Error(response.statusText);
    displayResponse(await response.json());
  } catch (error) {
    getElement("error").textContent = `The request to the server failed: ${error.message}`;
  }
  getElement("steps").setAttribute("aria-busy", false);
  isRunning = false;
  if (isRerunPending) {
    isRerunPending = false;
    runScenario();
  }
}

function handleInput({ target }) {
  const [textInput, slider] = target.closest("label").querySelectorAll("input");
  let delay = 0;
  if (target === slider) {
    textInput.value = slider.value;
  } else {
    if (slider && Number.isFinite(Number(textInput.value))) slider.value = textInput.value;
    delay = target.closest(".text") ? TEXT_DEBOUNCE_MS : EXPRESSION_DEBOUNCE_MS;
  }
  clearTimeout(debounceTimer);
  debounceTimer = setTimeout(runScenario, delay);
}

async function pollVersion() {
  const savedVersion = await fetch(`/version${TOKEN_QUERY}`).then(
    (response) => response.text(),
    () => loadedVersion,
  );
  if (savedVersion !== loadedVersion && !isRunning) runScenario();
}

form.oninput = handleInput;
form.onsubmit = (event) => {
  event.preventDefault();
  runScenario();
};
form.onreset = () => setTimeout(runScenario); // The event fires before the inputs are reset.
setInterval(pollVersion, POLL_INTERVAL_MS);
runScenario();
