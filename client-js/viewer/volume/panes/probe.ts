// The exact value of the voxel under the pointer. It never reads a preview.
import type { Slice, Vec3 } from "../../../src/index.ts";
import type { Subject } from "../subject.ts";

export class Probe {
  readonly #changed: () => void;
  #known?: { key: string; text: string };
  #asking = false;

  constructor(changed: () => void) {
    this.#changed = changed;
  }

  /** `shown` is the slice in the pane, if that shows a stored one. Otherwise the value is fetched. */
  read(subject: Subject, point: Vec3, time: number, shown?: Slice): string {
    const { volume } = subject;
    const voxel = volume.geometry.voxelAt(point);
    if (!voxel) return "";
    if (shown)
      return shown.exact && holds(shown, voxel, time)
        ? subject.describe(volume.valueIn(shown, voxel))
        : "…";
    const key = `${volume.details.id}/${voxel.join()}/${time}`;
    if (this.#known?.key === key) return this.#known.text;
    if (!this.#asking) void this.#ask(subject, voxel, time, key);
    return "…";
  }

  async #ask(subject: Subject, voxel: Vec3, time: number, key: string): Promise<void> {
    this.#asking = true;
    const text = await subject.volume.valueAt(voxel, { time }).then(
      (values) => subject.describe(values),
      () => "no value",
    );
    [this.#known, this.#asking] = [{ key, text }, false];
    this.#changed();
  }
}

function holds(slice: Slice, voxel: Vec3, time: number): boolean {
  return voxel[slice.axis] === slice.index && slice.time === time;
}
