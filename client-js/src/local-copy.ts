// The planes channel: a whole volume, filling in inside a worker. Any slice of it can be cut at
// any time, without the server.
import { decodedBytes } from "./decode/decoder.ts";
import type { Thread } from "./decode/thread.ts";
import { asVoxwireError, VoxwireError } from "./error.ts";
import { Listeners } from "./events.ts";
import { errorOf, type Connection } from "./net/connection.ts";
import type { Raster } from "./raster.ts";
import type { Lattice, Slab } from "./reslice.ts";
import type { Axis, Details, Slice } from "./types.ts";

export function copyBytes(details: Details): number {
  // The decoder's index of the stream takes a few per cent more.
  return Math.ceil(details.stream_bytes * 1.05) + decodedBytes(details);
}

export class LocalCopy {
  /** Bytes of the stream that the decoder holds. */
  received = 0;
  readonly total: number;
  /** Slices can be cut, though perhaps coarse ones. */
  ready = false;
  /** Every voxel is exact and decoded. */
  exact = false;
  failure?: VoxwireError;
  readonly onProgress = new Listeners();
  /** Settles when the copy is exact, or has failed. */
  readonly done: Promise<void>;

  readonly #connection: Connection;
  readonly #details: Details;
  readonly #thread: Thread;
  readonly #cleanUps: (() => void)[];
  #offset = 0;
  #end = 0;
  /** The socket, counted by its hello, on which planes were last asked for. */
  #askedOn = -1;
  #settling = false;
  #described = false;

  /** Starts paused, and owns the thread. `release` is called once, when its memory has been let go. */
  constructor(connection: Connection, details: Details, thread: Thread, release: () => void) {
    this.#thread = thread;
    this.#connection = connection;
    this.#details = details;
    this.total = details.stream_bytes;
    this.done = new Promise((resolve, reject) =>
      this.onProgress.add(() => (this.failure ? reject(this.failure) : this.exact && resolve())),
    );
    this.done.catch(() => undefined);
    connection.waiting.push(() => this.#offset < this.#end);
    this.#cleanUps = [
      release,
      connection.on("hello", () => this.resume(this.#end)),
      connection.on<{ offset: number }>("planes", ({ offset, payload }) =>
        this.#receive(offset, payload),
      ),
      connection.on("error", (error) => error.request === "planes" && this.close(errorOf(error))),
      connection.onStatus.add(() => connection.failure && this.close(connection.failure)),
    ];
  }

  /** Asks for the planes up to byte `end`, from where they stopped. */
  resume(end = this.total): void {
    this.#end = Math.min(end, this.total);
    if (this.#offset >= this.#end) return;
    const fresh = this.#askedOn !== this.#connection.opens;
    this.#askedOn = this.#connection.opens;
    // On the same socket the server knows what it has sent, including what is still on its way.
    this.#connection.send({
      type: "planes",
      offset: fresh ? this.#offset : undefined,
      end: this.#end,
    });
  }

  pause(): void {
    this.#end = 0;
    this.#connection.send({ type: "pause" });
  }

  /** As good as the planes so far allow. Undefined before `ready`, and for labels until exact. */
  slice(axis: Axis, index: number, time = 0): Promise<Slice | undefined> {
    return this.#thread.call("slice", axis, index, time);
  }

  /** The same for any plane, or a slab around it. */
  async reslice(lattice: Lattice, time = 0, slab?: Slab): Promise<Raster | undefined> {
    if (!this.ready) return undefined;
    const description = this.#described ? undefined : this.#details.description;
    this.#described = true;
    const { origin, column, row, width, height } = lattice;
    return this.#thread.call(
      "reslice",
      { origin, column, row, width, height },
      time,
      slab,
      description,
    );
  }

  /** Stops the planes and frees the memory. */
  close(reason = new VoxwireError("cancelled", "the local copy was closed")): void {
    if (this.failure) return;
    this.failure = reason;
    this.ready = this.exact = false;
    this.pause();
    this.#thread.close(reason);
    for (const cleanUp of this.#cleanUps) cleanUp();
    this.onProgress.emit();
  }

  #receive(offset: number, message: Uint8Array): void {
    // What an earlier copy asked for may still be arriving.
    if (offset > this.#offset || offset + message.length <= this.#offset) return;
    const bytes = message.subarray(this.#offset - offset);
    const reached = (this.#offset += bytes.length);
    this.#thread
      .call("append", bytes)
      .then((ready) => {
        [this.ready, this.received] = [ready, reached];
        this.onProgress.emit();
        return this.#settle();
      })
      .catch((error) => this.close(asVoxwireError(error, "damaged")));
  }

  async #settle(): Promise<void> {
    if (this.#settling) return;
    this.#settling = true;
    let whole: boolean;
    let step: { more: boolean; complete: boolean };
    do {
      whole = this.received === this.total;
      step = await this.#thread.call("settle");
    } while (step.more || (!whole && this.received === this.total));
    this.#settling = false;
    if (!whole) return;
    if (!step.complete) throw new VoxwireError("damaged", "the volume's stream ends early");
    this.exact = true;
    this.onProgress.emit();
  }
}
