// The decisions of the live page. The server keeps them, and this copy changes only once the server has saved a change.
// The server also says which row is next, so all tabs show the same one.

const POLL_TIMEOUT_MS = 10_000;
const SLOW_SAVE_MS = 500;
const GONE = "The server does not answer. Run the same command again, and open the address that it prints.";
const token = new URLSearchParams(location.search).get("token");

/** The server answered, and has done nothing. */
class Refusal extends Error {}

/** Ask the server for something, or with a `body` tell it to do something. */
async function askServer(path, { body, timeout } = {}) {
  const options = { headers: { Authorization: `Bearer ${token}` } };
  if (timeout) options.signal = AbortSignal.timeout(timeout);
  if (body) {
    options.method = "POST";
    options.headers["Content-Type"] = "application/json";
    options.body = JSON.stringify(body);
  }
  const response = await fetch(path, options);
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

class ServerDecisions extends Decisions {
  /** What the server last said. `Session.state` in its session.py describes it. */
  state = { revision: NONE };
  #steps = new Map();
  #lastSave = Promise.resolve();
  #savesUnderWay = 0;
  // A failed save stays on show until another succeeds, and a lost connection until the server answers again.
  #saveProblem = "";
  #connectionProblem = "";

  get rows() {
    return [...this.#steps.keys()];
  }

  stepOf(row) {
    return this.#steps.get(row);
  }

  /** The server has a step even for a review that came from a file. */
  earlierLabel() {
    return null;
  }

  get currentRow() {
    return this.state.current?.row;
  }

  addSteps(rows, label) {
    const decision = label === JUNK ? { label: null, junk: true } : { label, junk: false };
    return this.#save("decide", { rows, ...decision });
  }

  dropSteps(rows) {
    return this.#save("undo", { rows, times: rows.map((row) => this.stepOf(row).time) });
  }

  /** Catch up with other tabs and with the refits. Returns whether the server answered. */
  async poll() {
    try {
      const response = await askServer(`state?since=${this.state.revision}`, { timeout: POLL_TIMEOUT_MS });
      const state = await response.json();
      this.#connectionProblem = "";
      // The answer to a save will bring the same news, and say what they are.
      if (!this.isSaving) this.#catchUp(state);
    } catch (error) {
      this.#connectionProblem = error instanceof Refusal ? error.message : GONE;
    }
    this.#showProblems();
    return !this.#connectionProblem;
  }

  /** Wait until every change that was asked for has been saved or refused. */
  settled() {
    return this.#lastSave;
  }

  #catchUp(state) {
    if (state.revision < this.state.revision) return;
    const before = this.state;
    this.#use(state);
    if (state.revision > before.revision) this.announce("Updated from another tab.");
    else if (this.currentRow !== before.current?.row) this.announce("The queue has more rows.");
  }

  #use(state) {
    for (const [row, step] of state.steps) {
      if (step) this.#steps.set(row, step.junk ? { ...step, label: JUNK } : step);
      else this.#steps.delete(row);
    }
    if (state.current) restoreTexts(state.current.row, state.current.texts);
    this.state = state;
  }

  /** Send the changes one at a time, so that they arrive in order. */
  #save(path, change) {
    this.#savesUnderWay++;
    this.isSaving = true;
    this.#lastSave = this.#lastSave.then(() => this.#send(path, change));
    return this.#lastSave;
  }

  async #send(path, change) {
    const slowNotice = setTimeout(() => showText("last-action", "Saving…"), SLOW_SAVE_MS);
    try {
      const response = await askServer(`${path}?since=${this.state.revision}`, { body: change });
      this.#use(await response.json());
      this.#saveProblem = "";
      this.#connectionProblem = "";
      return true;
    } catch (error) {
      // Without an answer there is no telling whether the server stopped before or after it saved.
      const isRefused = error instanceof Refusal;
      this.#saveProblem = isRefused ? `Not saved. ${error.message}` : "Your last decision may not have been saved.";
      if (!isRefused) this.#connectionProblem = GONE;
      showText("last-action", isRefused ? "Not saved." : "Not confirmed.");
      return false;
    } finally {
      clearTimeout(slowNotice);
      this.#savesUnderWay--;
      this.isSaving = this.#savesUnderWay > 0;
      this.#showProblems();
    }
  }

  #showProblems() {
    showText("server-problem", distinct([this.#saveProblem, this.#connectionProblem]).join(" ").trim());
  }
}

const decisions = new ServerDecisions();
