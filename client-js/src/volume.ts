// An open volume: exact slices and values, rendered pictures, and a local copy if it fits.
import type { Thread } from "./decode/thread.ts";
import { cancelled, VoxwireError } from "./error.ts";
import type { Listeners } from "./events.ts";
import { ExactSlices } from "./exact-slices.ts";
import { AXES, otherAxes, type Geometry } from "./geometry/geometry.ts";
import { forward } from "./geometry/orientation.ts";
import { dot, type Vec3 } from "./geometry/vector.ts";
import { copyBytes, LocalCopy } from "./local-copy.ts";
import { regionVoxels, Tally, type Region, type Statistics } from "./measure.ts";
import type { Memory } from "./memory.ts";
import type { Connection, Status } from "./net/connection.ts";
import type { Http } from "./net/http.ts";
import { PictureStream, type Picture } from "./net/pictures.ts";
import { Replies } from "./net/replies.ts";
import { makeModel, type Model } from "./reslice.ts";
import type {
  Axis,
  Description,
  Details,
  Picked,
  PictureAbout,
  Shape,
  Slice,
  View,
} from "./types.ts";
import type { RealValues } from "./values.ts";

export interface At {
  time?: number;
  signal?: AbortSignal;
}

/** What a volume borrows from its client. */
export interface Services {
  http: Http;
  memory: Memory;
  sliceThread: () => Thread;
  newThread: () => Thread;
}

export const volumePath = (id: string): string => `api/volumes/${encodeURIComponent(id)}`;

export class Volume implements Model {
  readonly details: Details;
  readonly shape: Shape;
  readonly description: Description;
  readonly geometry: Geometry;
  readonly values: RealValues;
  readonly onStatus: Listeners<Status>;
  /** Present from `load` until it is closed or fails. */
  copy?: LocalCopy;

  readonly #services: Services;
  readonly #connection: Connection;
  readonly #replies: Replies;
  readonly #slices: ExactSlices;
  readonly #panes = new Set<number>();

  /** Use `Client.open`. */
  constructor(services: Services, connection: Connection, details: Details) {
    this.details = this.shape = details;
    this.description = details.description;
    ({ geometry: this.geometry, values: this.values } = makeModel(details, details.description));
    this.#services = services;
    this.#connection = connection;
    this.#replies = new Replies(connection);
    this.#slices = new ExactSlices(this.#replies, services.memory, services.sliceThread);
    this.onStatus = connection.onStatus;
    this.onStatus.add((status) => status === "closed" && this.#slices.clear());
    connection.version = details.version;
  }

  get status(): Status {
    return this.#connection.status;
  }

  /** Why the status is "closed". */
  get failure(): VoxwireError | undefined {
    return this.#connection.failure;
  }

  /** Whether `load` has room in the client's memory budget. */
  get fits(): boolean {
    return this.copy !== undefined || this.#services.memory.fits(copyBytes(this.details));
  }

  /** Streams the planes into a local copy, up to byte `end`. Throws unless the volume `fits`. */
  load(end?: number): LocalCopy {
    if (this.failure) throw this.failure;
    if (!this.fits) throw new VoxwireError("limit", "the volume is larger than the memory budget");
    if (!this.copy) {
      const { memory } = this.#services;
      memory.hold(copyBytes(this.details));
      this.copy = new LocalCopy(this.#connection, this.details, this.#services.newThread(), () => {
        memory.hold(-copyBytes(this.details));
        this.copy = undefined;
      });
    }
    this.copy.resume(end);
    return this.copy;
  }

  /** Always exact. Callers share its array, so copy that before changing it. */
  async slice(axis: Axis, index: number, { time = 0, signal }: At = {}): Promise<Slice> {
    this.#checkPlace(axis, index, time);
    if (signal?.aborted) throw cancelled();
    const held =
      this.cachedSlice(axis, index, time) ??
      (this.copy?.exact && (await this.copy.slice(axis, index, time)));
    return held || this.#slices.fetch(axis, index, time, signal);
  }

