// Gets a pane the best image there is of what it wants: cached, cut from the local copy, or sent by
// the server. It keeps little work under way, so the newest want never waits behind old ones.
import { isCancelled, sliceRaster, vector } from "../../../src/index.ts";
import type {
  Axis,
  Lattice,
  PictureStream,
  Raster,
  Slab,
  Slice,
  StreamedPicture,
  View,
  Volume,
} from "../../../src/index.ts";

/** A plane that takes longer than this to cut is first shown at a lower resolution. */
const SLOW_CUT_MS = 80;
const DRAFT_CUT_MS = 30;
const MOST_SHRINKING = 4;
const REST_MS = 120;
/** Steps in the direction of travel: a few while planes are coming, more where none will. */
const NEIGHBOURS = { withCopy: [1, -1, 2, -2], alone: [1, -1, 2, 3, -2, 4, 5, 6, 7, 8] };

export interface SliceWant {
  kind: "slice";
  axis: Axis;
  index: number;
  time: number;
}

/** Needs an exact local copy. */
interface PlaneWant {
  kind: "plane";
  lattice: Lattice;
  time: number;
  slab?: Slab;
}

interface PictureWant {
  kind: "picture";
  lattice: Lattice;
  view: View;
}

export type Want = SliceWant | PlaneWant | PictureWant;

export interface Image {
  lattice: Lattice;
  exact: boolean;
  raster?: Raster;
  slice?: Slice;
  bitmap?: ImageBitmap;
  explained?: View;
}

export class Feed {
  readonly volume: Volume;
  image?: Image;
  problem?: unknown;
  /** Whether to fetch the slices on either side, once the wanted one is there. */
  prefetches = false;
  /** Since when the image has not been of what is wanted, with no other arriving. */
  waitingSince = 0;

  readonly #changed: () => void;
  readonly #closing = new AbortController();
  #want?: Want;
  #key = "";
  /** Wants are numbered, so that a late image never replaces a newer one. */
  #serial = 1;
  #shownSerial = 0;
  #direction = 1;
  readonly #fetching = new Set<string>();
  readonly #prefetched = new Set<number>();
  #cutting = false;
  /** The want and the state of the copy at the last cut, which it is no use to repeat. */
  #lastCut = "";
  #cutMs = 0;
  #restTimer = 0;
  #stream?: PictureStream;
  readonly #pictureWants = new WeakMap<View, [serial: number, lattice: Lattice]>();

  constructor(volume: Volume, changed: () => void) {
    this.volume = volume;
    this.#changed = changed;
  }

  get current(): boolean {
    return this.#shownSerial === this.#serial;
  }

