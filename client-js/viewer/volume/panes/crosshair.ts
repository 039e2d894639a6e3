// Where the other two planes cross a slice pane, and the handles that move and turn them.
import { forward, ORIENTATIONS, vector } from "../../../src/index.ts";
import type { Point } from "../state.ts";
import { dot, PANE_COLORS, trace, type Context } from "./drawing.ts";
import type { Drag } from "./gestures.ts";
import type { SlicePane } from "./slice-pane.ts";
import { apart, type Viewport } from "./viewport.ts";

/** The lines leave this much clear around the point itself. */
const GAP_PIXELS = 12;

const from = ([x, y]: Point, way: Point, distance: number): Point => [
  x + way[0] * distance,
  y + way[1] * distance,
];

export class Crosshair {
  readonly #pane: SlicePane;
  readonly #center: Point;
  readonly #viewport: Viewport;
  readonly #lines: { color: string; way: Point; handles: Point[] }[];

  constructor(pane: SlicePane, viewport: Viewport) {
    const { workspace, subject } = pane;
    this.#pane = pane;
    this.#viewport = viewport;
    this.#center = viewport.toScreen(workspace.cursor(subject));
    this.#lines = ORIENTATIONS.filter((other) => other !== pane.name).map((other) => {
      const line = vector.cross(forward(viewport.basis), forward(workspace.basis(subject, other)));
      const way = viewport.step(vector.scale(vector.unit(line), viewport.mmPerPixel));
      const handles = [-1, 1].map((side) =>
        from(this.#center, way, side * 0.36 * Math.min(...viewport.size)),
      );
      return { color: PANE_COLORS[other], way, handles };
    });
  }

  draw(context: Context, withHandles: boolean): void {
    const far = 2 * (Math.hypot(...this.#viewport.size) + Math.hypot(...this.#center));
    const halfSlab = this.#pane.workspace.state.slab_mm / 2 / this.#viewport.mmPerPixel;
    for (const { color, way, handles } of this.#lines) {
      const stroke = (offset: number, alpha: string): void => {
        const middle = from(this.#center, [-way[1], way[0]], offset);
        context.beginPath();
        for (const side of [-1, 1])
          trace(context, [from(middle, way, side * GAP_PIXELS), from(middle, way, side * far)]);
        [context.strokeStyle, context.lineWidth] = [color + alpha, 1];
        context.stroke();
      };
      stroke(0, "b0");
      if (halfSlab > 0) for (const side of [-1, 1]) stroke(side * halfSlab, "50");
      if (withHandles) for (const handle of handles) dot(context, handle, 3.5, color);
    }
  }

  /** The drag that starts at a point, if that is within `reach` of a handle. */
  grab(point: Point, reach: number): Drag | undefined {
    const pane = this.#pane;
    if (apart(point, this.#center) <= reach) return { move: (to) => pane.pointAt(to) };
    if (!this.#lines.some(({ handles }) => handles.some((handle) => apart(point, handle) <= reach)))
      return undefined;
    const bearing = ([x, y]: Point): number => Math.atan2(y - this.#center[1], x - this.#center[0]);
    return {
      move: (to, delta) =>
        pane.workspace.turnPlanes(pane.name, bearing(to) - bearing(from(to, delta, -1))),
    };
  }
}
