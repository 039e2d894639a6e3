// What every pane has: a canvas, captions, a feed, and a viewport that zooms and pans.
import { forward, vector, type Basis, type Vec3 } from "../../../src/index.ts";
import { fill, h, setAttribute } from "../../ui/dom.ts";
import { date, joined, patientName, sentence, seriesName } from "../../ui/format.ts";
import { button, notice } from "../../ui/widgets.ts";
import { ZOOM, type PaneName, type Point } from "../state.ts";
import type { Subject } from "../subject.ts";
import type { Workspace } from "../workspace.ts";
import { Captions } from "./captions.ts";
import { drawPointer, PANE_COLORS, type Context } from "./drawing.ts";
import { Feed } from "./feed.ts";
import { listenForGestures, type Drag, type Gestures } from "./gestures.ts";
import { extent, Viewport } from "./viewport.ts";

/** An image that is replaced sooner than this needs no word about loading. */
const PATIENCE_MS = 200;
const MOST_PICTURE_SIDE = 2048;
const MARGIN = 1.04;

export abstract class Pane<Name extends PaneName = PaneName> implements Gestures {
  readonly element: HTMLElement;
  readonly canvas = h("canvas");
  readonly workspace: Workspace;
  readonly subject: Subject;
  readonly name: Name;
  /** The pane that the keyboard and the panels act on. */
  active = false;
  /** In CSS pixels. It is 0 until the page has been laid out. */
  protected size: Point = [0, 0];
  protected hovered?: Point;
  protected readonly captions = new Captions();
  protected readonly feed: Feed;

  readonly #context = this.canvas.getContext("2d", { alpha: false })!;
  readonly #trouble = h("div", "trouble");
  readonly #resizing: ResizeObserver;
  #problem: unknown;
  #frame = 0;
  #patience = 0;

