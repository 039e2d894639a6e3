// A small flat map of the sphere, with the outline of one's own view and a dot for everyone else's.
import { anglesOf, directionAt, wrapDegrees, type Gaze } from "../../src/index.ts";
import * as read from "../shell/checked.ts";
import type { Pointer } from "../shell/source.ts";
import { fill, svg } from "../ui/dom.ts";

const STEPS_PER_SIDE = 12;
const MOST_NAMED = 8;
const GRID = "M-90-90v180M0-90v180M90-90v180M-180 0h360";

const readPlace = read.tuple(read.number(-180, 180), read.number(-90, 90));

export class SphereMap {
  readonly #outline = svg("path", { class: "outline" });
  readonly #others = svg("g", {});
  readonly element = svg(
    "svg",
    {
      class: "sphere-map",
      viewBox: "-180 -90 360 180",
      role: "img",
      "aria-label": "Map of the sphere",
    },
    svg("path", { class: "grid", d: GRID }),
    this.#outline,
    this.#others,
  );
  #pointers: Pointer[] = [];
  #frame = 0;

  constructor(lookAt: (angles: { yaw_deg: number; pitch_deg: number }) => void) {
    this.element.onclick = ({ clientX, clientY }) => {
      const { left, top, width, height } = this.element.getBoundingClientRect();
      lookAt({
        yaw_deg: ((clientX - left) / width - 0.5) * 360,
        pitch_deg: (0.5 - (clientY - top) / height) * 180,
      });
    };
  }

  /** `aspect` is the picture's height over its width. */
  showGaze(gaze: Gaze, aspect: number): void {
    const corners = [
      [-1, -1],
      [1, -1],
      [1, 1],
      [-1, 1],
      [-1, -1],
    ];
    let yaw = gaze.yaw_deg;
    const points = Array.from({ length: 4 * STEPS_PER_SIDE + 1 }, (_, step) => {
      const side = Math.min(Math.floor(step / STEPS_PER_SIDE), 3);
      const share = step / STEPS_PER_SIDE - side;
      const [x, y] = corners[side].map(
        (from, i) => (from + share * (corners[side + 1][i] - from)) / 2,
      );
      const { yaw_deg, pitch_deg } = anglesOf(directionAt(gaze, x, y * aspect));
      yaw += wrapDegrees(yaw_deg - yaw); // unbroken across the seam
      return [yaw, -pitch_deg];
    });
    // An outline that goes round a pole ends a whole turn from its start, and closes along the edge.
    const pole = -90 * Math.sign(gaze.pitch_deg);
    if (Math.abs(yaw - points[0][0]) > 180) points.push([yaw, pole], [points[0][0], pole]);
    const copies = [-360, 0, 360].map(
      (shift) =>
        `M${points.map(([x, y]) => `${(x + shift).toFixed(1)} ${y.toFixed(1)}`).join("L")}z`,
    );
    this.#outline.setAttribute("d", copies.join(""));
  }

  showOthers(pointers: Pointer[]): void {
    this.#pointers = pointers;
    if (this.#frame) return;
    this.#frame = requestAnimationFrame(() => {
      this.#frame = 0;
      fill(this.#others, ...this.#pointers.map((pointer) => this.#mark(pointer)));
    });
  }

  #mark({ name, color, place }: Pointer): SVGElement | undefined {
    try {
      const [yaw, pitch] = readPlace(place);
      const named = this.#pointers.length <= MOST_NAMED;
      const anchor = { x: yaw > 0 ? -12 : 12, y: 6, "text-anchor": yaw > 0 ? "end" : "start" };
      return svg(
        "g",
        { fill: color, transform: `translate(${yaw} ${-pitch})` },
        svg("circle", { r: named ? 7 : 3 }),
        svg(named ? "text" : "title", anchor, new Text(name)),
      );
    } catch {
      return undefined; // they have not said yet
    }
  }
}
