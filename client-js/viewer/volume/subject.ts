// An open volume as the panes see it: which way up it is shown, and how its values are written.
import { CONVENTION, ORIENTATIONS, sliceAxes, sliceBasis } from "../../src/index.ts";
import type { Axis, Basis, Entry, Orientation, Volume } from "../../src/index.ts";
import { capitalised, number } from "../ui/format.ts";
import type { PaneName } from "./state.ts";

/** This many bits for each voxel give a copy that is good enough to scroll through. */
const COARSE_BITS = 0.12;

export class Subject {
  readonly volume: Volume;
  readonly axes: Record<Orientation, Axis>;
  /** Before the user turns anything. */
  readonly bases: Record<PaneName, Basis>;
  /** The pane that shows the slices as they were stored. */
  readonly native: Orientation;
  /** A single image, which has no other planes. */
  readonly flat: boolean;

  constructor(volume: Volume) {
    const axes = sliceAxes(volume.geometry);
    const [axial, coronal, sagittal] = ORIENTATIONS.map((name) =>
      sliceBasis(volume.geometry, axes[name], name),
    );
    this.volume = volume;
    this.axes = axes;
    this.bases = { axial, coronal, sagittal, "3d": CONVENTION.coronal };
    this.native = ORIENTATIONS.find((name) => axes[name] === 2)!;
    this.flat = volume.shape.dims[2] === 1;
  }

  get hounsfield(): boolean {
    return this.volume.description.units === "HU";
  }

  /** True also where no copy is coming. */
  get scrollable(): boolean {
    const { copy, shape } = this.volume;
    const voxels = shape.dims[0] * shape.dims[1] * shape.dims[2];
    return !copy || copy.received >= Math.min(copy.total, (voxels * COARSE_BITS) / 8);
  }

  /** Anatomical names are used only where the source says how the patient lay. */
  title(name: PaneName): string {
    if (name === "3d") return "3D";
    if (this.volume.geometry.oriented) return capitalised(name);
    return this.flat ? "Image" : ["YZ", "XZ", "XY"][this.axes[name]];
  }

  /** One real value for each channel, with the units. */
  describe(values: number[]): string {
    const { shape, description } = this.volume;
    if (shape.labels) return `label ${values[0]}`;
    const text = `${values.map(number).join(", ")} ${description.units ?? ""}`.trim();
    return description.suv_factor
      ? `${text} (SUV ${(values[0] * description.suv_factor).toFixed(2)})`
      : text;
  }
}

export function framesDiffer(a: Entry, b: Entry): boolean {
  const [first, second] = [a.frame_of_reference_uid, b.frame_of_reference_uid];
  return Boolean(first && second && first !== second);
}
