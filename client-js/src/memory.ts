// One client's memory budget: an eighth caches exact slices, an eighth is left for images and
// messages in flight, and the rest may hold local copies of volumes.
import type { Slice } from "./types.ts";

/** WebAssembly addresses 4 GB, and browsers grant less. */
const MAX_COPY_BYTES = 2 ** 31;

export class Memory {
  readonly budget: number;
  readonly #slices = new Map<string, Slice>();
  #sliceBytes = 0;
  #copyBytes = 0;

  constructor(budget: number) {
    this.budget = budget;
  }

  get used(): number {
    return this.#sliceBytes + this.#copyBytes;
  }

  fits(bytes: number): boolean {
    return bytes < MAX_COPY_BYTES && this.#copyBytes + bytes <= this.budget * 0.75;
  }

  /** Counts a local copy; negative when it goes. */
  hold(bytes: number): void {
    this.#copyBytes += bytes;
  }

  recall(key: string): Slice | undefined {
    const slice = this.#slices.get(key);
    if (slice && this.#slices.delete(key)) this.#slices.set(key, slice);
    return slice;
  }

  remember(key: string, slice: Slice): void {
    this.#drop(key);
    this.#slices.set(key, slice);
    this.#sliceBytes += slice.stored.byteLength;
    for (const oldest of this.#slices.keys()) {
      if (this.#sliceBytes <= this.budget / 8) break;
      this.#drop(oldest);
    }
  }

  forget(prefix: string): void {
    for (const key of this.#slices.keys()) if (key.startsWith(prefix)) this.#drop(key);
  }

  #drop(key: string): void {
    this.#sliceBytes -= this.#slices.get(key)?.stored.byteLength ?? 0;
    this.#slices.delete(key);
  }
}
