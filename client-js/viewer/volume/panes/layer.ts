// Puts a feed's image on a pane's canvas, in its place in the patient.
import { paint, type Look, type Raster } from "../../../src/index.ts";
import type { Feed } from "./feed.ts";
import type { Viewport } from "./viewport.ts";

export class Layer {
  readonly feed: Feed;
  readonly #canvas = document.createElement("canvas");
  #pixels?: ImageData;
  #painted?: [raster: Raster, look: string];

  constructor(feed: Feed) {
    this.feed = feed;
  }

  draw(context: CanvasRenderingContext2D, viewport: Viewport, look: Look): void {
    const { image, volume } = this.feed;
    if (!image) return;
    const { origin, column, row, width, height } = image.lattice;
    const [across, down] = [viewport.step(column), viewport.step(row)];
    context.save();
    context.transform(...across, ...down, ...viewport.toScreen(origin));
    context.imageSmoothingEnabled = !volume.shape.labels;
    // The better filter costs more, and matters only where pixels would be skipped.
    if (Math.min(Math.hypot(...across), Math.hypot(...down)) < 0.5)
      context.imageSmoothingQuality = "medium";
    const area = [-0.5, -0.5, width, height] as const;
    context.drawImage(image.bitmap ?? this.#paint(image.raster!, look), ...area);
    if (image.bitmap && look.inverted && !volume.shape.labels) {
      context.globalCompositeOperation = "difference";
      context.fillStyle = "#fff";
      context.fillRect(...area);
    }
    context.restore();
  }

  #paint(raster: Raster, look: Look): HTMLCanvasElement {
    const key = JSON.stringify(look);
    if (this.#painted?.[0] === raster && this.#painted[1] === key) return this.#canvas;
    const { width, height } = raster;
    if (this.#pixels?.width !== width || this.#pixels.height !== height) {
      this.#pixels = new ImageData(width, height);
      Object.assign(this.#canvas, { width, height });
    }
    paint(this.feed.volume, raster, look, this.#pixels.data);
    this.#canvas.getContext("2d")!.putImageData(this.#pixels, 0, 0);
    this.#painted = [raster, key];
    return this.#canvas;
  }
}
