// A pane that shows one plane, or a slab around it.
import {
  sliceLattice,
  vector,
  type Lattice,
  type Orientation,
  type Slab,
  type Vec3,
} from "../../../src/index.ts";
import { h, setAttribute } from "../../ui/dom.ts";
import { joined, number } from "../../ui/format.ts";
import { MARK_POINTS, type MarkKind, type Point } from "../state.ts";
import type { Subject } from "../subject.ts";
import type { Workspace } from "../workspace.ts";
import { Crosshair } from "./crosshair.ts";
import { drawScaleBar, type Context } from "./drawing.ts";
import { Feed, type Want } from "./feed.ts";
import type { Drag } from "./gestures.ts";
import { Layer } from "./layer.ts";
import { Marks } from "./marks.ts";
import { Pane } from "./pane.ts";
import { Probe } from "./probe.ts";
import { stackOf, type Stack } from "./stack.ts";
import type { Viewport } from "./viewport.ts";

const REACH_PIXELS = { mouse: 9, touch: 22 };
const SLAB_NAMES = { mip: "MIP", minip: "MinIP", average: "Average" };

export class SlicePane extends Pane<Orientation> {
  readonly #base = new Layer(this.feed);
  #overlay?: Layer;
  readonly #marks = new Marks(this);
  readonly #probes = [0, 1].map(() => new Probe(() => this.redraw()));
  readonly #scrollbar = h("input", {
    type: "range",
    className: "scrollbar",
    ariaLabel: "Slice",
    tabIndex: -1,
  });

  constructor(workspace: Workspace, subject: Subject, name: Orientation) {
    super(workspace, subject, name);
    this.#scrollbar.oninput = () => {
      const { count, direction } = this.stack;
      const place = this.#scrollbar.valueAsNumber;
      this.goTo(direction > 0 ? place : count - 1 - place);
    };
    // A slider with the focus would take the arrow keys.
    this.#scrollbar.onpointerup = () => this.element.focus();
    if (!subject.flat) this.element.append(this.#scrollbar);
  }

  get stack(): Stack {
    return stackOf(this.workspace, this.subject, this.name);
  }

  goTo(index: number): void {
    const { stack } = this;
    this.workspace.moveCursor(this.subject, stack.at(vector.clamp(index, 0, stack.count - 1)));
  }

  /** Where there is only one slice, the wheel goes through time. */
  wheel(steps: number): void {
    const { index, direction, count } = this.stack;
    if (count > 1) return this.goTo(index + steps * direction);
    const last = this.workspace.current.volume.shape.times - 1;
    this.workspace.change({ time: vector.clamp(this.workspace.state.time + steps, 0, last) });
  }

  nudge([right, down]: Point): void {
    const { viewport, workspace, subject } = this;
    const [x, y] = viewport.toScreen(workspace.cursor(subject));
    const pixels = subject.volume.geometry.finest / viewport.mmPerPixel;
    this.pointAt([x + right * pixels, y + down * pixels]);
    this.#marks.follow(this.#cursorPoint);
    this.hovered = undefined;
  }

  /** Moves the crosshair, which stays inside the volume. */
  pointAt(point: Point): void {
    const { geometry } = this.subject.volume;
    const voxel = geometry.toVoxel(this.viewport.toPatient(point));
    const inside = voxel.map((value, axis) =>
      vector.clamp(value, 0, geometry.dims[axis] - 1),
    ) as Vec3;
    // On an oblique plane the nearest point inside lies on another plane.
    if (this.stack.axis === undefined && inside.some((value, axis) => value !== voxel[axis]))
      return;
    this.workspace.moveCursor(this.subject, geometry.toPatient(inside));
  }

  /** Places a measurement's next point at the crosshair, for the keyboard. */
  placePoint(): void {
    const { tool } = this.workspace;
    if (tool in MARK_POINTS) this.#marks.place(tool as MarkKind, this.#cursorPoint)?.end?.();
  }

  adjustWindow([right, down]: Point): void {
    const [center, width] = this.workspace.windowRange(this.subject);
    this.workspace.setWindow(this.subject, [
      center + (down * width) / 300,
      vector.clamp(width * Math.exp(right / 250), 1e-30, 1e30),
    ]);
  }

  press(point: Point, event: PointerEvent): Drag | undefined {
    const tool = event.shiftKey ? "crosshair" : this.workspace.tool;
    const reach = REACH_PIXELS[event.pointerType === "touch" ? "touch" : "mouse"];
    const grabbed = event.button === 0 && !event.shiftKey ? this.#grab(point, reach) : undefined;
    const drag = grabbed ?? (event.shiftKey ? undefined : this.framingDrag(point, event));
    if (drag) return drag;
    if (tool === "window") return { move: (_, delta) => this.adjustWindow(delta) };
    if (tool === "scroll") return this.swipe();
    if (tool in MARK_POINTS) return this.#marks.place(tool as MarkKind, point);
    this.pointAt(point);
    return { move: (to) => this.pointAt(to) };
  }

  override hover(point: Point | undefined): void {
    super.hover(point);
    if (point) this.#marks.follow(point);
    this.canvas.classList.toggle(
      "grabbing",
      Boolean(point && this.#grab(point, REACH_PIXELS.mouse)),
    );
    this.redraw();
  }

  protected override get feeds(): Feed[] {
    return this.#overlay ? [this.feed, this.#overlay.feed] : [this.feed];
  }

  protected override get anchor(): Vec3 {
    const { stack } = this;
    return stack.at(stack.index);
  }

  request(): void {
    const { workspace, stack } = this;
    if (workspace.stage === "slice" && !this.active) return;
    const overlay = this.subject === workspace.current ? workspace.overlay : undefined;
    // An overlay that is not held here is drawn by the server, together with the image under it.
    const held = overlay?.volume.copy?.exact ? overlay : undefined;
    if (held?.volume !== this.#overlay?.feed.volume) {
      this.#overlay?.feed.close();
      this.#overlay = held && new Layer(new Feed(held.volume, () => this.redraw()));
    }
    const inside = stack.index >= 0 && stack.index < stack.count;
    this.feed.prefetches = this.active && workspace.stage === "open";
    this.feed.want(inside ? this.#want(stack, overlay !== held) : undefined);
    if (!held) return;
    const slab = this.#slab && { ...this.#slab, mode: "mip" as const };
    const { corners, finest } = this.subject.volume.geometry;
    const lattice = this.#storedLattice(stack) ?? this.viewport.latticeOver(corners, finest);
    this.#overlay?.feed.want(
      inside ? { kind: "plane", lattice, time: workspace.time(held), slab } : undefined,
    );
  }

  protected paint(context: Context, viewport: Viewport): void {
    const { workspace, subject } = this;
    const { state, overlay } = workspace;
    this.#base.draw(context, viewport, {
      window: workspace.window(subject),
      inverted: state.inverted,
    });
    if (overlay && state.overlay) {
      context.globalAlpha = state.overlay.opacity;
      this.#overlay?.draw(context, viewport, {
        window: workspace.windowRange(overlay),
        overlay: true,
      });
      context.globalAlpha = 1;
    }
    this.#crosshair(viewport)?.draw(context, this.active || this.hovered !== undefined);
    this.#marks.draw(context, viewport);
    if (state.annotations) this.#drawScale(context, viewport);
    this.#caption(viewport);
  }

  get #slab(): Slab | undefined {
    const { slab, slab_mm } = this.workspace.state;
    const applies = slab_mm > 0 && !this.subject.flat && !this.subject.volume.shape.labels;
    return applies ? { mode: slab, thickness_mm: slab_mm } : undefined;
  }

  get #cursorPoint(): Point {
    return this.viewport.toScreen(this.workspace.cursor(this.subject));
  }

  #want(stack: Stack, withOverlay: boolean): Want | undefined {
    const { workspace, subject } = this;
    const { copy, geometry } = subject.volume;
    const [slab, time] = [this.#slab, workspace.time(subject)];
    if (stack.axis !== undefined && !slab && !withOverlay)
      return { kind: "slice", axis: stack.axis, index: stack.index, time };
    if (this.size[1] < 1) return undefined;
    const { viewport, pictureSize: size } = this;
    if (copy?.exact && !withOverlay) {
      const lattice =
        this.#storedLattice(stack) ?? viewport.latticeOver(geometry.corners, geometry.finest);
      return { kind: "plane", lattice, time, slab };
    }
    const look = {
      window: workspace.window(subject),
      overlay: withOverlay ? workspace.overlayView(subject) : undefined,
    };
    const view = {
      mode: "slice" as const,
      camera: viewport.camera,
      size,
      time,
      slab: slab?.mode,
      slab_mm: slab?.thickness_mm,
      ...look,
    };
    return { kind: "picture", view, lattice: viewport.pictureLattice(size) };
  }

  /** The voxels' own grid, where the plane has one: sampling on it blurs nothing. */
  #storedLattice({ axis, index }: Stack): Lattice | undefined {
    const { geometry } = this.subject.volume;
    return axis === 2 || (axis !== undefined && geometry.regular)
      ? sliceLattice(geometry, axis, index)
      : undefined;
  }

  #crosshair(viewport: Viewport): Crosshair | undefined {
    const { state, tool, prior } = this.workspace;
    const alone = state.layout === "single" || prior !== undefined;
    const shown =
      state.crosshairs &&
      state.annotations &&
      !this.subject.flat &&
      (!alone || tool === "crosshair");
    return shown ? new Crosshair(this, viewport) : undefined;
  }

  #grab(point: Point, reach: number): Drag | undefined {
    const measuring = this.workspace.tool in MARK_POINTS;
    return (
      this.#marks.grab(point, reach) ??
      (measuring ? undefined : this.#crosshair(this.viewport)?.grab(point, reach))
    );
  }

  #drawScale(context: Context, viewport: Viewport): void {
    const { geometry } = this.subject.volume;
    const { center, basis } = viewport;
    if (geometry.calibrated(basis.right)) return drawScaleBar(context, viewport, "mm", 1);
    const voxels = vector.subtract(
      geometry.toVoxel(vector.add(center, basis.right)),
      geometry.toVoxel(center),
    );
    drawScaleBar(context, viewport, "px", 1 / vector.length(voxels));
  }

  #caption(viewport: Viewport): void {
    const { workspace, subject, stack } = this;
    const { shape, geometry } = subject.volume;
    const { count, index, direction } = stack;
    const slab = this.#slab;
    // The numbers are those of the image on the screen, which may lag the one that is wanted.
    const shown = this.feed.image?.slice ?? { index, time: workspace.time(subject) };
    const place =
      index < 0 || index >= count
        ? "Outside this series"
        : count > 1 && `${shown.index + 1} / ${count}`;
    const unit = geometry.calibrated(vector.cross(viewport.basis.right, viewport.basis.down))
      ? "mm"
      : "px";
    const [center, width] = workspace.windowRange(subject);
    const window = workspace.window(subject)
      ? `W ${number(width)}  L ${number(center)}`
      : "VOI table";
    this.captions.set({
      title: joined(subject.title(this.name), stack.axis === undefined && "oblique"),
      position: [
        place,
        slab && `${SLAB_NAMES[slab.mode]} ${number(slab.thickness_mm)} ${unit}`,
        shape.times > 1 && `Frame ${shown.time + 1} / ${shape.times}`,
      ]
        .filter(Boolean)
        .join("\n"),
      window: joined(
        !shape.labels && window,
        `${Math.round(100 * workspace.state.panes[this.name].zoom)}%`,
      ),
      value:
        this.hovered || this.active
          ? this.#value(viewport.toPatient(this.hovered ?? this.#cursorPoint))
          : "",
    });
    setAttribute(this.#scrollbar, "max", count - 1);
    this.#scrollbar.valueAsNumber = direction > 0 ? index : count - 1 - index;
  }

  #value(point: Vec3): string {
    const { workspace, subject, feed } = this;
    const voxel = subject.volume.geometry.voxelAt(point);
    if (!voxel || !feed.image) return "";
    const overlay = subject === workspace.current ? workspace.overlay : undefined;
    const own = this.#probes[0].read(subject, point, workspace.time(subject), feed.image.slice);
    const over = overlay && this.#probes[1].read(overlay, point, workspace.time(overlay));
    return `${joined(own, over)}\n${joined(`voxel ${voxel.join(", ")}`, this.#slab && "middle of the slab")}`;
  }
}
