// From real values to pixels.
import { clamp } from "./geometry/vector.ts";
import type { Raster } from "./raster.ts";
import type { Model } from "./reslice.ts";
import type { Description, Lut, Window } from "./types.ts";
import { lookUp } from "./values.ts";

/** The automatic window leaves out this share of the voxels at each end. */
const OUTLIERS = 0.002;

export interface Look {
  /** Without one: the source's VOI LUT or window, or else an automatic window. */
  window?: Window;
  /** On top of the inversion that MONOCHROME1 asks for. */
  inverted?: boolean;
  /** Heat colours that fade out toward the window's foot, and no background. */
  overlay?: boolean;
}

export function defaultWindow({ shape, description }: Model): Window {
  const { window_center = 0, window_width, voi_lut } = description;
  if (voi_lut) return spanning(voi_lut.first, voi_lut.first + voi_lut.values.length - 1);
  if (window_width) return [window_center, window_width];
  if (shape.channels >= 3 && shape.type === "uint8") return spanning(0, 255);
  return automaticWindow(description);
}

/** From the histogram, which leaves padding out. */
export function automaticWindow({ histogram, histogram_range }: Description): Window {
  if (!histogram || !histogram_range) return [0.5, 1];
  const [low, high] = histogram_range;
  const limit = OUTLIERS * histogram.reduce((sum, count) => sum + count);
  const skipped = (counts: number[]): number => {
    let seen = 0;
    return counts.findIndex((count) => (seen += count) > limit);
  };
  const bin = (high - low) / histogram.length;
  return spanning(low + skipped(histogram) * bin, high - skipped(histogram.toReversed()) * bin);
}

function spanning(low: number, high: number): Window {
  return [(low + high) / 2, high > low ? high - low : 1];
}

/** Writes a raster as RGBA pixels. NaN and infinity are transparent. */
export function paint(model: Model, raster: Raster, look: Look, pixels: Uint8ClampedArray): void {
  const area = raster.width * raster.height;
  const out = new Uint32Array(pixels.buffer, pixels.byteOffset, area);
  const channel = (index: number): Float32Array =>
    raster.values.subarray(index * area, (index + 1) * area);
  const { shape, description } = model;
  if (shape.labels) return paintLabels(channel(0), out);

  const window = look.window ?? defaultWindow(model);
  const inverted = Boolean(description.inverted) !== Boolean(look.inverted);
  out.fill(0);
  if (shape.channels >= 3) {
    for (const index of [0, 1, 2]) {
      const ramp = inverted ? PRIMARIES[index].toReversed() : PRIMARIES[index];
      addWindowed(channel(index), window, ramp, out);
    }
    return;
  }
  const ramp = look.overlay ? HEAT : inverted ? GREY.toReversed() : GREY;
  const values = channel(0);
  if (!look.window && description.voi_lut) paintThroughLut(values, description.voi_lut, ramp, out);
  else addWindowed(values, window, ramp, out);
}

function addWindowed(
  values: Float32Array,
  [center, width]: Window,
  ramp: Uint32Array,
  out: Uint32Array,
): void {
  const gain = 255 / width;
  const offset = 0.5 - (center - width / 2) * gain;
  for (let i = 0; i < values.length; i++) {
    const level = values[i] * gain + offset;
    if (level - level === 0) out[i] |= ramp[level < 0 ? 0 : level > 255 ? 255 : level | 0];
  }
}

function paintThroughLut(
  values: Float32Array,
  lut: Lut,
  ramp: Uint32Array,
  out: Uint32Array,
): void {
  for (let i = 0; i < values.length; i++)
    if (Number.isFinite(values[i])) out[i] = ramp[Math.round(255 * lookUp(lut, values[i]))];
}

function paintLabels(values: Float32Array, out: Uint32Array): void {
  let [label, color] = [0, 0];
  for (let i = 0; i < values.length; i++) {
    const value = values[i] || 0;
    if (value !== label) [label, color] = [value, value > 0 ? pack(...labelColor(value), 1) : 0];
    out[i] = color;
  }
}

/** Red, green and blue from 0 to 1, as in the server's pictures. */
export function labelColor(label: number): [number, number, number] {
  const hue = ((label * 0.6180339887) % 1) * 6;
  const level = 1 - 0.22 * ((label * 0.3819) % 1);
  const part = (shift: number): number => {
    const sector = (shift + hue) % 6;
    return level * (1 - 0.62 * clamp(Math.min(sector, 4 - sector), 0, 1));
  };
  return [part(5), part(3), part(1)];
}

/** The server's "hot" palette, as it draws an overlay. */
function heat(share: number): [number, number, number, number] {
  const level = 0.15 + 0.85 * share;
  const rise = (from: number, to: number): number => clamp((level - from) / (to - from), 0, 1);
  const [dark, middle, bright] = [rise(0, 0.35), rise(0.35, 0.7), rise(0.7, 1)];
  return [0.9 * dark + 0.1 * middle, 0.1 * dark + 0.7 * middle + 0.2 * bright, bright, 4 * share];
}

function pack(...rgba: [number, number, number, number]): number {
  const bytes = Uint8ClampedArray.from(rgba, (part) => 255 * part);
  return new Uint32Array(bytes.buffer)[0];
}

function makeRamp(color: (level: number) => [number, number, number, number]): Uint32Array {
  return Uint32Array.from({ length: 256 }, (_, i) => pack(...color(i / 255)));
}

const GREY = makeRamp((t) => [t, t, t, 1]);
const HEAT = makeRamp(heat);
const PRIMARIES = [
  makeRamp((t) => [t, 0, 0, 1]),
  makeRamp((t) => [0, t, 0, 1]),
  makeRamp((t) => [0, 0, t, 1]),
];
