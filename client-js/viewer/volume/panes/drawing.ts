// Lines and labels that stay legible over any image. All sizes are CSS pixels.
import { readPosition, type Point } from "../state.ts";
import type { Pointer } from "../../shell/source.ts";
import type { Viewport } from "./viewport.ts";

export type Context = CanvasRenderingContext2D;

export const PANE_COLORS = {
  axial: "#e8836f",
  coronal: "#7fcf8f",
  sagittal: "#e6c766",
  "3d": "#8fb4e8",
};
const FONT = `12px ${getComputedStyle(document.documentElement).fontFamily}`;
const LINE_HEIGHT = 15;

/** Strokes the current path over a dark edge. */
export function outline(context: Context, color: string, width = 1.25): void {
  for (const [style, extra] of [
    ["#0009", 2],
    [color, 0],
  ] as const) {
    context.strokeStyle = style;
    context.lineWidth = width + extra;
    context.stroke();
  }
}

export function trace(context: Context, points: Point[]): void {
  points.forEach((point, i) => (i === 0 ? context.moveTo(...point) : context.lineTo(...point)));
}

export function dot(context: Context, [x, y]: Point, radius: number, color: string): void {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  outline(context, color, 0.5);
  context.fillStyle = color;
  context.fill();
}

/** Beside a point, and inside the pane. */
export function label(
  context: Context,
  viewport: Viewport,
  at: Point,
  lines: string[],
  color: string,
): void {
  if (lines.length === 0) return;
  context.font = FONT;
  const width = Math.max(...lines.map((line) => context.measureText(line).width)) + 10;
  const height = lines.length * LINE_HEIGHT + 5;
  const [x, y] = [width, height].map((side, i) =>
    Math.round(Math.max(2, Math.min(at[i] + 8, viewport.size[i] - side - 2))),
  );
  context.beginPath();
  context.roundRect(x, y, width, height, 3);
  context.fillStyle = "#000b";
  context.fill();
  context.fillStyle = color;
  lines.forEach((line, i) => context.fillText(line, x + 5, y + (i + 1) * LINE_HEIGHT - 1));
}

/** Above the lower left caption. `unitLength` is one unit's size in the patient. */
export function drawScaleBar(
  context: Context,
  viewport: Viewport,
  unit: string,
  unitLength: number,
): void {
  const room = (Math.min(viewport.size[0] / 6, 120) * viewport.mmPerPixel) / unitLength;
  const decade = 10 ** Math.floor(Math.log10(room));
  const units = decade * ([5, 2].find((times) => times * decade <= room) ?? 1);
  const [left, y] = [12.5, Math.round(viewport.size[1]) - 46.5];
  const right = left + (units * unitLength) / viewport.mmPerPixel;
  context.beginPath();
  trace(context, [
    [left, y - 4],
    [left, y],
    [right, y],
    [right, y - 4],
  ]);
  outline(context, "#c5ced6", 1);
  const text = [`${Number(units.toPrecision(1))} ${unit}`, left + 4, y - 7] as const;
  context.font = FONT;
  [context.strokeStyle, context.lineWidth, context.fillStyle] = ["#000a", 2.5, "#c5ced6"];
  context.strokeText(...text);
  context.fillText(...text);
}

/** Another member's pointer, if it is in the pane of this name. */
export function drawPointer(
  context: Context,
  viewport: Viewport,
  pane: string,
  { name, color, place }: Pointer,
): void {
  const given = place as { pane?: unknown; at?: unknown } | null | undefined;
  if (given?.pane !== pane) return;
  let at: Point;
  try {
    at = viewport.toScreen(readPosition(given.at));
  } catch {
    return;
  }
  context.beginPath();
  trace(context, [
    at,
    [at[0] + 13, at[1] + 6],
    [at[0] + 7, at[1] + 8],
    [at[0] + 5, at[1] + 14],
    at,
  ]);
  outline(context, color);
  context.fillStyle = color;
  context.fill();
  label(context, viewport, [at[0] + 4, at[1] + 4], [name], color);
}
