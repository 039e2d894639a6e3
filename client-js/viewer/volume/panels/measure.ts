// The Measure tab: every measurement, with a way back to it.
import { forward, ORIENTATIONS, vector, type Basis, type Vec3 } from "../../../src/index.ts";
import type { Controls } from "../../ui/controls.ts";
import { fill, h } from "../../ui/dom.ts";
import { capitalised, joined } from "../../ui/format.ts";
import { iconButton, notice } from "../../ui/widgets.ts";
import type { Mark } from "../state.ts";
import type { Workspace } from "../workspace.ts";

export function measureTab(workspace: Workspace, controls: Controls): HTMLElement {
  const list = h("div", "group marks");
  let listed = "";
  controls.onSync(() => {
    const rows = workspace.state.marks.map((mark) => {
      const subject = workspace.subjectOf(mark);
      return [
        joined(capitalised(mark.kind), mark.onPrior && "prior"),
        ...(subject ? workspace.readings.lines(subject, mark) : []),
      ];
    });
    const key = JSON.stringify([rows, workspace.selected]);
    if (key === listed) return;
    listed = key;
    if (rows.length === 0)
      return fill(
        list,
        notice(
          "length",
          "No measurements",
          "Choose the length, angle, ellipse or rectangle tool, and draw on a slice.",
        ),
      );
    fill(list, ...rows.map((lines, index) => markRow(workspace, lines, index)));
  });
  return list;
}

function markRow(workspace: Workspace, [title, ...lines]: string[], index: number): HTMLElement {
  const onclick = (): void => {
    workspace.selected = index;
    reveal(workspace, workspace.state.marks[index]);
  };
  const ariaPressed = String(index === workspace.selected);
  return h(
    "div",
    "mark",
    h(
      "button",
      { className: "choice", ariaPressed, onclick },
      h("strong", {}, title),
      ...lines.map((line) => h("span", {}, line)),
    ),
    iconButton("close", `Remove ${title.toLowerCase()} ${index + 1}`, () =>
      workspace.removeMark(index),
    ),
  );
}

/** Brings back the plane that a mark was drawn on. */
function reveal(workspace: Workspace, mark: Mark): void {
  const subject = workspace.subjectOf(mark);
  if (!subject) return;
  const normal = forward(mark.basis);
  const fits = ORIENTATIONS.map((name) =>
    Math.abs(vector.dot(forward(subject.bases[name]), normal)),
  );
  const main = ORIENTATIONS[fits.indexOf(Math.max(...fits))];
  const from = subject.bases[main];
  const stored =
    vector.dot(mark.basis.right, from.right) + vector.dot(mark.basis.down, from.down) > 2 - 1e-9;
  // The three planes keep their angles to each other, so all turn as `main` must.
  const turn = (way: Vec3): Vec3 => carried(way, from, mark.basis);
  const panes = { ...workspace.state.panes };
  for (const name of ORIENTATIONS) {
    const { right, down } = subject.bases[name];
    panes[name] = {
      ...panes[name],
      basis: stored ? undefined : { right: turn(right), down: turn(down) },
    };
  }
  workspace.change({ main, panes, time: mark.time, annotations: true });
  workspace.moveCursor(subject, vector.scale(vector.add(mark.points[0], mark.points[1]), 0.5));
}

/** A direction, after the turn that takes one basis to another. */
function carried(way: Vec3, from: Basis, to: Basis): Vec3 {
  const [before, after] = [from, to].map((basis) => [basis.right, basis.down, forward(basis)]);
  return after.map((axis, i) => vector.scale(axis, vector.dot(way, before[i]))).reduce(vector.add);
}
