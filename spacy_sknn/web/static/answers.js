// Sending answers, taking them back, and sending them again. Each tab undoes only its own.

import { post, Refusal } from "./api.js";
import { toast } from "./dom.js";
import * as editor from "./editor.js";
import { setState } from "./state.js";
import { drafts, outbox, steps, update } from "./storage.js";

export let hasUnsent = false; // Whether one of this tab's own answers is in the outbox.

/** Send an answer, which stays in the outbox until the server has replied. Return the next turn. */
export async function send(verb, body) {
  const settle = () => update(outbox, (unsent) => delete unsent[body.address]);
  update(outbox, (unsent) => (unsent[body.address] = { verb, body }));
  const turn = await post(verb, body).catch((error) => {
    hasUnsent = !(error instanceof Refusal);
    if (!hasUnsent) settle();
    throw error;
  });
  settle();
  drafts.remove(body.address);
  if (turn.number) update(steps, ({ done }) => done.push({ verb, body, number: turn.number }));
  setState(turn.state);
  return turn;
}

/** Send the answers that did not arrive when they were given. */
export async function sendUnsent() {
  hasUnsent = false;
  for (const { verb, body } of Object.values(outbox.get())) {
    try {
      await send(verb, body);
      toast("The answer that this browser kept is now saved.");
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      toast(`The answer that this browser kept could not be saved: ${error.message}`);
    }
  }
}

/** Take back this tab's last answer, and return the turn with its sentence. Its marks stay as edits. */
export async function undoAnswer() {
  const step = steps.get().done.at(-1);
  if (!step) throw new Refusal("there is nothing to undo. Earlier answers can be changed under Answers.");
  const { address, marks } = step.body;
  const turn = await post("undo", { address, number: step.number }).catch((error) => {
    if (error instanceof Refusal) update(steps, ({ done }) => done.pop());
    throw error;
  });
  update(steps, ({ done, undone }) => undone.push(done.pop()));
  if (step.verb === "accept" && ["new", "skipped"].includes(turn.card.status)) {
    editor.keepAnswer(address, turn.card.version, marks);
  }
  setState(turn.state);
  return turn;
}

/** Give the last answer that was undone again, and return the next turn. */
export async function redoAnswer() {
  const step = steps.get().undone.at(-1);
  if (!step) throw new Refusal("there is nothing to redo.");
  update(steps, ({ undone }) => undone.pop());
  return send(step.verb, step.body);
}

/** The address of this tab's last accepted answer, if it has one. */
export const lastAccepted = () => steps.get().done.findLast(({ verb }) => verb === "accept")?.body.address;
