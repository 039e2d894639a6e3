// Turns mouse, pen, touch and wheel events into the few gestures that a pane knows.
import type { Point } from "../state.ts";
import { apart } from "./viewport.ts";

/** A finger may wander this far and still be tapping, or waiting for a second finger. */
const SLOP_PIXELS = 6;
/** Smaller wheel events come from a touchpad, and add up to a step. */
const WHEEL_STEP = 40;

export interface Drag {
  move(point: Point, delta: Point): void;
  end?(): void;
}

export interface Gestures {
  press(point: Point, event: PointerEvent): Drag | undefined;
  hover(point: Point | undefined): void;
  wheel(steps: number): void;
  /** For three fingers. */
  swipe(): Drag;
  pan(delta: Point): void;
  zoom(factor: number, about: Point): void;
}

export function listenForGestures(surface: HTMLElement, gestures: Gestures): void {
  const pointers = new Map<number, Point>();
  let drag: Drag | undefined;
  let undecided: PointerEvent | undefined;
  let wheeled = 0;

  const placeOf = ({ clientX, clientY }: MouseEvent): Point => {
    const { left, top } = surface.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  const finish = (): void => {
    drag?.end?.();
    drag = undecided = undefined;
  };

  surface.oncontextmenu = (event) => event.preventDefault();
  surface.onpointerleave = () => gestures.hover(undefined);
  surface.onpointerdown = (event) => {
    finish();
    surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, placeOf(event));
    if (pointers.size === 3) drag = gestures.swipe();
    else if (event.pointerType !== "touch") drag = gestures.press(placeOf(event), event);
    else if (pointers.size === 1) undecided = event;
  };
  surface.onpointermove = (event) => {
    const [point, before] = [placeOf(event), pointers.get(event.pointerId)];
    gestures.hover(point);
    if (!before || (undecided && apart(point, before) < SLOP_PIXELS)) return;
    if (undecided) [drag, undecided] = [gestures.press(before, undecided), undefined];
    pointers.set(event.pointerId, point);
    const delta = point.map((value, i) => (value - before[i]) / pointers.size) as Point;
    if (pointers.size !== 2) return drag?.move(point, delta);
    const other = [...pointers.values()].find((place) => place !== point)!;
    gestures.pan(delta);
    gestures.zoom((apart(point, other) + 1) / (apart(before, other) + 1), [
      (point[0] + other[0]) / 2,
      (point[1] + other[1]) / 2,
    ]);
  };
  surface.onpointerup = surface.onpointercancel = (event) => {
    if (undecided && event.type === "pointerup")
      drag = gestures.press(placeOf(undecided), undecided);
    pointers.delete(event.pointerId);
    finish();
  };

  const onWheel = (event: WheelEvent): void => {
    event.preventDefault();
    const pixels =
      event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * WHEEL_STEP;
    const limited = Math.max(-WHEEL_STEP, Math.min(pixels, WHEEL_STEP));
    // Browsers report a touchpad's pinch as the wheel with Control.
    if (event.ctrlKey || event.metaKey)
      return gestures.zoom(Math.exp(-limited / 200), placeOf(event));
    wheeled = (Math.sign(wheeled) === Math.sign(limited) ? wheeled : 0) + limited;
    const steps = Math.trunc(wheeled / WHEEL_STEP);
    wheeled -= steps * WHEEL_STEP;
    if (steps) gestures.wheel(steps);
  };
  surface.addEventListener("wheel", onWheel, { passive: false });
}
