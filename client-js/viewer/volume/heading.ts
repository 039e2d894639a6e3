// The header's part for a volume: who it is, and how much of it is here.
import type { Volume } from "../../src/index.ts";
import type { Controls } from "../ui/controls.ts";
import { h, setAttribute, setText } from "../ui/dom.ts";
import { date, joined, patientFacts, patientName } from "../ui/format.ts";

export function heading(
  volume: Volume,
  controls: Controls,
  ...buttons: HTMLElement[]
): HTMLElement {
  const { details } = volume;
  const text = h("span");
  const bar = h("progress", { max: 100, value: 0, ariaLabel: "Volume received" });
  const status = h("div", "loading", text, bar);
  controls.onSync(() => {
    const [state, words, explanation] = describe(volume);
    setAttribute(status, "data-state", state);
    setAttribute(status, "title", explanation);
    setText(text, words);
    setAttribute(status, "data-bytes", volume.copy?.received);
    setAttribute(bar, "value", percent(volume));
  });
  const facts = joined(patientFacts(details), date(details.study_date), details.study_description);
  return h(
    "div",
    "heading",
    h("h1", {}, patientName(details)),
    h("p", {}, facts),
    status,
    ...buttons,
  );
}

const percent = ({ copy }: Volume): number =>
  copy ? Math.floor((100 * copy.received) / copy.total) : 0;

function describe(volume: Volume): [state: string, words: string, explanation: string] {
  const { status, copy } = volume;
  if (status === "reconnecting")
    return ["offline", "Reconnecting…", "The connection was lost. What has arrived is kept."];
  if (!copy)
    return [
      "remote",
      "Slices on demand",
      "The volume is larger than the memory budget, so the server sends each exact slice.",
    ];
  if (copy.exact) return ["exact", "Whole volume exact", "Every voxel is here, as it was stored."];
  return [
    "loading",
    `Loading ${percent(volume)}%`,
    "The slices in view come first. The rest sharpens behind them.",
  ];
}
