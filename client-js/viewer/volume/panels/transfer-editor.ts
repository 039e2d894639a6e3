// Edits the 3D view's opacity and colour over the volume's histogram.
import { vector } from "../../../src/index.ts";
import type { Controls } from "../../ui/controls.ts";
import { fill, h, setAttribute, svg } from "../../ui/dom.ts";
import { number } from "../../ui/format.ts";
import { button } from "../../ui/widgets.ts";
import { MOST_STOPS, type Point, type Stop, type Transfer } from "../state.ts";
import type { Workspace } from "../workspace.ts";
import { evaluate, hexColor, transferOf, withColor } from "./transfer.ts";

const KEY_STEPS: Record<string, Point> = {
  ArrowLeft: [-0.005, 0],
  ArrowRight: [0.005, 0],
  ArrowUp: [0, -0.02],
  ArrowDown: [0, 0.02],
};
const { clamp } = vector;

/** Places in the plot run from 0 to 1. Height is the root of opacity, which spreads out the faint end. */
export class TransferEditor {
  readonly element: HTMLElement;
  readonly #workspace: Workspace;
  readonly #range: [low: number, high: number];
  readonly #gradient = svg("linearGradient", {
    id: "transfer-colors",
    gradientUnits: "userSpaceOnUse",
    x1: 0,
    x2: 1,
  });
  readonly #curve = svg("path", { class: "curve", fill: "url(#transfer-colors)" });
  readonly #handles = h("div");
  readonly #plot: HTMLElement;
  readonly #color = h("input", { type: "color", ariaLabel: "Colour of the point" });
  #selected = 0;
  #drawn = "";

  constructor(workspace: Workspace, controls: Controls, range: [number, number]) {
    const { histogram = [], units = "" } = workspace.current.volume.description;
    this.#workspace = workspace;
    this.#range = range;
    const bars = svg("path", { class: "histogram", d: histogramPath(histogram) });
    const drawing = svg(
      "svg",
      { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
      this.#gradient,
      bars,
      this.#curve,
    );
    this.#plot = h(
      "div",
      {
        className: "plot",
        title: "Drag a point, or the background to shift them all. Double-click to add one.",
      },
      drawing,
      this.#handles,
    );
    this.#plot.onpointerdown = (event) => this.#startDrag(event);
    this.#plot.ondblclick = (event) => this.#add(...this.#fromPlot(this.#placeOf(event)));
    this.#color.oninput = () => this.#replace(withColor(this.#stop, this.#color.value));
    controls.onSync(() => this.#draw());

    const value = {
      get: () => this.#stop[0],
      set: (value: number) => this.#move(value, this.#stop[1]),
    };
    const percent = {
      get: () => Number((100 * this.#stop[1]).toFixed(2)),
      set: (percent: number) => this.#move(this.#stop[0], percent / 100),
    };
    this.element = h(
      "div",
      "group transfer",
      this.#plot,
      h(
        "div",
        "row spread hint",
        h("span", {}, number(range[0])),
        h("span", {}, units),
        h("span", {}, number(range[1])),
      ),
      controls.when(
        () => !this.#transfer,
        h("p", "hint", "The curve appears with the 3D picture."),
      ),
      controls.when(
        () => this.#transfer,
        h("div", "pair", controls.number("Value", value), controls.number("Opacity %", percent)),
        h(
          "div",
          "row",
          this.#color,
          button("Add", () => this.#addBeside()),
          button("Remove", () => this.#remove()),
          button("Reset", () => workspace.render({ transfer: undefined })),
        ),
      ),
    );
  }

  get #transfer(): Transfer | undefined {
    return this.#workspace.state.rendering.transfer ?? transferOf(this.#workspace.explained);
  }

  get #stops(): Stop[] {
    return this.#transfer?.stops ?? [];
  }

  get #stop(): Stop {
    return this.#stops[this.#selected] ?? [0, 0, 0, 0, 0];
  }

  #toPlot([value, opacity]: number[]): Point {
    const [low, high] = this.#range;
    return [(value - low) / (high - low || 1), 1 - Math.sqrt(opacity)];
  }

  #fromPlot([x, y]: Point): [value: number, opacity: number] {
    const [low, high] = this.#range;
    return [low + clamp(x, 0, 1) * (high - low), (1 - clamp(y, 0, 1)) ** 2];
  }

  #placeOf({ clientX, clientY }: MouseEvent): Point {
    const { left, top, width, height } = this.#plot.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height];
  }

  #set(stops: Stop[]): void {
    if (this.#transfer) this.#workspace.render({ transfer: { ...this.#transfer, stops } });
  }

  #replace(stop: Stop): void {
    this.#set(this.#stops.with(this.#selected, stop));
  }

  /** A stop stays between its neighbours. */
  #move(value: number, opacity: number): void {
    const [before, after] = [
      this.#stops[this.#selected - 1]?.[0] ?? -Infinity,
      this.#stops[this.#selected + 1]?.[0] ?? Infinity,
    ];
    const [, , ...color] = this.#stop;
    this.#replace([clamp(value, before, after), clamp(opacity, 0, 1), ...color]);
  }

  #add(value: number, opacity?: number): void {
    const stops = this.#stops;
    if (stops.length === 0 || stops.length >= MOST_STOPS) return;
    const [onCurve, ...color] = evaluate(stops, value);
    this.#selected = stops.filter(([at]) => at < value).length;
    this.#set(stops.toSpliced(this.#selected, 0, [value, opacity ?? onCurve, ...color] as Stop));
  }

  #addBeside(): void {
    this.#add((this.#stop[0] + (this.#stops[this.#selected + 1]?.[0] ?? this.#range[1])) / 2);
  }

  #remove(): void {
    if (this.#stops.length > 2) this.#set(this.#stops.toSpliced(this.#selected, 1));
  }

  #startDrag(event: PointerEvent): void {
    const handle = [...this.#handles.children].indexOf(event.target as Element);
    const [stops, start] = [this.#stops, this.#placeOf(event)[0]];
    if (handle >= 0) this.#select(handle);
    this.#plot.setPointerCapture(event.pointerId);
    this.#plot.onlostpointercapture = () => (this.#plot.onpointermove = null);
    this.#plot.onpointermove = (move) => {
      const place = this.#placeOf(move);
      const shift = (place[0] - start) * (this.#range[1] - this.#range[0]);
      if (handle >= 0) this.#move(...this.#fromPlot(place));
      else this.#set(stops.map(([value, ...rest]) => [value + shift, ...rest]));
    };
  }

  #select(index: number): void {
    this.#selected = index;
    this.#workspace.onRedraw.emit();
  }

  #pressKey(event: KeyboardEvent): void {
    const step = KEY_STEPS[event.key] as Point | undefined;
    const [x, y] = this.#toPlot(this.#stop);
    if (step) this.#move(...this.#fromPlot([x + step[0], y + step[1]]));
    else if (event.key === "Delete" || event.key === "Backspace") this.#remove();
    else return;
    event.preventDefault();
  }

  #draw(): void {
    const stops = this.#stops;
    this.#selected = clamp(this.#selected, 0, Math.max(stops.length - 1, 0));
    const key = JSON.stringify([stops, this.#selected]);
    if (key === this.#drawn || stops.length === 0) return;
    this.#drawn = key;

    const values = Array.from({ length: 257 }, (_, i) => this.#fromPlot([i / 256, 0])[0]);
    const line = values.map((value) => this.#toPlot([value, evaluate(stops, value)[0]]).join(" "));
    setAttribute(this.#curve, "d", `M0 1L${line.join("L")}L1 1z`);
    fill(
      this.#gradient,
      ...stops.map((stop) =>
        svg("stop", { offset: this.#toPlot(stop)[0], "stop-color": hexColor(stop) }),
      ),
    );
    this.#color.value = hexColor(this.#stop);

    // Handles are kept while their number stays, so that one can hold the focus as it moves.
    if (this.#handles.children.length !== stops.length)
      fill(
        this.#handles,
        ...stops.map((_, i) =>
          h("button", {
            ariaLabel: `Point ${i + 1}`,
            onfocus: () => this.#select(i),
            onkeydown: (event) => this.#pressKey(event),
          }),
        ),
      );
    stops.forEach((stop, i) => {
      const handle = this.#handles.children[i] as HTMLElement;
      const [left, top] = this.#toPlot(stop).map((share) => `${100 * clamp(share, 0, 1)}%`);
      Object.assign(handle.style, { left, top, backgroundColor: hexColor(stop) });
      setAttribute(handle, "aria-pressed", i === this.#selected);
    });
  }
}

/** Logarithmic, or the air around a patient would flatten everything else. */
function histogramPath(counts: number[]): string {
  const tallest = Math.log1p(Math.max(1, ...counts));
  const steps = counts.map(
    (count, bin) => `V${1 - Math.log1p(count) / tallest}H${(bin + 1) / counts.length}`,
  );
  return `M0 1${steps.join("")}V1z`;
}
