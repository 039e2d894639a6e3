// A transfer function as one list of stops, each with an opacity and a colour.
import type { View } from "../../../src/index.ts";
import type { Stop, Transfer } from "../state.ts";

/** Linear between points and constant beyond them, as on the server. The result leaves out `value`. */
export function evaluate(points: number[][], value: number): number[] {
  const next = points.findIndex(([at]) => at >= value);
  if (next <= 0) return points.at(next)!.slice(1);
  const [[from, ...low], [to, ...high]] = [points[next - 1], points[next]];
  return low.map((part, i) => part + ((high[i] - part) * (value - from)) / (to - from));
}

/** A stop wherever either of a view's curves bends, which changes neither. */
export function transferOf({ opacity, color, opacity_mm = 1 }: View = {}): Transfer | undefined {
  if (!opacity?.length || !color?.length) return undefined;
  const values = [...new Set([...opacity, ...color].map(([value]) => value))].sort((a, b) => a - b);
  return {
    stops: values.map(
      (value) => [value, ...evaluate(opacity, value), ...evaluate(color, value)] as Stop,
    ),
    opacity_mm,
  };
}

export function hexColor([, , ...color]: Stop): string {
  return `#${color
    .map((part) =>
      Math.round(255 * part)
        .toString(16)
        .padStart(2, "0"),
    )
    .join("")}`;
}

export function withColor([value, opacity]: Stop, hex: string): Stop {
  return [
    value,
    opacity,
    ...[1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16) / 255),
  ] as Stop;
}
