// All that a link or a room needs to show the same thing again. States are never changed in place.
import {
  ORIENTATIONS,
  vector,
  type Basis,
  type Mode,
  type SlabMode,
  type Vec3,
  type Window,
} from "../../src/index.ts";
import * as read from "../shell/checked.ts";

export const PANE_NAMES = [...ORIENTATIONS, "3d"] as const;
export type PaneName = (typeof PANE_NAMES)[number];

export const LAYOUTS = { grid: "Four panes", focus: "One large, three small", single: "One pane" };
export const SLAB_MODES: Record<SlabMode, string> = {
  mip: "Maximum",
  minip: "Minimum",
  average: "Average",
};
export const RENDER_MODES: Record<Exclude<Mode, "slice">, string> = {
  volume: "Volume",
  surface: "Surface",
  mip: "Maximum intensity",
  minip: "Minimum intensity",
  average: "Average",
  xray: "X-ray",
};
export const MARK_POINTS = { length: 2, angle: 3, ellipse: 2, rectangle: 2 };
export type MarkKind = keyof typeof MARK_POINTS;

export const ZOOM = { least: 0.2, most: 64 };
export const MOST_SLAB_MM = 100;
/** With these, a state fits a room's 32 KiB. */
export const MOST_MARKS = 50;
export const MOST_STOPS = 64;

export type Point = [x: number, y: number];
export type Stop = [value: number, opacity: number, red: number, green: number, blue: number];

export interface Framing {
  /** 1 fits the volume to the pane. */
  zoom: number;
  /** In millimetres, right and down. */
  pan: Point;
  /** Present once the plane or the camera has been turned. */
  basis?: Basis;
}

export interface Mark {
  kind: MarkKind;
  points: Vec3[];
  basis: Basis;
  time: number;
  onPrior: boolean;
}

export interface Transfer {
  stops: Stop[];
  opacity_mm: number;
}

export interface Rendering {
  mode: keyof typeof RENDER_MODES;
  preset: string;
  /** Present once the preset's has been edited. */
  transfer?: Transfer;
  iso?: number;
  shading: boolean;
  occlusion: boolean;
  /** The share of each voxel axis that is kept: from, then to. */
  crop: [Vec3, Vec3];
  /** Cuts along this pane's plane. */
  clip: PaneName | "none";
  clipFlipped: boolean;
}

export interface ViewState {
  /** Where the planes cross, in the patient. */
  cursor: Vec3;
  time: number;
  layout: keyof typeof LAYOUTS;
  /** The large or only pane. */
  main: PaneName;
  panes: Record<PaneName, Framing>;
  window?: Window;
  inverted: boolean;
  slab: SlabMode;
  slab_mm: number;
  crosshairs: boolean;
  annotations: boolean;
  rendering: Rendering;
  marks: Mark[];
  overlay?: { volume: string; opacity: number; window?: Window; force: boolean };
  /** `offset` leads from a point in this volume to the same anatomy in the prior. */
  prior?: { volume: string; linked: boolean; offset?: Vec3; window?: Window };
}

const FITTED: Framing = { zoom: 1, pan: [0, 0] };
export const FITTED_PANES = { axial: FITTED, coronal: FITTED, sagittal: FITTED, "3d": FITTED };
export const UNCROPPED: Rendering["crop"] = [
  [0, 0, 0],
  [1, 1, 1],
];

export function firstState(cursor: Vec3, main: PaneName): ViewState {
  return {
    cursor,
    time: 0,
    layout: "grid",
    main,
    panes: FITTED_PANES,
    inverted: false,
    slab: "mip",
    slab_mm: 0,
    crosshairs: true,
    annotations: true,
    rendering: {
      mode: "volume",
      preset: "auto",
      shading: true,
      occlusion: false,
      crop: UNCROPPED,
      clip: "none",
      clipFlipped: false,
    },
    marks: [],
  };
}

const keyOf = <Key extends string>(table: Record<Key, unknown>): read.Reader<Key> =>
  read.oneOf(Object.keys(table) as Key[]);
const share = read.number(0, 1);
const shares = read.tuple<Vec3>(share, share, share);
const millimetres = read.number(-1e9, 1e9);
export const readPosition = read.tuple<Vec3>(millimetres, millimetres, millimetres);
const readWindow = read.optional(read.tuple<Window>(read.number(), read.number(Number.MIN_VALUE)));

const readBasis = read.where(
  read.object<Basis>({ right: readPosition, down: readPosition }),
  ({ right, down }) =>
    [vector.length(right) - 1, vector.length(down) - 1, vector.dot(right, down)].every(
      (error) => Math.abs(error) < 1e-3,
    ),
);

const readFraming = read.object<Framing>({
  zoom: read.number(ZOOM.least, ZOOM.most),
  pan: read.tuple<Point>(millimetres, millimetres),
  basis: read.optional(readBasis),
});

const readRendering = read.object<Rendering>({
  mode: keyOf(RENDER_MODES),
  preset: read.name,
  transfer: read.optional(
    read.object<Transfer>({
      stops: read.list(read.tuple<Stop>(read.number(), share, share, share, share), 1, MOST_STOPS),
      opacity_mm: read.number(0),
    }),
  ),
  iso: read.optional(read.number()),
  shading: read.boolean,
  occlusion: read.boolean,
  crop: read.tuple<[Vec3, Vec3]>(shares, shares),
  clip: read.oneOf([...ORIENTATIONS, "none"] as const),
  clipFlipped: read.boolean,
});

/** `times` is the volume's number of time points. */
export function readState(json: unknown, times: number): ViewState {
  const readMark = read.object<Mark>({
    kind: keyOf(MARK_POINTS),
    points: read.list(readPosition, 2, 3),
    basis: readBasis,
    time: read.index(times),
    onPrior: read.boolean,
  });
  return read.object<ViewState>({
    cursor: readPosition,
    time: read.index(times),
    layout: keyOf(LAYOUTS),
    main: read.oneOf(PANE_NAMES),
    panes: read.object({
      axial: readFraming,
      coronal: readFraming,
      sagittal: readFraming,
      "3d": readFraming,
    }),
    window: readWindow,
    inverted: read.boolean,
    slab: keyOf(SLAB_MODES),
    slab_mm: read.number(0, MOST_SLAB_MM),
    crosshairs: read.boolean,
    annotations: read.boolean,
    rendering: readRendering,
    marks: read.list(
      read.where(readMark, ({ kind, points }) => points.length === MARK_POINTS[kind]),
      0,
      MOST_MARKS,
    ),
    overlay: read.optional(
      read.object({ volume: read.name, opacity: share, window: readWindow, force: read.boolean }),
    ),
    prior: read.optional(
      read.object({
        volume: read.name,
        linked: read.boolean,
        offset: read.optional(readPosition),
        window: readWindow,
      }),
    ),
  })(json);
}

/** Without the other volumes, which a shared link cannot open. */
export function standalone(state: ViewState): ViewState {
  return {
    ...state,
    overlay: undefined,
    prior: undefined,
    marks: state.marks.filter((mark) => !mark.onPrior),
  };
}
