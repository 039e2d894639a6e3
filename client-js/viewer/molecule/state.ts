// What the user sees of a molecule, which links and rooms carry, and the server's view for it.
import {
  vector,
  type Basis,
  type ChainInterface,
  type MoleculeEntry,
  type MoleculeView,
  type Vec3,
} from "../../src/index.ts";
import * as read from "../shell/checked.ts";

export const MODES = {
  atoms: "Atoms",
  cells: "Cells",
  faces: "Faces",
  interface: "Interface",
  slice: "Slice",
};
export const COLORINGS = { element: "Element", chain: "Chain", residue: "Residue", atom: "Atom" };
export const MOST_PROBE = 4;

export interface State {
  mode: keyof typeof MODES;
  color: keyof typeof COLORINGS;
  voxel: number;
  probe: number;
  whole_box: boolean;
  model: number;
  hydrogens: boolean;
  waters: boolean;
  hetero: boolean;
  interface?: [string, string];
  /** The depth behind `center` in front of which nothing shows. */
  cut?: number;
  selected?: number;
  basis: Basis;
  center: Vec3;
  /** 1 fits the molecule from any side. */
  zoom: number;
}

export const framing = ({ center }: MoleculeEntry): Pick<State, "basis" | "center" | "zoom"> => ({
  basis: { right: [1, 0, 0], down: [0, 0, -1] },
  center,
  zoom: 1,
});

/** Shows one interface from its first chain, filling the picture. */
export function facing(entry: MoleculeEntry, shown: ChainInterface): Partial<State> {
  const forward: Vec3 = vector.length(shown.normal) > 1e-6 ? vector.unit(shown.normal) : [0, 1, 0];
  const right = vector.unit(
    vector.cross(forward, Math.abs(forward[2]) < 0.9 ? [0, 0, 1] : [0, 1, 0]),
  );
  return {
    mode: "interface",
    interface: [shown.chain_i, shown.chain_j],
    basis: { right, down: vector.cross(forward, right) },
    center: shown.center,
    zoom: vector.clamp(entry.radius / (1.8 * shown.spread + 3), 1, 100),
    cut: undefined,
  };
}

export function initialState(entry: MoleculeEntry): State {
  return {
    ...{ mode: "cells", color: "element", voxel: entry.voxel, probe: 1.4, whole_box: false },
    ...{ model: 1, hydrogens: true, waters: true, hetero: true },
    ...framing(entry),
  };
}

/** Throws if the JSON, from a link or a room, is not a state of this molecule. */
export function readState(json: unknown, entry: MoleculeEntry): State {
  const coordinate = read.number(-1e8, 1e8);
  const point = read.tuple<Vec3>(coordinate, coordinate, coordinate);
  const direction = read.where(point, (way) => Math.abs(vector.length(way) - 1) < 1e-3);
  const chain = read.oneOf(entry.chains);
  return read.object<State>({
    mode: read.oneOf(Object.keys(MODES) as State["mode"][]),
    color: read.oneOf(Object.keys(COLORINGS) as State["color"][]),
    voxel: read.number(1e-3, 1e4),
    probe: read.number(0, MOST_PROBE),
    whole_box: read.boolean,
    model: read.where(read.index(entry.models + 1), (model) => model > 0),
    hydrogens: read.boolean,
    waters: read.boolean,
    hetero: read.boolean,
    interface: read.optional(read.tuple<[string, string]>(chain, chain)),
    cut: read.optional(coordinate),
    selected: read.optional(read.index(2 ** 23)),
    basis: read.where(
      read.object<Basis>({ right: direction, down: direction }),
      ({ right, down }) => Math.abs(vector.dot(right, down)) < 1e-3,
    ),
    center: point,
    zoom: read.number(0.1, 1000),
  })(json);
}

/** The keys that the measurements depend on. */
export function diagramOf(state: State): MoleculeView {
  const { voxel, probe, whole_box, model, hydrogens, waters, hetero, selected } = state;
  return { voxel, probe, whole_box, model, hydrogens, waters, hetero, selected };
}