  /** Cheap to repeat, and worth repeating when the copy has grown. Undefined shows nothing. */
  want(want: Want | undefined): void {
    const key = JSON.stringify(want ?? null);
    if (key !== this.#key) {
      if (want?.kind === "slice" && this.#want?.kind === "slice")
        this.#direction = Math.sign(want.index - this.#want.index) || 1;
      if (this.current) this.waitingSince = performance.now();
      [this.#want, this.#key] = [want, key];
      this.#begin();
    }
    this.#pump();
  }

  retry(): void {
    this.#begin();
    this.#pump();
    this.#changed();
  }

  close(): void {
    this.want(undefined);
    this.#closing.abort();
    this.#stream?.close();
  }

  #begin(): void {
    const want = this.#want;
    this.#serial++;
    this.problem = undefined;
    this.#prefetched.clear();
    clearTimeout(this.#restTimer);
    if (!want) this.#show(this.#serial, undefined);
    if (want?.kind !== "picture") return this.#stream?.stop();
    this.#pictureWants.set(want.view, [this.#serial, want.lattice]);
    (this.#stream ??= this.#openStream()).show(want.view, true);
  }

  #pump(): void {
    const want = this.#want;
    if (this.problem || this.volume.failure) return;
    if (want?.kind === "plane" && !this.current)
      void this.#cutPlane(want, shrinkingFor(this.#cutMs));
    if (want?.kind !== "slice") return;
    const { copy } = this.volume;
    const cached = this.#done
      ? undefined
      : this.volume.cachedSlice(want.axis, want.index, want.time);
    if (cached) this.#showSlice(this.#serial, cached);
    if (this.#done) return this.#prefetch(want);
    if (copy?.ready) void this.#cutSlice(want);
    // Two requests keep the link busy. With previews to scroll through, one leaves room for planes.
    if (!copy?.exact && this.#fetching.size < (copy?.ready ? 1 : 2))
      void this.#fetch(want, this.#serial);
  }

  get #done(): boolean {
    return this.current && this.image?.exact === true;
  }

  #prefetch(want: SliceWant): void {
    const { copy, shape } = this.volume;
    if (!this.prefetches || copy?.exact || this.#fetching.size > 0) return;
    const index = NEIGHBOURS[copy ? "withCopy" : "alone"]
      .map((step) => want.index + step * this.#direction)
      .filter(
        (index) => index >= 0 && index < shape.dims[want.axis] && !this.#prefetched.has(index),
      )
      .find((index) => !this.volume.cachedSlice(want.axis, index, want.time));
    if (index === undefined) return;
    this.#prefetched.add(index);
    void this.#fetch({ ...want, index }, -1);
  }

  async #fetch(want: SliceWant, serial: number): Promise<void> {
    const key = JSON.stringify(want);
    if (this.#fetching.has(key)) return;
    this.#fetching.add(key);
    try {
      const slice = await this.volume.slice(want.axis, want.index, {
        time: want.time,
        signal: this.#closing.signal,
      });
      this.#showSlice(key === this.#key ? this.#serial : serial, slice);
    } catch (error) {
      if (key === this.#key) this.#fail(error);
    }
    this.#fetching.delete(key);
    this.#pump();
  }

  async #cutSlice({ axis, index, time }: SliceWant): Promise<void> {
    const copy = this.volume.copy!;
    const serial = this.#serial;
    const cut = `${serial}/${copy.received}/${copy.exact}`;
    if (this.#cutting || cut === this.#lastCut) return;
    // The exact slice is on its way, so a first or a better preview is seldom worth the work.
    if ((this.current || !this.image) && !copy.exact && this.volume.status === "open") return;
    this.#lastCut = cut;
    await this.#cut(async () => {
      const slice = await copy.slice(axis, index, time);
      if (slice) this.#showSlice(serial, slice);
    });
  }

  async #cutPlane(want: PlaneWant, shrinking: number): Promise<void> {
    const draft = shrinking > 1;
    const { copy } = this.volume;
    const serial = this.#serial;
    if (this.#cutting || !copy) return;
    await this.#cut(async () => {
      const started = performance.now();
      const raster = await copy.reslice(shrunk(want.lattice, shrinking), want.time, want.slab);
      // Only a whole cut tells what the next will take: drafts miss the shortcuts of stored slices.
      if (!draft) this.#cutMs = performance.now() - started;
      this.#show(serial, raster && { lattice: raster, raster, exact: raster.exact && !draft });
      if (draft && this.current)
        this.#restTimer = window.setTimeout(() => void this.#cutPlane(want, 1), REST_MS);
    });
  }

  async #cut(work: () => Promise<void>): Promise<void> {
    const { copy } = this.volume;
    this.#cutting = true;
    // Once the copy has failed, the server takes over.
    await work().catch((error) => copy?.failure ?? this.#fail(error));
    this.#cutting = false;
    this.#pump();
  }

  #openStream(): PictureStream {
    const stream = this.volume.pictureStream();
    stream.onError.add((error) => this.#fail(error));
    stream.onPicture.add(
      (picture) => void this.#showPicture(picture).catch((error) => this.#fail(error)),
    );
    return stream;
  }

  async #showPicture({ asked, image, final, view }: StreamedPicture): Promise<void> {
    const [serial, lattice] = this.#pictureWants.get(asked)!;
    this.#show(serial, {
      lattice,
      bitmap: await createImageBitmap(image),
      exact: final,
      explained: view,
    });
  }

  #isNews(serial: number): boolean {
    return serial > this.#shownSerial || (serial === this.#shownSerial && !this.image?.exact);
  }

  #showSlice(serial: number, slice: Slice): void {
    if (!this.#isNews(serial)) return;
    const raster = sliceRaster(this.volume, slice, this.image?.raster);
    this.#show(serial, { lattice: raster, raster, slice, exact: slice.exact });
  }

  #show(serial: number, image: Image | undefined): void {
    if (!this.#isNews(serial)) return image?.bitmap?.close();
    this.image?.bitmap?.close();
    [this.image, this.#shownSerial, this.waitingSince] = [image, serial, performance.now()];
    this.#changed();
  }

  #fail(error: unknown): void {
    if (isCancelled(error)) return;
    this.problem = error;
    this.#changed();
  }
}

function shrinkingFor(cutMs: number): number {
  return cutMs < SLOW_CUT_MS
    ? 1
    : Math.min(Math.ceil(Math.sqrt(cutMs / DRAFT_CUT_MS)), MOST_SHRINKING);
}

function shrunk({ origin, column, row, width, height }: Lattice, by: number): Lattice {
  return {
    origin: vector.along(origin, vector.add(column, row), (by - 1) / 2),
    column: vector.scale(column, by),
    row: vector.scale(row, by),
    width: Math.ceil(width / by),
    height: Math.ceil(height / by),
  };
}
