// The JSON that the server sends and takes. docs/http.md and docs/views.md explain each key.
import type { Vec3 } from "./geometry/vector.ts";

export type Axis = 0 | 1 | 2;

export type VoxelType =
  "uint8" | "int8" | "uint16" | "int16" | "uint32" | "int32" | "float32" | "float64";

export type StoredArray =
  | Uint8Array
  | Int8Array
  | Uint16Array
  | Int16Array
  | Uint32Array
  | Int32Array
  | Float32Array
  | Float64Array;

export interface Shape {
  dims: Vec3;
  channels: number;
  times: number;
  type: VoxelType;
  labels: boolean;
}

/** One volume in the catalogue. */
export interface Entry extends Shape {
  /** "volume". An import's report may also hold other kinds. */
  kind: string;
  id: string;
  version: string;
  name: string;
  lossy: boolean;
  bytes: number;
  stream_bytes: number;
  stored_at: number;
  format: string;
  modality?: string;
  patient_name?: string;
  patient_id?: string;
  patient_birth_date?: string;
  patient_sex?: string;
  study_uid?: string;
  study_date?: string;
  study_time?: string;
  study_description?: string;
  accession?: string;
  series_uid?: string;
  series_number?: number | string;
  series_description?: string;
  frame_of_reference_uid?: string;
  conflict_of?: string;
}

export interface Rescale {
  slope: number;
  intercept: number;
}

export interface Lut {
  first: number;
  values: number[];
}

/** Where the voxels lie, and what their values mean. */
export interface Description {
  affine: number[][];
  spacing_mm: (number | null)[];
  oriented?: boolean;
  positions_mm?: Vec3[];
  thickness_mm?: number;
  time_step_s?: number;
  rescale: Rescale;
  slice_rescale?: Rescale[];
  modality_lut?: Lut;
  modality?: string;
  units?: string;
  suv_factor?: number;
  lossy?: boolean;
  window_center?: number;
  window_width?: number;
  voi_lut?: Lut;
  inverted?: boolean;
  padded?: boolean;
  padding?: [number, number];
  min: number;
  max: number;
  histogram_range?: [number, number];
  histogram?: number[];
}

export interface Details extends Entry {
  description: Description;
}

/** A source that is not a volume. Each kind has more keys of its own. */
export interface OtherEntry {
  id: string;
  version: string;
  kind: string;
  name: string;
  summary: string;
  bytes: number;
}

export interface Query {
  q?: string;
  patient?: string;
  patient_id?: string;
  description?: string;
  study_uid?: string;
  accession?: string;
  modality?: string;
  date_from?: string;
  date_to?: string;
  offset?: number;
  limit?: number;
}

export interface Page {
  total: number;
  volumes: Entry[];
}

export interface Session {
  role: "administrator" | "uploader" | "viewer" | "guest";
  name?: string;
  /** What a guest may open. */
  study?: string;
  volume?: string;
  room?: string;
  /** A guest who may set the room's clock. */
  host?: boolean;
  expires?: number;
  version: string;
}

export type ExportFormat = "nii" | "nii.gz" | "nrrd" | "dicom";

export interface Link {
  id: string;
  token: string;
  expires: number;
}

export interface ImportReport {
  volumes: {
    id: string;
    kind: string;
    name: string;
    dims: Vec3;
    outcome: "stored" | "updated" | "duplicate" | "conflict";
  }[];
  problems: { file?: string; reason: string }[];
  ignored: unknown[];
  /** Present if no volume came of the upload. */
  message?: string;
}

/** Centre and width, in real values. */
export type Window = [center: number, width: number];
export type Palette = "gray" | "hot" | "rainbow";
export type SlabMode = "mip" | "minip" | "average";
export type Mode = SlabMode | "volume" | "xray" | "surface" | "slice";

export interface Camera {
  yaw_deg?: number;
  pitch_deg?: number;
  roll_deg?: number;
  forward?: Vec3;
  up?: Vec3;
  center_mm?: Vec3;
  height_mm?: number;
  fov_deg?: number;
}

export interface View {
  mode?: Mode;
  preset?: string;
  relative?: boolean;
  opacity?: [value: number, opacity: number][];
  opacity_mm?: number;
  color?: [value: number, red: number, green: number, blue: number][];
  window?: Window;
  palette?: Palette;
  iso?: number;
  attenuation?: number;
  time?: number;
  camera?: Camera;
  slab_mm?: number;
  slab?: SlabMode;
  crop?: [Vec3, Vec3];
  clip?: [x: number, y: number, z: number, distance: number][];
  overlay?: {
    volume: string;
    opacity?: number;
    window?: Window;
    palette?: Palette;
    time?: number;
    force?: boolean;
  };
  background?: Vec3;
  shading?: boolean;
  occlusion?: boolean;
  jitter?: boolean;
  step?: number;
  size?: [width: number, height: number];
  format?: "jpeg" | "png";
  quality?: number;
  explain?: boolean;
}

export interface PictureAbout {
  width: number;
  height: number;
  format: "jpeg" | "png";
  /** With `explain`: the view after its preset was applied. */
  view?: View;
}

export interface Picked {
  hit: boolean;
  position_mm?: Vec3;
  voxel?: Vec3;
  /** An array for colour, and null for NaN. */
  value?: number | number[] | null;
}

/** The stored values of one slice. Rows run along the lower of the other two axes. */
export interface Slice {
  axis: Axis;
  index: number;
  time: number;
  width: number;
  height: number;
  /** One whole image after another, for each channel. */
  stored: StoredArray;
  exact: boolean;
}
