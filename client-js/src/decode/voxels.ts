// A stream's decoded voxels. A brick is decoded when it is wanted, and again once it has more data.
import { otherAxes } from "../geometry/geometry.ts";
import type { Vec3 } from "../geometry/vector.ts";
import type { Axis, Shape, Slice, StoredArray } from "../types.ts";
import { arrayType, BRICK, brickType, decodedBytes, layersPerChannel } from "./decoder.ts";
import type { Decoder } from "./decoder.ts";

/** Says whether the brick at these brick coordinates is wanted. */
export type Wanted = (x: number, y: number, z: number) => boolean;

export class Voxels {
  readonly shape: Shape;
  readonly #decoder: Decoder;
  readonly #pointer: number;
  readonly #bricks: Vec3;
  readonly #layersPerTime: number;
  /** Each brick's progress when it was last decoded. */
  readonly #decodedAt: Float64Array;
  /** Slabs before this one are exact and decoded. */
  #settled = 0;

  /** The decoder must be ready. */
  constructor(decoder: Decoder) {
    const shape = (this.shape = decoder.shape);
    this.#decoder = decoder;
    this.#pointer = decoder.reserve(decodedBytes(shape));
    this.#bricks = shape.dims.map((size, axis) => Math.ceil(size / BRICK[axis])) as Vec3;
    this.#layersPerTime = shape.channels * layersPerChannel(shape.type);
    const [x, y, z] = this.#bricks;
    this.#decodedAt = new Float64Array(x * y * z * this.#layersPerTime * shape.times).fill(-1);
  }

  get complete(): boolean {
    return this.#settled === this.#bricks[2] * this.#layersPerTime * this.shape.times;
  }

  /** Decodes the next slab if all of it has arrived. Returns whether there was one. */
  settle(): boolean {
    const count = this.#bricks[0] * this.#bricks[1];
    if (this.complete || !this.#decoder.exact(this.#settled * count, count)) return false;
    this.#refreshSlab(this.#settled, () => true);
    this.#settled++;
    return true;
  }

  /** Brings bricks up to date. Returns whether they are exact; labels are left alone until then. */
  refresh(time: number, wanted: Wanted): boolean {
    const slabs = this.#bricks[2] * this.#layersPerTime;
    let exact = true;
    for (let slab = Math.max(time * slabs, this.#settled); slab < (time + 1) * slabs; slab++)
      exact = this.#refreshSlab(slab, wanted) && exact;
    return exact;
  }

  /** The whole of one channel, as its bricks hold it: doubles are rounded to floats. */
  channel(time: number, channel: number, part = 0): StoredArray {
    const { dims, type } = this.shape;
    const layer = time * this.#layersPerTime + channel * layersPerChannel(type) + part;
    return this.#decoder.view(
      brickType(type),
      this.#address(layer, 0),
      dims[0] * dims[1] * dims[2],
    );
  }

  slice(axis: Axis, index: number, time: number): Slice {
    const { dims } = this.shape;
    const at = Math.floor(index / BRICK[axis]);
    const exact = this.refresh(time, (...brick) => brick[axis] === at);
    const strides = [1, dims[0], dims[0] * dims[1]];
    const [u, v] = otherAxes(axis);
    const [width, height] = [dims[u], dims[v]];
    const walk = {
      start: index * strides[axis],
      column: strides[u],
      row: strides[v],
      width,
      height,
    };
    return { axis, index, time, width, height, stored: this.gather(time, walk, exact), exact };
  }

  /** Copies an image out of every channel, in the volume's own type. */
  gather(time: number, walk: Walk, exact: boolean): StoredArray {
    const { channels, type } = this.shape;
    const area = walk.width * walk.height;
    const out = new (arrayType(type))(area * channels);
    for (let channel = 0; channel < channels; channel++) {
      const image = out.subarray(channel * area, (channel + 1) * area);
      copyImage(this.channel(time, channel), walk, image);
      if (image instanceof Float64Array && exact)
        restoreDoubles(image, walk, this.channel(time, channel, 1), this.channel(time, channel, 2));
    }
    return out;
  }

  #address(layer: number, z: number): number {
    const { dims, type } = this.shape;
    const bytes = arrayType(brickType(type)).BYTES_PER_ELEMENT;
    return this.#pointer + (layer * dims[2] + z) * dims[0] * dims[1] * bytes;
  }

  #refreshSlab(slab: number, wanted: Wanted): boolean {
    const [across, down, deep] = this.#bricks;
    const z = slab % deep;
    const address = this.#address(Math.floor(slab / deep), z * BRICK[2]);
    let allExact = true;
    for (let i = 0; i < across * down; i++) {
      if (!wanted(i % across, Math.floor(i / across), z)) continue;
      const brick = slab * across * down + i;
      const exact = this.#decoder.exact(brick, 1);
      const progress = this.#decoder.progress(brick, 1);
      allExact &&= exact;
      if (progress === this.#decodedAt[brick] || (this.shape.labels && !exact)) continue;
      this.#decoder.decode(brick, 1, address);
      this.#decodedAt[brick] = progress;
    }
    return allExact;
  }
}

/** The places of an image's pixels in a channel. */
export interface Walk {
  start: number;
  column: number;
  row: number;
  width: number;
  height: number;
}

function copyImage(
  from: StoredArray,
  { start, column, row, width, height }: Walk,
  to: StoredArray,
): void {
  for (let y = 0; y < height; y++) {
    const first = start + y * row;
    if (column === 1) to.set(from.subarray(first, first + width), y * width);
    else for (let x = 0; x < width; x++) to[y * width + x] = from[first + x * column];
  }
}

/** A double's bits are its nearest float's, widened (0 for NaN), plus a biased 64-bit difference. */
function restoreDoubles(image: Float64Array, walk: Walk, ...halves: StoredArray[]): void {
  const [high, low] = halves.map((layer) => {
    const words = new Uint32Array(image.length);
    copyImage(new Uint32Array(layer.buffer, layer.byteOffset, layer.length), walk, words);
    return words;
  });
  const words = new Uint32Array(image.buffer, image.byteOffset, 2 * image.length);
  for (let i = 0; i < image.length; i++) {
    if (Number.isNaN(image[i])) image[i] = 0;
    const sum = words[2 * i] + low[i] - 2 ** 31;
    words[2 * i] = sum;
    words[2 * i + 1] += high[i] + Math.floor(sum / 2 ** 32);
  }
}
