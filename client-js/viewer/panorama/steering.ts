// Where the user looks, and the ways to change that: drag, pinch, wheel, keys and the device itself.
import {
  focalLength,
  gazeAlong,
  Listeners,
  RADIANS,
  wrapDegrees,
  type Gaze,
  type Vec3,
} from "../../src/index.ts";
import { listenForGestures } from "../volume/panes/gestures.ts";

export const FOV_DEG = { least: 10, most: 140 };
const ZOOM_STEP = 1.12;
const KEY_STEP = 1 / 18; // of the field of view

const clamp = (value: number, low: number, high: number): number =>
  Math.min(Math.max(value, low), high);

export class Steering {
  gaze: Gaze = {
    yaw_deg: 0,
    pitch_deg: 0,
    roll_deg: 0,
    fov_deg: innerWidth > innerHeight ? 90 : 60,
  };
  readonly onChange = new Listeners<"user" | "restored">();
  #sensor?: AbortController;
  #compass_deg?: number;

  get followsDevice(): boolean {
    return this.#sensor !== undefined;
  }

  set(change: Partial<Gaze>, cause: "user" | "restored" = "user"): void {
    const { yaw_deg, pitch_deg, roll_deg, fov_deg } = { ...this.gaze, ...change };
    this.gaze = {
      yaw_deg: wrapDegrees(yaw_deg),
      pitch_deg: clamp(pitch_deg, -90, 90),
      roll_deg,
      fov_deg: clamp(fov_deg, FOV_DEG.least, FOV_DEG.most),
    };
    this.onChange.emit(cause);
  }

  listenOn(surface: HTMLElement): void {
    // What lies at the centre stays under the pointer.
    const drag = ([x, y]: number[]): void => {
      const degrees = 1 / focalLength(this.gaze.fov_deg, surface.clientWidth) / RADIANS;
      this.#turn(-x * degrees, y * degrees);
    };
    const move = (_: unknown, delta: number[]): void => drag(delta);
    listenForGestures(surface, {
      press: () => ({ move }),
      swipe: () => ({ move }),
      hover: () => undefined,
      pan: drag,
      zoom: (factor) => this.#zoom(factor),
      wheel: (steps) => this.#zoom(ZOOM_STEP ** -steps),
    });
    surface.onkeydown = (event) => {
      const step = this.gaze.fov_deg * KEY_STEP;
      const actions: Record<string, (() => void) | undefined> = {
        ArrowLeft: () => this.#turn(-step, 0),
        ArrowRight: () => this.#turn(step, 0),
        ArrowUp: () => this.#turn(0, step),
        ArrowDown: () => this.#turn(0, -step),
        "+": () => this.#zoom(ZOOM_STEP),
        "-": () => this.#zoom(1 / ZOOM_STEP),
      };
      if (event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
      event.preventDefault();
      actions[event.key]?.();
    };
  }

  async followDevice(): Promise<void> {
    // Safari asks the user first.
    const events = DeviceOrientationEvent as { requestPermission?: () => Promise<string> };
    if ((await events.requestPermission?.()) === "denied")
      throw new Error("the browser does not allow the motion sensors");
    const { signal } = (this.#sensor = new AbortController());
    this.#compass_deg = undefined;
    addEventListener("deviceorientation", (event) => this.#orient(event), { signal });
  }

  stopFollowingDevice(): void {
    this.#sensor?.abort();
    this.#sensor = undefined;
  }

  #turn(right_deg: number, up_deg: number): void {
    const { yaw_deg, pitch_deg } = this.gaze;
    this.set({ yaw_deg: yaw_deg + right_deg, pitch_deg: pitch_deg + (this.#sensor ? 0 : up_deg) });
  }

  #zoom(factor: number): void {
    this.set({
      fov_deg: (2 * Math.atan(Math.tan((this.gaze.fov_deg * RADIANS) / 2) / factor)) / RADIANS,
    });
  }

  /** One looks through the back of the device. Only changes of its compass count. */
  #orient({ alpha, beta, gamma }: DeviceOrientationEvent): void {
    if (alpha === null || beta === null || gamma === null) return;
    const device = new DOMMatrix()
      .rotateAxisAngle(0, 0, 1, alpha)
      .rotateAxisAngle(1, 0, 0, beta)
      .rotateAxisAngle(0, 1, 0, gamma)
      .rotateAxisAngle(0, 0, 1, -screen.orientation.angle);
    const onSphere = (axis: DOMPointInit): Vec3 => {
      const { x: east, y: north, z: up } = device.transformPoint(axis);
      return [east, -up, north];
    };
    const held = gazeAlong(onSphere({ x: 1 }), onSphere({ z: -1 }));
    const turn_deg = held.yaw_deg - (this.#compass_deg ?? held.yaw_deg);
    this.#compass_deg = held.yaw_deg;
    this.set({ ...held, yaw_deg: this.gaze.yaw_deg + turn_deg });
  }
}
