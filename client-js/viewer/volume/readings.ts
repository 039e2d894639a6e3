// What each measurement says. Statistics come from exact values only, and so may take a moment.
import {
  angle,
  distance,
  isCancelled,
  regionArea,
  type Region,
  type Statistics,
} from "../../src/index.ts";
import { counted, number, sentence } from "../ui/format.ts";
import type { Mark } from "./state.ts";
import type { Subject } from "./subject.ts";

/** A region is measured once it has stopped moving. */
const REST_MS = 100;

export class Readings {
  readonly #regions = new Map<string, { lines: string[]; abort: AbortController }>();
  readonly #changed: () => void;

  constructor(changed: () => void) {
    this.#changed = changed;
  }

  lines(subject: Subject, mark: Mark): string[] {
    const { geometry } = subject.volume;
    const { kind, basis, points } = mark;
    if (kind === "angle")
      return points.length < 3 ? [] : [`${angle(points[0], points[1], points[2]).toFixed(1)}°`];
    if (kind === "length") {
      const { value, unit } = distance(geometry, points[0], points[1]);
      return [`${value < 1 ? number(value) : value.toFixed(1)} ${unit}`];
    }
    const region: Region = { shape: kind, basis, corners: [points[0], points[1]] };
    const { value, unit } = regionArea(geometry, region);
    return [`${number(value)} ${unit}²`, ...this.#statistics(subject, mark, region)];
  }

  /** Forgets all other marks. */
  keep(marks: Mark[]): void {
    const keys = new Set(marks.map((mark) => JSON.stringify(mark)));
    for (const [key, { abort }] of this.#regions)
      if (!keys.has(key) && this.#regions.delete(key)) abort.abort();
  }

  #statistics(subject: Subject, mark: Mark, region: Region): string[] {
    const key = JSON.stringify(mark);
    const known = this.#regions.get(key);
    if (known) return known.lines;
    const reading = { lines: ["Measuring…"], abort: new AbortController() };
    const { signal } = reading.abort;
    const measure = async (): Promise<void> => {
      const time = Math.min(mark.time, subject.volume.shape.times - 1);
      try {
        reading.lines = describe(
          subject,
          await subject.volume.statistics(region, { time, signal }),
        );
      } catch (error) {
        if (!isCancelled(error)) reading.lines = [sentence(error)];
      }
      this.#changed();
    };
    setTimeout(() => signal.aborted || void measure(), REST_MS);
    this.#regions.set(key, reading);
    return reading.lines;
  }
}

function describe(subject: Subject, channels: Statistics[]): string[] {
  const { count } = channels[0];
  const each = (key: keyof Statistics): number[] => channels.map((channel) => channel[key]);
  if (count === 0) return ["No voxels"];
  const extremes = [
    `Max ${subject.describe(each("max"))}`,
    `Min ${subject.describe(each("min"))}`,
    counted(count, "voxel"),
  ];
  if (subject.volume.shape.labels) return extremes;
  return [
    `Mean ${subject.describe(each("mean"))}`,
    `SD ${subject.describe(each("deviation"))}`,
    ...extremes,
  ];
}
