// An open panorama: its pictures, and for a video or a live input, its clock and sound.
import type { Client } from "../client.ts";
import type { VoxwireError } from "../error.ts";
import { Listeners } from "../events.ts";
import { errorOf, type Connection, type Status } from "../net/connection.ts";
import { PictureStream, type Picture } from "../net/pictures.ts";
import type { OtherEntry } from "../types.ts";
import type { Gaze } from "./sphere.ts";

export interface PanoramaEntry extends OtherEntry {
  still: boolean;
  sound: boolean;
  live?: boolean;
  width?: number;
  duration_s?: number;
}

export interface PanoramaView extends Gaze {
  size: [number, number];
  filter?: "bilinear" | "bicubic";
  quality?: number;
}

export interface PanoramaPicture extends Picture {
  asked: PanoramaView;
  /** In the video. */
  time_s: number;
  /** The same, but it goes on counting when the video starts over. Sound has such times. */
  clock_s: number;
}

export interface Clock {
  playing: boolean;
  time_s?: number;
  /** How often it has been set. */
  edition: number;
  /** Why there are no pictures. The server keeps trying. */
  problem?: string;
}

/** 20 ms of Opus, in stereo at 48 kHz. */
export interface SoundPacket {
  clock_s: number;
  bytes: Uint8Array;
}

export class Panorama {
  readonly entry: PanoramaEntry;
  /** Whether `setClock` is allowed. */
  readonly hosts: boolean;
  clock?: Clock;
  readonly onPicture = new Listeners<PanoramaPicture>();
  readonly onClock = new Listeners<Clock>();
  readonly onSound = new Listeners<SoundPacket>();
  /** With the code "limit", the server is full. */
  readonly onError = new Listeners<VoxwireError>();
  readonly onStatus: Listeners<Status>;
  readonly #connection: Connection;
  readonly #pictures: PictureStream;
  #listening = false;
  #shownTime_s = 0;

  /** In a room it goes by that room's clock. `Client.join` makes one a member too. */
  static async open(
    client: Client,
    id: string,
    room?: string,
    signal?: AbortSignal,
  ): Promise<Panorama> {
    const connection = client.attach(id, room, { member: false });
    const { volume } = await connection.opened<{ volume: PanoramaEntry }>(signal);
    const { role, host } = client.session;
    return new Panorama(connection, volume, !room || role !== "guest" || host === true);
  }

  private constructor(connection: Connection, entry: PanoramaEntry, hosts: boolean) {
    this.entry = entry;
    this.hosts = hosts && entry.duration_s !== undefined;
    this.onStatus = connection.onStatus;
    this.#connection = connection;
    this.#pictures = new PictureStream(connection, new Set());
    this.#pictures.standing = !entry.still;
    this.#pictures.onError.add((error) => this.onError.emit(error));
    this.#pictures.onPicture.add((streamed) => {
      const picture = streamed as unknown as PanoramaPicture;
      this.#shownTime_s = picture.time_s;
      this.onPicture.emit(picture);
    });
    let rejoined = false;
    connection.on("hello", () => {
      if (connection.opens === 1) return;
      rejoined = true;
      if (this.#listening) this.listen(true);
    });
    connection.on<Clock>("clock", (clock) => {
      // The server forgets a clock with its last viewer, so a host who comes back sets it again.
      const forgotten = rejoined && this.hosts && clock.edition === 0 && (clock.time_s ?? 0) < 1;
      if (forgotten && this.clock)
        this.setClock({ playing: this.clock.playing, time_s: this.#shownTime_s });
      rejoined = false;
      this.onClock.emit((this.clock = clock));
    });
    connection.on("sound", ({ payload }) => this.#unpackSound(payload));
    connection.on(
      "error",
      (error) => error.request !== "view" && this.onError.emit(errorOf(error)),
    );
  }

  get status(): Status {
    return this.#connection.status;
  }

  get failure(): VoxwireError | undefined {
    return this.#connection.failure;
  }

  /** The time of the last picture. */
  get time_s(): number {
    return this.#shownTime_s;
  }

  /** A video's view stands: it gets a picture of every frame until `stop`. */
  show(view: PanoramaView, moving = false): void {
    this.#pictures.show(view, moving);
  }

  stop(): void {
    this.#pictures.stop();
  }

  setClock(change: { playing?: boolean; time_s?: number }): void {
    this.#connection.send({ type: "clock", ...change });
  }

  listen(sound: boolean): void {
    this.#listening = sound;
    this.#connection.send({ type: "listen", sound });
  }

  close(): void {
    this.#connection.close();
  }

  #unpackSound(payload: Uint8Array): void {
    const fields = new DataView(payload.buffer, payload.byteOffset, payload.length);
    for (let at = 0; at < payload.length;) {
      const end = at + 10 + fields.getUint16(at + 8, true);
      this.onSound.emit({
        clock_s: fields.getFloat64(at, true),
        bytes: payload.subarray(at + 10, end),
      });
      at = end;
    }
  }
}
