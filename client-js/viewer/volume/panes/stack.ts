// The planes that a slice pane scrolls through: stored slices, or steps along an oblique normal.
import {
  CONVENTION,
  forward,
  vector,
  type Axis,
  type Geometry,
  type Orientation,
  type Vec3,
} from "../../../src/index.ts";
import type { Subject } from "../subject.ts";
import type { Workspace } from "../workspace.ts";
import { extent } from "./viewport.ts";

export interface Stack {
  /** Present where the planes are the stored slices along an axis. */
  axis?: Axis;
  count: number;
  /** Of the plane through the cursor. It may lie outside the stack. */
  index: number;
  /** 1 if scrolling down raises the index, else -1. */
  direction: number;
  /** The cursor, moved to a plane. */
  at(index: number): Vec3;
}

export function stackOf(workspace: Workspace, subject: Subject, name: Orientation): Stack {
  const { geometry } = subject.volume;
  const cursor = workspace.cursor(subject);
  // Scrolling down goes to the feet, the back, or the patient's left.
  const downward = vector.scale(forward(CONVENTION[name]), name === "coronal" ? 1 : -1);
  const turned = workspace.state.panes[name].basis;
  const axis = subject.axes[name];
  const normal = turned ? forward(turned) : geometry.sliceNormal(axis);
  const direction = geometry.oriented && vector.dot(normal, downward) < 0 ? -1 : 1;
  return {
    direction,
    ...(turned ? obliqueStack(geometry, cursor, normal) : storedStack(geometry, cursor, axis)),
  };
}

function storedStack(geometry: Geometry, cursor: Vec3, axis: Axis): Omit<Stack, "direction"> {
  const voxel = geometry.toVoxel(cursor);
  const at = (index: number): Vec3 => geometry.toPatient(voxel.with(axis, index) as Vec3);
  return { axis, count: geometry.dims[axis], index: Math.round(voxel[axis]) + 0, at };
}

function obliqueStack(geometry: Geometry, cursor: Vec3, normal: Vec3): Omit<Stack, "direction"> {
  const [low, high] = extent(geometry.corners, normal);
  const step = geometry.finest;
  const here = Math.floor((vector.dot(cursor, normal) - low) / step);
  const at = (index: number): Vec3 => vector.along(cursor, normal, (index - here) * step);
  return { count: Math.max(1, Math.floor((high - low) / step)), index: here, at };
}
