// What the panes, the tools and the panels share: the volumes, the state, and every change to it.
import { defaultWindow, forward, Listeners, ORIENTATIONS, vector } from "../../src/index.ts";
import type { Basis, Client, Vec3, View, Volume, Window } from "../../src/index.ts";
import type { Pointer } from "../shell/source.ts";
import { report } from "../ui/widgets.ts";
import { Companion } from "./companion.ts";
import { Readings } from "./readings.ts";
import { firstState, FITTED_PANES, readState, standalone } from "./state.ts";
import type { Framing, Mark, MarkKind, PaneName, Rendering, ViewState } from "./state.ts";
import { framesDiffer, Subject } from "./subject.ts";

export type Tool = "window" | "crosshair" | "scroll" | "pan" | "zoom" | MarkKind;

export class Workspace {
  readonly client: Client;
  readonly current: Subject;
  state: ViewState;

  // These are the user's own, and go into no link or room.
  tool: Tool = "window";
  /** The measurement that is being drawn. Its last point follows the pointer. */
  draft?: Mark;
  /** An index into the state's marks. */
  selected?: number;
  pointers: Pointer[] = [];
  /** The 3D view with its preset filled in, as the server last drew it. */
  explained?: View;
  /**
   * What has the link and the server to itself while a volume opens: the slice in view, then the
   * other slices and a coarse copy. Neighbours and 3D pictures wait until it is "open".
   */
  stage: "slice" | "coarse" | "open";

  readonly readings = new Readings(() => this.onRedraw.emit());
  readonly onView = new Listeners<"user" | "restored">();
  readonly onPointer = new Listeners<unknown>();
  /** The panes may need other images. */
  readonly onChange = new Listeners();
  /** More planes have arrived, or a pane has new images: too often to redraw everything. */
  readonly onProgress = new Listeners();
  /** The images will do, but something else looks different. */
  readonly onRedraw = new Listeners();
  readonly #prior: Companion;
  readonly #overlay: Companion;

  constructor(client: Client, volume: Volume) {
    const { geometry } = volume;
    this.client = client;
    this.current = new Subject(volume);
    // Only in a large volume do the other slices cost enough to hold up the first.
    this.stage = volume.fits ? "coarse" : "slice";
    this.state = firstState(
      geometry.toPatient(geometry.nearestVoxel(geometry.center)),
      this.current.native,
    );
    const companion = (key: "prior" | "overlay"): Companion =>
      new Companion(
        client,
        (subject) => {
          this.onChange.emit();
          this.load(subject);
        },
        (error) => {
          report(error);
          this.change({ [key]: undefined });
        },
      );
    this.#prior = companion("prior");
    this.#overlay = companion("overlay");
  }

  get prior(): Subject | undefined {
    return this.#prior.subject;
  }

  get overlay(): Subject | undefined {
    const { subject } = this.#overlay;
    const refused =
      subject &&
      framesDiffer(subject.volume.details, this.current.volume.details) &&
      !this.state.overlay?.force;
    return refused ? undefined : subject;
  }

  /** Streams a volume's planes, if the memory budget has room for them. */
  load({ volume }: Subject): void {
    volume.onStatus.add(() => this.onRedraw.emit());
    if (!volume.fits) return;
    const copy = volume.load();
    let told = 0;
    copy.onProgress.add(() => {
      if (copy.exact || copy.failure) return this.onChange.emit();
      // Every piece counts while the copy is coarse; later, each step that the progress bar can show.
      if (this.stage === "open" && copy.received < told + copy.total / 100) return;
      told = copy.received;
      this.onProgress.emit();
    });
    copy.done.catch((error) => volume.failure ?? report(error));
  }

  change(change: Partial<ViewState>, cause: "user" | "restored" = "user"): void {
    const earlierPrior = this.state.prior?.volume;
    this.state = { ...this.state, ...change };
    const { prior, overlay, marks } = this.state;
    if (prior?.volume !== earlierPrior && cause === "user")
      this.state.marks = marks.filter((mark) => !mark.onPrior);
    this.#prior.hold(prior?.volume);
    this.#overlay.hold(overlay?.volume);
    this.onChange.emit();
    this.onView.emit(cause);
  }

  restore(json: unknown): void {
    const state = readState(json, this.current.volume.shape.times);
    const opensOthers = this.client.may("list") || this.client.session.study;
    this.change(opensOthers ? state : standalone(state), "restored");
  }

