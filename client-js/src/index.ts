export { connect, type Client, type ConnectOptions } from "./client.ts";
export { automaticWindow, defaultWindow, labelColor, paint, type Look } from "./display.ts";
export { isCancelled, VoxwireError } from "./error.ts";
export { Listeners } from "./events.ts";
export { AXES, Geometry, otherAxes } from "./geometry/geometry.ts";
export * from "./geometry/orientation.ts";
export * as vector from "./geometry/vector.ts";
export type { Vec3 } from "./geometry/vector.ts";
export type { LocalCopy } from "./local-copy.ts";
export { angle, distance, regionArea } from "./measure.ts";
export type { Quantity, Region, Statistics } from "./measure.ts";
export { Molecule } from "./molecule.ts";
export type {
  Cell,
  ChainInterface,
  MoleculeEntry,
  MoleculeReport,
  MoleculeView,
} from "./molecule.ts";
export type { Status } from "./net/connection.ts";
export type { Picture, PictureStream, StreamedPicture } from "./net/pictures.ts";
export type { UploadOptions, UploadProgress } from "./net/upload.ts";
export * from "./panorama/panorama.ts";
export * from "./panorama/sphere.ts";
export { sliceLattice, sliceRaster, type Raster } from "./raster.ts";
export type { Lattice, Model, Slab } from "./reslice.ts";
export type { Member, Room, Shared } from "./room.ts";
export type * from "./types.ts";
export type { At, Volume } from "./volume.ts";
