// Between a pane's CSS pixels and the patient.
import {
  forward,
  vector,
  type Basis,
  type Camera,
  type Lattice,
  type Vec3,
} from "../../../src/index.ts";
import type { Point } from "../state.ts";

const { along, dot, scale, subtract } = vector;

export const apart = (a: Point, b: Point): number => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** The lowest and highest reach of the points along a direction. */
export function extent(points: Vec3[], direction: Vec3): [number, number] {
  const reaches = points.map((point) => dot(point, direction));
  return [Math.min(...reaches), Math.max(...reaches)];
}

export class Viewport {
  readonly basis: Basis;
  /** In the plane that is shown. */
  readonly center: Vec3;
  readonly mmPerPixel: number;
  readonly size: Point;

  constructor(basis: Basis, center: Vec3, mmPerPixel: number, size: Point) {
    this.basis = basis;
    this.center = center;
    this.mmPerPixel = mmPerPixel;
    this.size = size;
  }

  get camera(): Camera {
    const { basis, center, mmPerPixel, size } = this;
    return {
      forward: forward(basis),
      up: scale(basis.down, -1),
      center_mm: center,
      height_mm: size[1] * mmPerPixel,
    };
  }

  /** How far a step in the patient goes on the screen. */
  step(way: Vec3): Point {
    return [
      dot(way, this.basis.right) / this.mmPerPixel,
      dot(way, this.basis.down) / this.mmPerPixel,
    ];
  }

  toScreen(point: Vec3): Point {
    const [x, y] = this.step(subtract(point, this.center));
    return [x + this.size[0] / 2, y + this.size[1] / 2];
  }

  toPatient(point: Point): Vec3 {
    const [x, y] = point.map((value, i) => (value - this.size[i] / 2) * this.mmPerPixel);
    return along(along(this.center, this.basis.right, x), this.basis.down, y);
  }

  /** How far a point lies behind the plane. */
  depth(point: Vec3): number {
    return dot(subtract(point, this.center), forward(this.basis));
  }

  /** The pixels of a picture of this camera. */
  pictureLattice([width, height]: Point): Lattice {
    const pitch = this.size[1] / height;
    return this.#lattice([(this.size[0] - width * pitch) / 2, 0], pitch, [width, height]);
  }

  /** Covers as much of a box as the pane shows, at about `spacing` millimetres. */
  latticeOver(corners: Vec3[], spacing: number): Lattice {
    const pitch = Math.max(spacing / this.mmPerPixel, 1);
    const points = corners.map((corner) => this.toScreen(corner));
    const from = [0, 1].map((i) =>
      Math.max(-pitch, Math.min(...points.map((point) => point[i]))),
    ) as Point;
    const to = [0, 1].map((i) =>
      Math.min(this.size[i] + pitch, Math.max(...points.map((point) => point[i]))),
    );
    return this.#lattice(
      from,
      pitch,
      to.map((end, i) => Math.max(1, Math.ceil((end - from[i]) / pitch))) as Point,
    );
  }

  #lattice([left, top]: Point, pitch: number, [width, height]: Point): Lattice {
    const [column, row] = [this.basis.right, this.basis.down].map((way) =>
      scale(way, pitch * this.mmPerPixel),
    );
    return {
      origin: this.toPatient([left + pitch / 2, top + pitch / 2]),
      column,
      row,
      width,
      height,
    };
  }
}
