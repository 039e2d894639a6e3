// The WebAssembly decoder: one stream at a time, fed as its bytes arrive.
import { VoxwireError } from "../error.ts";
import type { Vec3 } from "../geometry/vector.ts";
import type { Shape, StoredArray, VoxelType } from "../types.ts";

export const BRICK: Vec3 = [32, 32, 16];

/** In the order of the format's type codes. */
const ARRAYS = {
  uint8: Uint8Array,
  int8: Int8Array,
  uint16: Uint16Array,
  int16: Int16Array,
  uint32: Uint32Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};

interface ArrayType {
  new (length: number): StoredArray;
  new (buffer: ArrayBufferLike, offset: number, length: number): StoredArray;
  BYTES_PER_ELEMENT: number;
}

export const arrayType = (type: VoxelType): ArrayType => ARRAYS[type];
export const brickType = (type: VoxelType): VoxelType => (type === "float64" ? "float32" : type);
export const layersPerChannel = (type: VoxelType): number => (type === "float64" ? 3 : 1);

/** What a volume's decoded bricks take in memory. */
export function decodedBytes({ dims, channels, times, type }: Shape): number {
  const layers = channels * times * layersPerChannel(type);
  return dims[0] * dims[1] * dims[2] * layers * ARRAYS[brickType(type)].BYTES_PER_ELEMENT;
}

interface Exports {
  memory: WebAssembly.Memory;
  header_pointer(): number;
  header_bytes(): number;
  open(): number;
  field(index: number): number;
  stream_pointer(): number;
  advance(bytes: number): number;
  ready(): number;
  progress(first: number, count: number): number;
  exact(first: number, count: number): number;
  reserve(bytes: number): number;
  decode(first: number, count: number, level: number, threshold: number, out: number): number;
}

export class Decoder {
  readonly #wasm: Exports;
  #received = 0;
  #streamBytes = 0;

  constructor(module: WebAssembly.Module) {
    this.#wasm = new WebAssembly.Instance(module).exports as unknown as Exports;
  }

  /** Forgets the stream, and all that was reserved. */
  reset(): void {
    this.#received = this.#streamBytes = 0;
  }

  append(bytes: Uint8Array): void {
    const wasm = this.#wasm;
    const headerBytes = wasm.header_bytes();
    if (this.#received < headerBytes) {
      const part = bytes.subarray(0, headerBytes - this.#received);
      this.#write(wasm.header_pointer(), part);
      if (this.#received < headerBytes) return;
      const header = this.#memory(wasm.header_pointer(), headerBytes).slice();
      this.#check(wasm.open());
      this.#streamBytes = wasm.field(7);
      this.#memory(wasm.stream_pointer(), headerBytes).set(header);
      bytes = bytes.subarray(part.length);
    }
    if (this.#received + bytes.length > this.#streamBytes)
      throw new VoxwireError("damaged", "the stream is longer than its header says");
    this.#write(wasm.stream_pointer(), bytes);
    this.#check(wasm.advance(this.#received));
  }

  /** Whether enough has arrived for the methods below. */
  get ready(): boolean {
    return this.#streamBytes > 0 && this.#wasm.ready() !== 0;
  }

  get shape(): Shape {
    const [x, y, z, channels, times, type, labels] = [0, 1, 2, 3, 4, 5, 6].map((i) =>
      this.#wasm.field(i),
    );
    const name = Object.keys(ARRAYS)[type] as VoxelType;
    return { dims: [x, y, z], channels, times, type: name, labels: labels !== 0 };
  }

  /** Grows whenever any of these bricks gets more data. */
  progress(first: number, count: number): number {
    return this.#wasm.progress(first, count);
  }

  exact(first: number, count: number): boolean {
    return this.#wasm.exact(first, count) !== 0;
  }

  reserve(bytes: number): number {
    const pointer = this.#wasm.reserve(bytes) >>> 0;
    if (!pointer) throw new VoxwireError("no_memory", "there is not enough memory for the volume");
    return pointer;
  }

  /** Decodes consecutive bricks of one slab into their places in it. */
  decode(first: number, count: number, slabPointer: number): void {
    this.#check(this.#wasm.decode(first, count, 0, 0, slabPointer));
  }

  /** Valid until the next `reserve` or `reset`. */
  view(type: VoxelType, pointer: number, length: number): StoredArray {
    return new (arrayType(type))(this.#wasm.memory.buffer, pointer, length);
  }

  #memory(pointer: number, length?: number): Uint8Array {
    return new Uint8Array(this.#wasm.memory.buffer, pointer >>> 0, length);
  }

  #write(base: number, bytes: Uint8Array): void {
    this.#memory(base).set(bytes, this.#received);
    this.#received += bytes.length;
  }

  #check(problem: number): void {
    if (!problem) return;
    const text = this.#memory(problem);
    throw new VoxwireError("damaged", new TextDecoder().decode(text.subarray(0, text.indexOf(0))));
  }
}
