// What a worker does. One worker decodes exact slices; each local copy of a volume has another.
import { VoxwireError } from "../error.ts";
import { cross, dot, subtract, unit, type Vec3 } from "../geometry/vector.ts";
import type { Raster } from "../raster.ts";
import { makeModel, reslice, type Lattice, type Model, type Slab } from "../reslice.ts";
import type { Axis, Description, Slice, StoredArray } from "../types.ts";
import { BRICK, Decoder } from "./decoder.ts";
import { Voxels, type Wanted } from "./voxels.ts";

export class Jobs {
  readonly #decoder: Decoder;
  #voxels?: Voxels;
  #model?: Model;

  constructor(module: WebAssembly.Module) {
    this.#decoder = new Decoder(module);
  }

  /** Decodes a slice reply's payload: a whole stream, whose first `height` rows are the slice. */
  decodeSlice(stream: Uint8Array, width: number, height: number): StoredArray {
    this.#decoder.reset();
    this.#decoder.append(stream);
    const voxels = this.#decoder.ready ? new Voxels(this.#decoder) : undefined;
    const [columns, rows, layers] = voxels?.shape.dims ?? [0, 0, 0];
    if (columns !== width || rows * layers < height || !voxels?.refresh(0, () => true))
      throw new VoxwireError("damaged", "a slice arrived incomplete");
    return voxels.gather(0, { start: 0, column: 1, row: width, width, height }, true);
  }

  /** Takes the next bytes of the planes. Returns whether slices can be cut yet. */
  append(bytes: Uint8Array): boolean {
    this.#decoder.append(bytes);
    if (this.#decoder.ready) this.#voxels ??= new Voxels(this.#decoder);
    return this.#voxels !== undefined;
  }

  /** Decodes one finished slab ahead of need. Short, so that slices wait little behind it. */
  settle(): { more: boolean; complete: boolean } {
    return { more: this.#voxels?.settle() ?? false, complete: this.#voxels?.complete ?? false };
  }

  slice(axis: Axis, index: number, time: number): Slice | undefined {
    const slice = this.#voxels?.slice(axis, index, time);
    return this.#voxels?.shape.labels && !slice?.exact ? undefined : slice;
  }

  /** Needs the description only the first time. */
  reslice(
    lattice: Lattice,
    time: number,
    slab?: Slab,
    description?: Description,
  ): Raster | undefined {
    const voxels = this.#voxels;
    if (!voxels) return undefined;
    const { shape } = voxels;
    const model = (this.#model ??= makeModel(shape, description!));
    const exact = voxels.refresh(time, nearPlane(model, lattice, slab?.thickness_mm ?? 0));
    if (shape.labels && !exact) return undefined;
    const channels = Array.from({ length: shape.channels }, (_, i) => voxels.channel(time, i));
    const values = reslice(model, { channels, size: shape.dims, time }, lattice, slab);
    return { ...lattice, values, exact };
  }
}

/** The bricks that come within a voxel of a slab. */
function nearPlane({ geometry }: Model, lattice: Lattice, thickness: number): Wanted {
  const normal = unit(cross(lattice.column, lattice.row));
  const heightOf = (voxel: Vec3): number =>
    dot(subtract(geometry.toPatient(voxel), lattice.origin), normal);
  const [alongX, alongY] = [0, 1].map((axis) => dot(geometry.steps[axis], normal) * BRICK[axis]);
  const reach = (Math.abs(alongX) + Math.abs(alongY)) * 0.55 + thickness / 2;
  const slabs = Array.from({ length: Math.ceil(geometry.dims[2] / BRICK[2]) }, (_, z) => {
    const heights = Array.from({ length: BRICK[2] + 2 }, (_, k) =>
      heightOf([(BRICK[0] - 1) / 2, (BRICK[1] - 1) / 2, z * BRICK[2] + k - 1]),
    );
    return [Math.min(...heights) - reach, Math.max(...heights) + reach];
  });
  return (x, y, z) => {
    const shift = x * alongX + y * alongY;
    return slabs[z][0] + shift <= 0 && slabs[z][1] + shift >= 0;
  };
}