  /** Puts back the planes, the framing and the window. Measurements stay. */
  reset(): void {
    this.change({ panes: FITTED_PANES, window: undefined, inverted: false, slab_mm: 0 });
  }

  frame(name: PaneName, change: Partial<Framing>): void {
    const { panes } = this.state;
    this.change({ panes: { ...panes, [name]: { ...panes[name], ...change } } });
  }

  render(change: Partial<Rendering>): void {
    this.change({ rendering: { ...this.state.rendering, ...change } });
  }

  basis(subject: Subject, name: PaneName): Basis {
    return this.state.panes[name].basis ?? subject.bases[name];
  }

  /** Turns the other two planes about the crosshair, clockwise as seen in the named pane. */
  turnPlanes(name: PaneName, radians: number): void {
    const axis = forward(this.basis(this.current, name));
    const panes = { ...this.state.panes };
    for (const other of ORIENTATIONS.filter((other) => other !== name))
      panes[other] = {
        ...panes[other],
        basis: turned(this.basis(this.current, other), axis, radians),
      };
    this.change({ panes });
  }

  /** From the current volume's coordinates to the subject's. */
  offset(subject: Subject): Vec3 {
    const [own, other] = [this.current.volume, subject.volume];
    const frame = own.details.frame_of_reference_uid;
    if (subject !== this.prior) return [0, 0, 0];
    if (this.state.prior?.offset) return this.state.prior.offset;
    if (frame && frame === other.details.frame_of_reference_uid) return [0, 0, 0];
    return vector.subtract(other.geometry.center, own.geometry.center);
  }

  cursor(subject: Subject): Vec3 {
    return vector.add(this.state.cursor, this.offset(subject));
  }

  /** While the prior is unlinked, moving either volume changes how the two line up. */
  moveCursor(subject: Subject, point: Vec3): void {
    const { prior } = this.state;
    if (!prior || !this.prior || prior.linked)
      return this.change({ cursor: vector.subtract(point, this.offset(subject)) });
    const [cursor, priorCursor] =
      subject === this.prior ? [this.state.cursor, point] : [point, this.cursor(this.prior)];
    this.change({ cursor, prior: { ...prior, offset: vector.subtract(priorCursor, cursor) } });
  }

  time({ volume }: Subject): number {
    return Math.min(this.state.time, volume.shape.times - 1);
  }

  chosenWindow(subject: Subject): Window | undefined {
    const { window, prior, overlay } = this.state;
    return this.#sharesWindow(subject)
      ? window
      : (subject === this.prior ? prior : overlay)?.window;
  }

  /** Undefined where the source's own VOI table applies. */
  window(subject: Subject): Window | undefined {
    const { volume } = this.#sharesWindow(subject) ? this.current : subject;
    return (
      this.chosenWindow(subject) ?? (volume.description.voi_lut ? undefined : defaultWindow(volume))
    );
  }

  /** As numbers to show or to adjust. */
  windowRange(subject: Subject): Window {
    return this.window(subject) ?? defaultWindow(subject.volume);
  }

  setWindow(subject: Subject, window: Window | undefined): void {
    const { prior, overlay } = this.state;
    if (this.#sharesWindow(subject)) this.change({ window });
    else if (subject === this.prior) this.change({ prior: prior && { ...prior, window } });
    else this.change({ overlay: overlay && { ...overlay, window } });
  }

  /** The overlay as the server takes it. */
  overlayView(subject: Subject): View["overlay"] {
    const { overlay } = this;
    if (!overlay || subject !== this.current) return undefined;
    return { ...this.state.overlay!, window: this.windowRange(overlay) };
  }

  subjectOf(mark: Mark): Subject | undefined {
    return mark.onPrior ? this.prior : this.current;
  }

  removeMark(index: number): void {
    this.selected = undefined;
    this.change({ marks: this.state.marks.filter((_, other) => other !== index) });
  }

  useTool(tool: Tool): void {
    [this.tool, this.draft] = [tool, undefined];
    this.onRedraw.emit();
  }

  close(): void {
    this.readings.keep([]);
    this.#prior.hold(undefined);
    this.#overlay.hold(undefined);
    this.current.volume.close();
  }

  /** Only Hounsfield units mean the same from one study to the next. */
  #sharesWindow(subject: Subject): boolean {
    return (
      subject === this.current ||
      (subject === this.prior && subject.hounsfield && this.current.hounsfield)
    );
  }
}

export function turned({ right, down }: Basis, axis: Vec3, radians: number): Basis {
  return { right: vector.rotate(right, axis, radians), down: vector.rotate(down, axis, radians) };
}
