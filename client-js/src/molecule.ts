// An open molecule: pictures of its Voronoi diagram, and what the diagram measures.
// docs/molecules.md explains each key. Lengths are in ångströms.
import type { Client } from "./client.ts";
import { VoxwireError } from "./error.ts";
import type { Listeners } from "./events.ts";
import type { Vec3 } from "./geometry/vector.ts";
import type { Connection, Status } from "./net/connection.ts";
import { PictureStream } from "./net/pictures.ts";
import { Replies } from "./net/replies.ts";
import type { OtherEntry, View } from "./types.ts";

export interface MoleculeEntry extends OtherEntry {
  atoms: number;
  models: number;
  chains: string[];
  center: Vec3;
  extent: Vec3;
  radius: number;
  /** What a view without a voxel size gets. */
  voxel: number;
}

export interface MoleculeView extends Pick<View, "camera" | "size" | "background" | "occlusion"> {
  mode?: "atoms" | "cells" | "faces" | "interface" | "slice";
  color?: "element" | "chain" | "residue" | "atom";
  voxel?: number;
  probe?: number;
  whole_box?: boolean;
  model?: number;
  chains?: string;
  hydrogens?: boolean;
  waters?: boolean;
  hetero?: boolean;
  interface?: [string, string];
  cut?: number;
  selected?: number;
}

export interface Cell {
  index: number;
  volume: number;
  sas_area: number;
  chain: string;
  residue_number: string;
  residue: string;
  atom: string;
  element: string;
  r: number;
}

export interface ChainInterface {
  chain_i: string;
  chain_j: string;
  area: number;
  center: Vec3;
  /** From the first chain to the second, of any length. */
  normal: Vec3;
  spread: number;
}

export interface MoleculeReport {
  cell?: Cell;
  /** By falling area of the face that each shares with `cell`. */
  neighbors?: (Cell & { area: number })[];
  atoms: number;
  dims: Vec3;
  volume: number;
  sas_area: number;
  contact_area: number;
  interfaces: ChainInterface[];
}

export class Molecule {
  readonly entry: MoleculeEntry;
  readonly onStatus: Listeners<Status>;
  readonly #connection: Connection;
  readonly #replies: Replies;
  readonly #panes = new Set<number>();

  static async open(client: Client, id: string, signal?: AbortSignal): Promise<Molecule> {
    const connection = client.attach(id);
    const { volume } = await connection.opened<{ volume: MoleculeEntry }>(signal);
    if (volume.kind === "molecule") return new Molecule(connection, volume);
    connection.close();
    throw new VoxwireError("invalid", "this source is not a molecule");
  }

  private constructor(connection: Connection, entry: MoleculeEntry) {
    this.entry = entry;
    this.onStatus = connection.onStatus;
    this.#connection = connection;
    this.#replies = new Replies(connection);
  }

  get status(): Status {
    return this.#connection.status;
  }

  /** Why the status is "closed". */
  get failure(): VoxwireError | undefined {
    return this.#connection.failure;
  }

  pictureStream(): PictureStream<MoleculeView> {
    return new PictureStream(this.#connection, this.#panes);
  }

  /** The diagram's totals, and the cell under a pixel. */
  async pick(
    view: MoleculeView,
    pixel: [number, number],
    signal?: AbortSignal,
  ): Promise<MoleculeReport> {
    return (await this.#replies.ask<MoleculeReport>("pick", { view, pixel }, signal)).about;
  }

  /** The same for the view's selected atom, if it has one. */
  report(view: MoleculeView, signal?: AbortSignal): Promise<MoleculeReport> {
    return this.pick({ ...view, report: true } as MoleculeView, [0, 0], signal);
  }

  close(): void {
    this.#connection.close();
  }
}
