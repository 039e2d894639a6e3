// The picture of a molecule: turning, panning, zooming and picking.
import {
  Listeners,
  vector,
  type MoleculeView,
  type PictureStream,
  type StreamedPicture,
  type Vec3,
} from "../../src/index.ts";
import * as read from "../shell/checked.ts";
import type { Pointer } from "../shell/source.ts";
import { fill, h, setAttribute } from "../ui/dom.ts";
import { sentence } from "../ui/format.ts";
import { notice, report } from "../ui/widgets.ts";
import { drawScaleBar } from "../volume/panes/drawing.ts";
import { listenForGestures, type Drag } from "../volume/panes/gestures.ts";
import { apart, Viewport } from "../volume/panes/viewport.ts";
import type { Point } from "../volume/state.ts";
import { turned } from "../volume/workspace.ts";
import type { Model } from "./model.ts";
import { diagramOf } from "./state.ts";

const RADIANS_PER_PIXEL = 0.008;
const PIXELS_PER_KEY = 12;
const CLICK_PIXELS = 4;
const MOST_PICTURE_SIDE = 2560;
/** Room for the usual probe, so that moving that slider does not zoom. */
const MARGIN = 2;
const ARROWS: Record<string, Point | undefined> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export class Stage {
  readonly element: HTMLElement;
  readonly onPointer = new Listeners<unknown>();
  readonly #model: Model;
  readonly #stream: PictureStream<MoleculeView>;
  readonly #canvas = h("canvas");
  readonly #trouble = h("div", "trouble");
  readonly #resizes = new ResizeObserver(() => this.#request(this.#bitmap !== undefined));
  #bitmap?: ImageBitmap;
  #wanted?: MoleculeView;
  #decoding = Promise.resolve();
  #pointers: Pointer[] = [];
  #hovered?: Point;

  constructor(model: Model) {
    this.#model = model;
    this.element = h(
      "div",
      { className: "pane", role: "group", ariaLabel: "Molecule", tabIndex: 0 },
      this.#canvas,
      this.#trouble,
    );
    this.element.onkeydown = (event) => this.#key(event);
    this.#stream = model.molecule.pictureStream();
    this.#stream.onPicture.add((picture) => {
      this.#decoding = this.#decoding.then(() => this.#show(picture)).catch(report);
    });
    this.#stream.onError.add((error) =>
      fill(this.#trouble, notice("warning", "This cannot be drawn", sentence(error))),
    );
    model.onState.add((moving) => this.#request(moving));
    this.#resizes.observe(this.element);
    listenForGestures(this.#canvas, {
      press: (point, event) => this.#press(point, event),
      hover: (point) => {
        this.#hovered = point;
        this.onPointer.emit(point ? this.#viewport.toPatient(point) : null);
      },
      wheel: (steps) => this.#zoom(1.12 ** -steps, this.#hovered),
      swipe: () => ({ move: (_, delta) => this.#pan(delta) }),
      pan: (delta) => this.#pan(delta),
      zoom: (factor, about) => this.#zoom(factor, about),
    });
  }

  showPointers(pointers: Pointer[]): void {
    this.#pointers = pointers;
    this.#paint();
  }

  close(): void {
    this.#resizes.disconnect();
    this.#stream.close();
  }

  get #viewport(): Viewport {
    const { basis, center, zoom } = this.#model.state;
    const size: Point = [this.element.clientWidth, this.element.clientHeight];
    const across = (2 * (this.#model.molecule.entry.radius + MARGIN)) / zoom;
    return new Viewport(basis, center, across / Math.max(Math.min(...size), 1), size);
  }

  #view(): MoleculeView & { size: Point } {
    const { state } = this.#model;
    const { camera, size } = this.#viewport;
    const density = Math.min(devicePixelRatio, MOST_PICTURE_SIDE / Math.max(...size));
    return {
      ...diagramOf(state),
      ...{ mode: state.mode, color: state.color, cut: state.cut, interface: state.interface },
      camera,
      size: size.map((side) => Math.max(Math.round(side * density), 1)) as Point,
    };
  }

  #request(moving: boolean): void {
    if (this.element.clientHeight === 0) return;
    setAttribute(this.element, "aria-busy", true);
    this.#stream.show((this.#wanted = this.#view()), moving);
  }

  async #show({ image, asked, final }: StreamedPicture<MoleculeView>): Promise<void> {
    const bitmap = await createImageBitmap(image);
    this.#bitmap?.close();
    this.#bitmap = bitmap;
    this.#paint();
    if (asked !== this.#wanted) return;
    fill(this.#trouble);
    setAttribute(this.element, "aria-busy", !final);
    void this.#model.measure();
  }

  #paint(): void {
    const viewport = this.#viewport;
    const [width, height] = viewport.size;
    const context = this.#canvas.getContext("2d");
    if (!context || !this.#bitmap) return;
    [this.#canvas.width, this.#canvas.height] = this.#view().size;
    context.scale(this.#canvas.width / width, this.#canvas.height / height);
    const drawn = (this.#bitmap.width * height) / this.#bitmap.height;
    context.drawImage(this.#bitmap, (width - drawn) / 2, 0, drawn, height);
    drawScaleBar(context, viewport, "Å", 1);
    for (const { name, color, place } of this.#pointers) {
      const point = placeOf(place);
      if (!point) continue;
      const [x, y] = viewport.toScreen(point);
      context.fillStyle = color;
      context.fillRect(x - 4, y - 4, 8, 8);
      context.textAlign = "left";
      context.fillText(name, x + 8, y + 4);
    }
  }

  #press(start: Point, event: PointerEvent): Drag {
    this.element.focus({ preventScroll: true });
    const panning = event.button !== 0 || event.shiftKey;
    let clicked = !panning;
    return {
      move: (point, delta) => {
        clicked &&= apart(point, start) < CLICK_PIXELS;
        if (panning) this.#pan(delta);
        else if (!clicked) this.#orbit(delta);
      },
      end: () => clicked && void this.#pick(start).catch(report),
    };
  }

  #key(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = ARROWS[event.key];
    if (arrow) this.#orbit([arrow[0] * PIXELS_PER_KEY, arrow[1] * PIXELS_PER_KEY]);
    else if (["+", "=", "-"].includes(event.key)) this.#zoom(event.key === "-" ? 0.8 : 1.25);
    else if (event.key === "Enter")
      void this.#pick(this.#viewport.toScreen(this.#model.state.center)).catch(report);
    else if (event.key === "Escape") this.#model.change({ selected: undefined });
    else return;
    event.preventDefault();
  }

  #orbit([right, down]: Point): void {
    const { basis } = this.#model.state;
    const sideways = turned(basis, basis.down, right * RADIANS_PER_PIXEL);
    this.#model.change(
      { basis: turned(sideways, sideways.right, -down * RADIANS_PER_PIXEL) },
      true,
    );
  }

  #pan([right, down]: Point): void {
    const viewport = this.#viewport;
    const [x, y] = viewport.toScreen(viewport.center);
    this.#model.change({ center: viewport.toPatient([x - right, y - down]) }, true);
  }

  #zoom(factor: number, about?: Point): void {
    const { center, zoom: before } = this.#model.state;
    const zoom = vector.clamp(before * factor, 0.25, 200);
    const fixed = about ? this.#viewport.toPatient(about) : center;
    this.#model.change(
      { zoom, center: vector.along(fixed, vector.subtract(center, fixed), before / zoom) },
      true,
    );
  }

  async #pick(point: Point): Promise<void> {
    const view = this.#view();
    const shown = this.#viewport.size;
    const pixel = view.size.map((side, i) =>
      vector.clamp(Math.floor((point[i] * side) / shown[i]), 0, side - 1),
    ) as Point;
    const { cell } = await this.#model.molecule.pick(view, pixel);
    this.#model.change({ selected: cell?.index });
  }
}

function placeOf(json: unknown): Vec3 | undefined {
  try {
    return read.tuple<Vec3>(read.number(), read.number(), read.number())(json);
  } catch {
    return undefined;
  }
}
