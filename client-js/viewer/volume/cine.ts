// Plays through time, or else through the active pane's slices; the 3D pane turns.
import type { Grid } from "./panes/grid.ts";
import { SlicePane } from "./panes/slice-pane.ts";
import type { Workspace } from "./workspace.ts";

export class Cine {
  framesPerSecond: number;
  readonly #workspace: Workspace;
  readonly #grid: Grid;
  #frame = 0;
  #dueAt = 0;

  constructor(workspace: Workspace, grid: Grid) {
    const { time_step_s = 0 } = workspace.current.volume.description;
    this.#workspace = workspace;
    this.#grid = grid;
    this.framesPerSecond =
      time_step_s >= 1 / 60 && time_step_s <= 0.5 ? Math.round(1 / time_step_s) : 15;
  }

  get playing(): boolean {
    return this.#frame !== 0;
  }

  toggle(): void {
    if (this.playing) this.stop();
    else this.#tick(performance.now());
    this.#workspace.onRedraw.emit();
  }

  stop(): void {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
  }

  #tick(now: number): void {
    this.#frame = requestAnimationFrame((time) => this.#tick(time));
    // On a slow link it slows down: it never skips a slice.
    if (now < this.#dueAt || !this.#grid.active.current) return;
    this.#dueAt = Math.max(
      this.#dueAt + 1000 / this.framesPerSecond,
      now + 500 / this.framesPerSecond,
    );
    const pane = this.#grid.active;
    const { times } = this.#workspace.current.volume.shape;
    if (times > 1)
      return this.#workspace.change({ time: (this.#workspace.state.time + 1) % times });
    if (!(pane instanceof SlicePane)) return pane.nudge([0.5, 0]);
    const { index, direction, count } = pane.stack;
    pane.goTo((index + direction + count) % count);
  }
}
