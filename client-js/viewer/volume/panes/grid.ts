// Keeps the panes that the layout calls for, and knows which one is active.
import { h, setAttribute } from "../../ui/dom.ts";
import { PANE_NAMES, type PaneName } from "../state.ts";
import type { Subject } from "../subject.ts";
import type { Workspace } from "../workspace.ts";
import type { Pane } from "./pane.ts";
import { RenderPane } from "./render-pane.ts";
import { SlicePane } from "./slice-pane.ts";

export class Grid {
  readonly element = h("main", "panes");
  panes: Pane[] = [];
  readonly #workspace: Workspace;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  get active(): Pane {
    return this.panes.find((pane) => pane.active)!;
  }

  /** Follows the state. The active pane asks first, so its slice is the first to arrive. */
  update(): void {
    const { state, current, prior, tool } = this.#workspace;
    const main = current.flat ? current.native : state.main;
    const layout = prior ? "compare" : current.flat ? "single" : state.layout;
    const names = layout === "grid" || layout === "focus" ? PANE_NAMES : [main];
    const wanted = (prior ? [current, prior] : [current]).flatMap((subject) =>
      names.map((name) => ({ subject, name })),
    );

    const hadFocus = this.element.contains(document.activeElement);
    const earlier = this.panes;
    this.panes = wanted.map(
      ({ subject, name }) =>
        earlier.find((pane) => pane.subject === subject && pane.name === name) ??
        this.#create(subject, name),
    );
    for (const pane of earlier) if (!this.panes.includes(pane)) pane.close();
    this.panes.forEach(({ element, name }, place) => {
      if (!element.parentNode)
        this.element.insertBefore(element, this.element.children[place] ?? null);
      element.classList.toggle("main", name === main);
    });
    if (!this.panes.some((pane) => pane.active))
      this.panes.find((pane) => pane.name === main)!.active = true;
    if (hadFocus && !this.element.contains(document.activeElement)) this.active.element.focus();

    setAttribute(this.element, "data-layout", layout);
    setAttribute(this.element, "data-tool", tool);
    this.element.classList.toggle("bare", !state.annotations);
    for (const pane of this.panes.toSorted((a, b) => Number(b.active) - Number(a.active)))
      pane.update();
  }

  redraw(): void {
    setAttribute(this.element, "data-tool", this.#workspace.tool);
    for (const pane of this.panes) pane.redraw();
  }

  /** Gives the active pane all the room, or gives it back. */
  toggleMaximised(): void {
    const { layout } = this.#workspace.state;
    this.#workspace.change({
      layout: layout === "single" ? "grid" : "single",
      main: this.active.name,
    });
  }

  close(): void {
    for (const pane of this.panes) pane.close();
  }

  #create(subject: Subject, name: PaneName): Pane {
    const workspace = this.#workspace;
    const pane =
      name === "3d"
        ? new RenderPane(workspace, subject, name)
        : new SlicePane(workspace, subject, name);
    const activate = (): void => {
      if (pane.active) return;
      for (const other of this.panes) other.active = other === pane;
      workspace.onChange.emit();
    };
    for (const type of ["focusin", "pointerdown", "wheel"])
      pane.element.addEventListener(type, activate, { capture: true, passive: true });
    pane.canvas.ondblclick = () => {
      if (!workspace.draft) this.toggleMaximised();
    };
    return pane;
  }
}