  constructor(workspace: Workspace, subject: Subject, name: Name) {
    const { details } = subject.volume;
    this.workspace = workspace;
    this.subject = subject;
    this.name = name;
    this.feed = new Feed(subject.volume, () => this.redraw());
    const ariaLabel = joined(subject.title(name), subject === workspace.prior && "prior");
    this.element = h(
      "div",
      { className: "pane", role: "group", tabIndex: 0, ariaLabel },
      this.canvas,
      this.captions.element,
      this.#trouble,
    );
    this.element.style.setProperty("--plane", PANE_COLORS[name]);
    this.captions.set({
      patient: joined(...new Set([patientName(details), details.patient_id])),
      series: joined(
        subject === workspace.prior && "PRIOR",
        date(details.study_date),
        seriesName(details) !== patientName(details) && seriesName(details),
        details.lossy && "Lossy source",
      ),
    });
    this.#resizing = new ResizeObserver(([{ contentRect }]) => {
      this.size = [contentRect.width, contentRect.height];
      this.update();
    });
    this.#resizing.observe(this.element);
    listenForGestures(this.canvas, this);
  }

  /** Asks for the images that the state calls for. */
  abstract request(): void;
  protected abstract paint(context: Context, viewport: Viewport): void;
  abstract press(point: Point, event: PointerEvent): Drag | undefined;
  abstract wheel(steps: number): void;
  /** The arrow keys: right and down are positive. */
  abstract nudge(steps: Point): void;

  /** The image is of what was asked for, however coarse, or will never be. */
  get current(): boolean {
    return this.feeds.every((feed) => feed.current || feed.problem);
  }

  get exact(): boolean {
    return this.feeds.every((feed) => feed.current && feed.image?.exact !== false);
  }

  /** The exact image has been drawn, or has failed. */
  get settled(): boolean {
    return ["exact", "failed"].includes(this.element.dataset.state ?? "");
  }

  get basis(): Basis {
    return this.workspace.basis(this.subject, this.name);
  }

  /** A prior is framed like the current volume, so that sizes can be compared by eye. */
  get viewport(): Viewport {
    const { workspace, basis, size } = this;
    const { geometry } = workspace.current.volume;
    const { zoom, pan } = workspace.state.panes[this.name];
    const fitted = Math.max(
      ...this.span().map((side, i) => (side * MARGIN) / Math.max(size[i], 1)),
    );
    let center = vector.add(geometry.center, workspace.offset(this.subject));
    center = vector.along(vector.along(center, basis.right, -pan[0]), basis.down, -pan[1]);
    const depth = vector.dot(vector.subtract(this.anchor ?? center, center), forward(basis));
    return new Viewport(basis, vector.along(center, forward(basis), depth), fitted / zoom, size);
  }

  update(): void {
    this.request();
    this.redraw();
  }

  redraw(): void {
    if (this.#frame) return;
    this.#frame = requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.size[0] >= 1 && this.size[1] >= 1) this.#draw();
    });
  }

  hover(point: Point | undefined): void {
    this.hovered = point;
    const shared = point && this.subject === this.workspace.current;
    this.workspace.onPointer.emit(
      shared ? { pane: this.name, at: this.viewport.toPatient(point) } : undefined,
    );
  }

  swipe(): Drag {
    let pixels = 0;
    return {
      move: (_, [, down]) => {
        const steps = Math.trunc((pixels += down) / 4);
        pixels -= steps * 4;
        if (steps) this.wheel(steps);
      },
    };
  }

  pan(delta: Point): void {
    const { pan } = this.workspace.state.panes[this.name];
    const { mmPerPixel } = this.viewport;
    this.workspace.frame(this.name, {
      pan: [pan[0] + delta[0] * mmPerPixel, pan[1] + delta[1] * mmPerPixel],
    });
  }

  zoom(factor: number, about: Point = [this.size[0] / 2, this.size[1] / 2]): void {
    const framing = this.workspace.state.panes[this.name];
    const zoom = vector.clamp(framing.zoom * factor, ZOOM.least, ZOOM.most);
    const shrink = this.viewport.mmPerPixel * (1 - framing.zoom / zoom);
    const pan = framing.pan.map((mm, i) => mm - (about[i] - this.size[i] / 2) * shrink) as Point;
    this.workspace.frame(this.name, { zoom, pan });
  }

  close(): void {
    for (const feed of this.feeds) feed.close();
    this.#resizing.disconnect();
    this.size = [0, 0];
    clearTimeout(this.#patience);
    this.element.remove();
  }

  protected get feeds(): Feed[] {
    return [this.feed];
  }

  /** A point that the viewport's plane passes through. */
  protected get anchor(): Vec3 | undefined {
    return undefined;
  }

  /** The width and height to fit into the pane. Turning a plane does not change them. */
  protected span(): Point {
    const { volume, bases } = this.workspace.current;
    const { right, down } = bases[this.name];
    const { corners } = volume.geometry;
    return [right, down]
      .map((way) => extent(corners, way))
      .map(([low, high]) => high - low) as Point;
  }

  protected get pictureSize(): Point {
    const scale = Math.min(devicePixelRatio, MOST_PICTURE_SIDE / Math.max(...this.size));
    return this.size.map((side) => Math.max(1, Math.round(side * scale))) as Point;
  }

  /** The drags that mean the same in every pane: the middle and right buttons, and their tools. */
  protected framingDrag(point: Point, { button, ctrlKey }: PointerEvent): Drag | undefined {
    const tool = button === 1 || ctrlKey ? "pan" : button === 2 ? "zoom" : this.workspace.tool;
    if (tool === "pan") return { move: (_, delta) => this.pan(delta) };
    if (tool === "zoom") return { move: (_, [, down]) => this.zoom(Math.exp(-down / 150), point) };
    return undefined;
  }

  #draw(): void {
    const { canvas, viewport, workspace } = this;
    const context = this.#context;
    const [width, height] = this.size.map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    context.setTransform(width / this.size[0], 0, 0, height / this.size[1], 0, 0);
    context.fillStyle = "#000";
    context.fillRect(0, 0, ...this.size);
    this.paint(context, viewport);
    if (this.subject === workspace.current)
      for (const pointer of workspace.pointers) drawPointer(context, viewport, this.name, pointer);
    if (this.subject.volume.geometry.oriented) this.captions.setLetters(viewport.basis);
    this.element.classList.toggle("active", this.active);
    this.#showState();
    // A new task starts once this frame has been painted.
    if (workspace.stage !== "open") setTimeout(() => workspace.onProgress.emit());
  }

  #showState(): void {
    const { feeds } = this;
    const waits = feeds.filter((feed) => !feed.current && !feed.problem);
    const late = waits.some(
      (feed) => !feed.image || performance.now() - feed.waitingSince >= PATIENCE_MS,
    );
    const preview = feeds.some((feed) => feed.image?.exact === false);
    this.captions.set({ badge: preview ? "Preview · not exact" : late ? "Loading…" : "" });
    const failed = feeds.find((feed) => feed.problem);
    const state = failed ? "failed" : this.exact ? "exact" : this.current ? "preview" : "loading";
    setAttribute(this.element, "data-state", state);
    clearTimeout(this.#patience);
    if (waits.length > 0 && !late)
      this.#patience = window.setTimeout(() => this.redraw(), PATIENCE_MS);

    if (failed?.problem === this.#problem) return;
    this.#problem = failed?.problem;
    fill(
      this.#trouble,
      failed &&
        notice(
          "warning",
          "No image",
          sentence(failed.problem),
          button("Try again", () => failed.retry()),
        ),
    );
  }
}
