// Exact slices from the server: cached, and fetched once however many callers want them.
import type { Thread } from "./decode/thread.ts";
import { cancelled } from "./error.ts";
import type { Memory } from "./memory.ts";
import type { Replies } from "./net/replies.ts";
import type { Axis, Slice } from "./types.ts";

interface Fetch {
  slice: Promise<Slice>;
  callers: number;
  abort: AbortController;
}

export class ExactSlices {
  static #instances = 0;
  readonly #prefix = `${ExactSlices.#instances++}/`;
  readonly #fetches = new Map<string, Fetch>();
  readonly #replies: Replies;
  readonly #memory: Memory;
  readonly #thread: () => Thread;

  constructor(replies: Replies, memory: Memory, thread: () => Thread) {
    this.#replies = replies;
    this.#memory = memory;
    this.#thread = thread;
  }

  cached(axis: Axis, index: number, time: number): Slice | undefined {
    return this.#memory.recall(this.#key(axis, index, time));
  }

  /** The request itself is cancelled when its last caller is. */
  fetch(axis: Axis, index: number, time: number, signal?: AbortSignal): Promise<Slice> {
    const key = this.#key(axis, index, time);
    let fetch = this.#fetches.get(key);
    if (!fetch || fetch.abort.signal.aborted) {
      const abort = new AbortController();
      const slice = this.#download(axis, index, time, abort.signal).finally(() => {
        if (this.#fetches.get(key)?.abort === abort) this.#fetches.delete(key);
      });
      this.#fetches.set(key, (fetch = { slice, callers: 0, abort }));
    }
    return join(fetch, signal);
  }

  clear(): void {
    this.#memory.forget(this.#prefix);
  }

  #key(axis: Axis, index: number, time: number): string {
    return `${this.#prefix}${axis}/${index}/${time}`;
  }

  async #download(axis: Axis, index: number, time: number, signal: AbortSignal): Promise<Slice> {
    type Size = { width: number; height: number };
    const { about, payload } = await this.#replies.ask<Size>(
      "slice",
      { axis, index, time },
      signal,
    );
    const { width, height } = about;
    const stored = await this.#thread().call("decodeSlice", payload, width, height);
    const slice = { axis, index, time, width, height, stored, exact: true };
    this.#memory.remember(this.#key(axis, index, time), slice);
    return slice;
  }
}

function join(fetch: Fetch, signal?: AbortSignal): Promise<Slice> {
  fetch.callers++;
  return new Promise((resolve, reject) => {
    const leave = (): void => {
      if (--fetch.callers === 0) fetch.abort.abort();
      reject(cancelled());
    };
    signal?.addEventListener("abort", leave);
    void fetch.slice.then(resolve, reject).then(() => signal?.removeEventListener("abort", leave));
  });
}
