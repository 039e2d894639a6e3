// Shows the last picture, turned at once to where the user looks now. The browser's compositor does
// the turning, so it needs no WebGL.
import { reprojection, type Gaze, type PanoramaPicture } from "../../src/index.ts";
import { h, setAttribute } from "../ui/dom.ts";

/** Larger pictures cost the link more than they show. */
const MOST_PIXELS = 1920 * 1080;

export class Stage {
  readonly #canvas = h("canvas", { width: 1, height: 1 });
  readonly element = h(
    "div",
    { className: "sphere", role: "group", ariaLabel: "Panorama", tabIndex: 0 },
    this.#canvas,
  );
  readonly #context = this.#canvas.getContext("2d", { alpha: false })!;
  #gaze: Gaze;
  #shown?: PanoramaPicture;
  #waiting?: PanoramaPicture;
  #decoding = false;

  constructor(gaze: Gaze) {
    this.#gaze = gaze;
  }

  /** What to ask for. Undefined while the stage is not on the page. */
  get pictureSize(): [number, number] | undefined {
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!width || !height) return undefined;
    const scale = Math.min(
      devicePixelRatio,
      Math.sqrt(MOST_PIXELS / width / height),
      4096 / Math.max(width, height),
    );
    return [Math.ceil(width * scale), Math.ceil(height * scale)];
  }

  turnTo(gaze: Gaze): void {
    this.#gaze = gaze;
    this.#place();
  }

  /** One that arrives while another is being decoded replaces any that still waits. */
  async show(picture: PanoramaPicture): Promise<void> {
    this.#waiting = picture;
    if (this.#decoding) return;
    this.#decoding = true;
    for (let next; (next = this.#waiting);) {
      this.#waiting = undefined;
      const bitmap = await createImageBitmap(next.image).catch(() => undefined);
      if (bitmap) this.#draw(next, bitmap);
    }
    this.#decoding = false;
  }

  #draw(picture: PanoramaPicture, bitmap: ImageBitmap): void {
    const canvas = this.#canvas;
    if (canvas.width !== bitmap.width || canvas.height !== bitmap.height)
      [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
    this.#context.drawImage(bitmap, 0, 0);
    bitmap.close();
    this.#shown = picture;
    this.#place();
  }

  #place(): void {
    if (!this.#shown) return;
    const { asked, final } = this.#shown;
    const keys = ["yaw_deg", "pitch_deg", "roll_deg", "fov_deg"] as const;
    const turned = keys.some((key) => asked[key] !== this.#gaze[key]);
    const [x, y, w] = reprojection(asked, this.#gaze, this.element.clientWidth);
    const columns = [x[0], y[0], 0, w[0], x[1], y[1], 0, w[1], 0, 0, 1, 0, x[2], y[2], 0, w[2]];
    this.#canvas.style.transform = turned ? `matrix3d(${columns.join()})` : "";
    // Past a right angle, the picture lies behind the viewer.
    this.#canvas.style.visibility = w[2] > 0 ? "" : "hidden";
    setAttribute(this.element, "data-state", turned ? "turned" : final ? "exact" : "preview");
  }
}
