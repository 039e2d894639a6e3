// The windows that have a name. Their places in the list are their number keys.
import { automaticWindow, type Window } from "../../src/index.ts";
import type { Subject } from "./subject.ts";

export type NamedWindow = [name: string, window: Window | undefined];

const HOUNSFIELD: NamedWindow[] = [
  ["Soft tissue", [40, 400]],
  ["Lung", [-600, 1500]],
  ["Bone", [400, 1800]],
  ["Brain", [40, 80]],
  ["Liver", [60, 160]],
  ["Mediastinum", [50, 350]],
  ["Vessels", [300, 600]],
];

export function namedWindows({ volume, hounsfield }: Subject): NamedWindow[] {
  const { description } = volume;
  const [low, high] = description.histogram_range ?? [description.min, description.max];
  const perSuv = 1 / (description.suv_factor ?? NaN);
  const uptakes = description.suv_factor ? [5, 10, 20] : [];
  return [
    ["Default", undefined],
    ...(hounsfield ? HOUNSFIELD : []),
    ...uptakes.map((top): NamedWindow => [`SUV 0–${top}`, [(top * perSuv) / 2, top * perSuv]]),
    ["Automatic", automaticWindow(description)],
    ["Full range", [(low + high) / 2, high - low || 1]],
  ];
}
