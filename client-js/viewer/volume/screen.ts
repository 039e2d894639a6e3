// The screen for a volume: the tool rail, the panes and the side panel around one workspace.
import { isCancelled } from "../../src/index.ts";
import type { Pointer, SourceContext, SourceScreen } from "../shell/source.ts";
import { Controls } from "../ui/controls.ts";
import { fill, h } from "../ui/dom.ts";
import { sentence } from "../ui/format.ts";
import { notice, toast } from "../ui/widgets.ts";
import { Cine } from "./cine.ts";
import { handleKey, toolRail, type Desk } from "./commands.ts";
import { heading } from "./heading.ts";
import { SidePanel } from "./panels/side-panel.ts";
import { Grid } from "./panes/grid.ts";
import type { Pane } from "./panes/pane.ts";
import { standalone } from "./state.ts";
import { Workspace } from "./workspace.ts";

export async function openVolume(context: SourceContext): Promise<SourceScreen> {
  const { client, id, view, signal } = context;
  const workspace = new Workspace(client, await client.open(id, signal));
  try {
    if (view !== undefined) workspace.restore(view);
  } catch {
    toast("The view in this link is damaged, so the volume opens in its usual view.");
  }
  return new VolumeScreen(workspace, context);
}

class VolumeScreen implements SourceScreen {
  readonly element: HTMLElement;
  readonly heading: HTMLElement;
  readonly onView;
  readonly onPointer;
  readonly #desk: Desk;
  readonly #controls = new Controls();
  readonly #panel: SidePanel;
  readonly #closing = new AbortController();
  #frame = 0;
  #started = false;

  constructor(workspace: Workspace, context: SourceContext) {
    const { volume } = workspace.current;
    const grid = new Grid(workspace);
    // The slices are asked for before anything else is built.
    grid.update();
    workspace.load(workspace.current);

    const desk = (this.#desk = { workspace, grid, cine: new Cine(workspace, grid) });
    this.#panel = new SidePanel(desk, context.open);
    this.onView = workspace.onView;
    this.onPointer = workspace.onPointer;
    this.heading = heading(volume, this.#controls, this.#panel.toggle);
    this.element = h(
      "div",
      "volume",
      toolRail(desk, this.#controls),
      grid.element,
      this.#panel.element,
    );

    const { signal } = this.#closing;
    workspace.onChange.add(() => {
      if (signal.aborted) return;
      grid.update();
      this.#syncSoon();
    });
    workspace.onRedraw.add(() => {
      grid.redraw();
      this.#syncSoon();
    });
    workspace.onProgress.add(() => signal.aborted || this.#progress());
    volume.onStatus.add(
      () => volume.failure && !isCancelled(volume.failure) && this.#showEnd(volume.failure),
    );
    addEventListener("keydown", (event) => handleKey(desk, event), { signal });
    requestAnimationFrame(() => grid.active.element.focus({ preventScroll: true }));
    this.#syncSoon();
  }

  view(shared: boolean): unknown {
    const { state } = this.#desk.workspace;
    return shared ? standalone(state) : state;
  }

  restore(view: unknown): void {
    this.#desk.workspace.restore(view);
  }

  showPointers(pointers: Pointer[]): void {
    this.#desk.workspace.pointers = pointers;
    this.#desk.grid.redraw();
  }

  close(): void {
    const { workspace, grid, cine } = this.#desk;
    this.#closing.abort();
    cine.stop();
    grid.close();
    this.#panel.close();
    workspace.close();
  }

  #syncSoon(): void {
    if (this.#frame) return;
    this.#frame = requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.#closing.signal.aborted) return;
      const { workspace } = this.#desk;
      const { draft, state } = workspace;
      workspace.readings.keep(draft ? [...state.marks, draft] : state.marks);
      this.#progress();
      if (this.#started) this.#panel.sync();
    });
  }

  #progress(): void {
    this.#advanceStage();
    for (const pane of this.#desk.grid.panes) if (!pane.exact) pane.request();
    this.#controls.sync();
  }

  #advanceStage(): void {
    const { workspace, grid } = this.#desk;
    const arrived = (pane: Pane): boolean => pane.name === "3d" || pane.settled;
    // Filling the panel takes as long as drawing a slice, so it waits for the first.
    if (!this.#started && arrived(grid.active)) {
      this.#started = true;
      this.#syncSoon();
    }
    if (workspace.stage === "slice" && arrived(grid.active)) workspace.stage = "coarse";
    if (workspace.stage === "coarse" && grid.panes.every(arrived) && workspace.current.scrollable) {
      workspace.stage = "open";
      for (const pane of grid.panes) pane.request();
    }
  }

  /** A revoked link or a deleted volume takes the images and the patient's name off the screen. */
  #showEnd(reason: Error): void {
    this.close();
    fill(this.heading);
    fill(this.element, notice("warning", "This series is no longer available", sentence(reason)));
  }
}
