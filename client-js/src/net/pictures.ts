// The pictures channel: streams of rendered views, in each of which the newest view wins.
import { VoxwireError } from "../error.ts";
import { Listeners } from "../events.ts";
import type { PictureAbout, View } from "../types.ts";
import { errorOf, type Connection, type Message } from "./connection.ts";

const PANES = 8;

export interface Picture extends PictureAbout {
  image: Blob;
  /** Lossless and full-sized. A smaller picture covers the same field. */
  final: boolean;
}

export interface StreamedPicture<Asked = View> extends Picture {
  /** The very object that was given to `show`. */
  asked: Asked;
}

interface Part {
  id: number;
  pane: number;
  final: boolean;
  offset: number;
  size: number;
  about: PictureAbout;
}

export class PictureStream<Asked = View> {
  readonly onPicture = new Listeners<StreamedPicture<Asked>>();
  readonly onError = new Listeners<VoxwireError>();
  /** Each view gets pictures until the next one, as a video's does. */
  standing = false;
  readonly #connection: Connection;
  readonly #pane: number;
  readonly #cleanUps: (() => void)[];
  /** Views whose final picture may still come, oldest first. */
  readonly #views = new Map<number, Asked>();
  #parts: Uint8Array<ArrayBuffer>[] = [];
  static #nextId = 1;

  /** `taken` holds the socket's pane numbers that are in use. */
  constructor(connection: Connection, taken: Set<number>) {
    let pane = 0;
    while (taken.has(pane)) pane++;
    if (pane >= PANES)
      throw new VoxwireError("limit", `a volume has at most ${PANES} picture streams`);
    taken.add(pane);
    this.#connection = connection;
    this.#pane = pane;
    this.#cleanUps = [
      () => taken.delete(pane),
      connection.on("hello", () => {
        const unanswered = [...this.#views.values()].at(-1);
        if (unanswered) this.show(unanswered);
      }),
      connection.on<Part>("picture", (part) => this.#receive(part)),
      connection.on("error", (error) => {
        if (error.request === "view" && this.#views.delete(error.id!))
          this.onError.emit(errorOf(error));
      }),
    ];
  }

  /** While `moving`, size and quality adapt to the link; the final picture follows at rest. */
  show(view: Asked, moving = false): void {
    const id = PictureStream.#nextId++;
    if (this.#connection.status !== "open") this.#views.clear();
    this.#views.set(id, view);
    this.#connection.send({ type: "view", id, pane: this.#pane, view, moving });
  }

  /** Cancels whatever has not arrived. */
  stop(): void {
    if (this.#views.size > 0) this.#connection.send({ type: "view", pane: this.#pane, view: null });
    this.#views.clear();
    this.#parts = [];
  }

  close(): void {
    this.stop();
    for (const cleanUp of this.#cleanUps.splice(0)) cleanUp();
  }

  #receive({ id, final, offset, size, about, payload }: Message & Part): void {
    const asked = this.#views.get(id);
    if (!asked) return;
    if (offset === 0) this.#parts = [];
    this.#parts.push(payload);
    if (offset + payload.length < size) return;
    for (const earlier of this.#views.keys())
      if (earlier < id || (earlier === id && final && !this.standing)) this.#views.delete(earlier);
    const image = new Blob(this.#parts.splice(0), { type: `image/${about.format}` });
    this.onPicture.emit({ ...about, image, final, asked });
  }
}
