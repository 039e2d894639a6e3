// Drawing, placing and moving the measurements in one slice pane.
import { forward, vector } from "../../../src/index.ts";
import { toast } from "../../ui/widgets.ts";
import { MARK_POINTS, MOST_MARKS, type Mark, type MarkKind, type Point } from "../state.ts";
import { dot, label, outline, trace, type Context } from "./drawing.ts";
import type { Drag } from "./gestures.ts";
import type { SlicePane } from "./slice-pane.ts";
import { apart, type Viewport } from "./viewport.ts";

const COLORS = { usual: "#6fe0f0", selected: "#ffffff" };
/** Two points closer than this are one click. */
const LEAST_PIXELS = 3;
/** The Measure tab has the rest. */
const LINES_ON_IMAGE = 4;

export class Marks {
  readonly #pane: SlicePane;

  constructor(pane: SlicePane) {
    this.#pane = pane;
  }

  draw(context: Context, viewport: Viewport): void {
    const { workspace, subject } = this.#pane;
    const { state, draft, selected } = workspace;
    [...(state.annotations ? state.marks : []), ...(draft ? [draft] : [])].forEach(
      (mark, index) => {
        if (!this.#shows(mark, viewport)) return;
        const color = mark === draft || index === selected ? COLORS.selected : COLORS.usual;
        const points = mark.points.map((point) => viewport.toScreen(point));
        traceMark(context, viewport, mark, points);
        outline(context, color);
        for (const point of points) dot(context, point, 2.5, color);
        const lines = workspace.readings.lines(subject, mark).slice(0, LINES_ON_IMAGE);
        // A slab shows many slices at once, but a region lies in one.
        const note = state.slab_mm > 0 && lines.length > 1 ? ["In the slab’s middle slice"] : [];
        label(
          context,
          viewport,
          points.reduce((a, b) => (b[0] > a[0] ? b : a)),
          [...lines, ...note],
          color,
        );
      },
    );
  }

  /** The drag of an existing point within `reach`. */
  grab(point: Point, reach: number): Drag | undefined {
    const { workspace, viewport } = this.#pane;
    if (!workspace.state.annotations || workspace.draft) return undefined;
    for (const [index, mark] of workspace.state.marks.entries()) {
      const which = this.#shows(mark, viewport)
        ? mark.points.findIndex((at) => apart(viewport.toScreen(at), point) <= reach)
        : -1;
      if (which < 0) continue;
      const move = (to: Point): void => {
        const moved = {
          ...mark,
          points: mark.points.with(which, this.#pane.viewport.toPatient(to)),
        };
        workspace.change({
          marks: workspace.state.marks.map((other, i) => (i === index ? moved : other)),
        });
      };
      const select = (): void => {
        workspace.selected = index;
        workspace.onRedraw.emit();
      };
      return { move, end: select };
    }
    return undefined;
  }

  /** A point is placed by a click, or by the end of a drag, so either habit works. */
  place(kind: MarkKind, point: Point): Drag | undefined {
    const { workspace, subject, viewport } = this.#pane;
    if (workspace.state.marks.length >= MOST_MARKS)
      return void toast(`A view holds at most ${MOST_MARKS} measurements.`);
    if (!workspace.draft || !this.#shows(workspace.draft, viewport)) {
      const start = viewport.toPatient(point);
      const onPrior = subject !== workspace.current;
      workspace.draft = {
        kind,
        points: [start, start],
        basis: viewport.basis,
        time: workspace.state.time,
        onPrior,
      };
    }
    this.follow(point);
    return { move: (to) => this.follow(to), end: () => this.#commit() };
  }

  /** Moves the draft's last point. */
  follow(point: Point): void {
    const { workspace } = this.#pane;
    const { draft } = workspace;
    if (!draft || !this.#shows(draft, this.#pane.viewport)) return;
    workspace.draft = {
      ...draft,
      points: draft.points.with(-1, this.#pane.viewport.toPatient(point)),
    };
    workspace.onRedraw.emit();
  }

  #commit(): void {
    const { workspace, viewport } = this.#pane;
    const { draft, state } = workspace;
    if (!draft) return;
    const [before, last] = draft.points.slice(-2);
    if (apart(viewport.toScreen(before), viewport.toScreen(last)) < LEAST_PIXELS) return;
    if (draft.points.length < MARK_POINTS[draft.kind]) {
      workspace.draft = { ...draft, points: [...draft.points, last] };
      return;
    }
    [workspace.draft, workspace.selected] = [undefined, state.marks.length];
    workspace.change({ marks: [...state.marks, draft], annotations: true });
  }

  #shows(mark: Mark, viewport: Viewport): boolean {
    const { workspace, subject } = this.#pane;
    return (
      workspace.subjectOf(mark) === subject &&
      mark.time === workspace.state.time &&
      Math.abs(vector.dot(forward(mark.basis), forward(viewport.basis))) > 1 - 1e-6 &&
      Math.abs(viewport.depth(mark.points[0])) < subject.volume.geometry.finest / 2
    );
  }
}

function traceMark(
  context: Context,
  viewport: Viewport,
  { kind, basis, points }: Mark,
  onScreen: Point[],
): void {
  context.beginPath();
  if (kind === "length" || kind === "angle") return trace(context, onScreen);
  const diagonal = vector.subtract(points[1], points[0]);
  const [across, down] = [basis.right, basis.down].map((way) =>
    viewport.step(vector.scale(way, vector.dot(diagonal, way))),
  );
  // The path keeps this transform; the stroke must not.
  context.save();
  context.transform(...across, ...down, ...onScreen[0]);
  if (kind === "ellipse") context.arc(0.5, 0.5, 0.5, 0, 2 * Math.PI);
  else context.rect(0, 0, 1, 1);
  context.restore();
}
