// From stored values to real ones.
import { clamp } from "./geometry/vector.ts";
import type { Description, Lut, Rescale } from "./types.ts";

export function lookUp(lut: Lut, value: number): number {
  return lut.values[Math.floor(clamp(value - lut.first, 0, lut.values.length - 1))] ?? NaN;
}

export class RealValues {
  readonly lut?: Lut;
  /** The lowest and highest stored value that mean "outside the image"; NaN where none does. */
  readonly padding: [number, number];
  readonly #description: Description;
  readonly #slices: number;

  constructor(description: Description, slices: number) {
    const padding = description.padding ?? [NaN];
    this.lut = description.modality_lut;
    this.padding = [Math.min(...padding), Math.max(...padding)];
    this.#description = description;
    this.#slices = slices;
  }

  /** Of slice `z` along axis 2. */
  rescale(z: number, time: number): Rescale {
    return this.#description.slice_rescale?.[time * this.#slices + z] ?? this.#description.rescale;
  }

  real(stored: number, z: number, time: number): number {
    if (this.lut) return lookUp(this.lut, stored);
    const { slope, intercept } = this.rescale(z, time);
    return stored * slope + intercept;
  }

  isPadding(stored: number): boolean {
    return stored >= this.padding[0] && stored <= this.padding[1];
  }
}