  /** An exact slice that the server has sent already. */
  cachedSlice(axis: Axis, index: number, time = 0): Slice | undefined {
    return this.#slices.cached(axis, index, time);
  }

  /** A voxel's real value in each channel, from a slice that holds it. */
  valueIn({ axis, width, height, time, stored }: Slice, voxel: Vec3): number[] {
    const [u, v] = otherAxes(axis);
    const at = voxel[u] + voxel[v] * width;
    return Array.from({ length: this.shape.channels }, (_, i) =>
      this.values.real(stored[at + i * width * height], voxel[2], time),
    );
  }

  /** A voxel's exact real value in each channel. */
  async valueAt(voxel: Vec3, at: At = {}): Promise<number[]> {
    const time = at.time ?? 0;
    for (const axis of AXES) this.#checkPlace(axis, voxel[axis], time);
    const axis = AXES.find((axis) => this.cachedSlice(axis, voxel[axis], time)) ?? 2;
    return this.valueIn(await this.slice(axis, voxel[axis], at), voxel);
  }

  /** Of a region's exact real values, for each channel. Padding is left out. */
  async statistics(region: Region, at: At = {}): Promise<Statistics[]> {
    const normal = forward(region.basis);
    const facing = AXES.map((axis) => Math.abs(dot(this.geometry.sliceNormal(axis), normal)));
    const axis = facing.indexOf(Math.max(...facing)) as Axis;
    const [u, v] = otherAxes(axis);
    const places = new Map<number, number[]>();
    let visited = 0;
    for (const voxel of regionVoxels(this.geometry, region)) {
      if (!places.has(voxel[axis])) places.set(voxel[axis], []);
      places.get(voxel[axis])!.push(voxel[u] + voxel[v] * this.shape.dims[u]);
      // A region as large as the image must not hold up a page's main thread.
      if (++visited % 4096 === 0) await pause(at.signal);
    }

    const tallies = Array.from({ length: this.shape.channels }, () => new Tally());
    for (const [index, offsets] of places) {
      const { stored, width, height, time } = await this.slice(axis, index, at);
      tallies.forEach((tally, channel) => {
        for (const offset of offsets) {
          const value = stored[offset + channel * width * height];
          const z = axis === 2 ? index : Math.floor(offset / width);
          if (!this.values.isPadding(value)) tally.add(this.values.real(value, z, time));
        }
      });
    }
    return tallies.map((tally) => tally.result);
  }

  /** One picture, with the view's own size, format and quality. */
  async picture(view: View = {}, signal?: AbortSignal): Promise<Picture> {
    const { id, version } = this.details;
    const options = { json: view, query: { version }, signal };
    const { headers, body } = await this.#services.http.request(
      `${volumePath(id)}/picture`,
      options,
    );
    const about = JSON.parse(headers.get("Voxwire-About") ?? "{}") as PictureAbout;
    return { ...about, image: body, final: true };
  }

  /** For a view that keeps changing. */
  pictureStream(): PictureStream {
    return new PictureStream(this.#connection, this.#panes);
  }

  /** The position and value under a pixel of a view. */
  async pick(view: View, pixel: [number, number], signal?: AbortSignal): Promise<Picked> {
    return (await this.#replies.ask<Picked>("pick", { view, pixel }, signal)).about;
  }

  close(): void {
    this.#connection.close();
  }

  #checkPlace(axis: Axis, index: number, time: number): void {
    const within = (value: number, count: number): boolean =>
      Number.isInteger(value) && value >= 0 && value < count;
    if (!within(index, this.shape.dims[axis]))
      throw new VoxwireError("invalid", `the volume has no slice ${index} along axis ${axis}`);
    if (!within(time, this.shape.times))
      throw new VoxwireError("invalid", `the volume has no time point ${time}`);
  }
}

async function pause(signal?: AbortSignal): Promise<void> {
  await new Promise((resolve) => setTimeout(resolve));
  if (signal?.aborted) throw cancelled();
}
