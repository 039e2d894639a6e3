// The 3D pane, whose pictures the server renders.
import { forward, vector, type Vec3, type View } from "../../../src/index.ts";
import { capitalised } from "../../ui/format.ts";
import { report } from "../../ui/widgets.ts";
import { RENDER_MODES, type Point, type Transfer } from "../state.ts";
import { turned } from "../workspace.ts";
import { dot, drawScaleBar, PANE_COLORS, type Context } from "./drawing.ts";
import type { Drag } from "./gestures.ts";
import { Pane } from "./pane.ts";
import type { Viewport } from "./viewport.ts";

const RADIANS_PER_PIXEL = 0.008;
const PIXELS_PER_KEY = Math.PI / 36 / RADIANS_PER_PIXEL;

export class RenderPane extends Pane<"3d"> {
  press(point: Point, event: PointerEvent): Drag | undefined {
    if (event.shiftKey) return void this.#pick(point).catch(report);
    let clicked = this.workspace.tool === "crosshair";
    return (
      this.framingDrag(point, event) ?? {
        move: (_, delta) => {
          clicked = false;
          this.#orbit(delta);
        },
        end: () => clicked && void this.#pick(point).catch(report),
      }
    );
  }

  wheel(steps: number): void {
    this.zoom(1.12 ** -steps, this.hovered);
  }

  nudge([right, down]: Point): void {
    this.#orbit([right * PIXELS_PER_KEY, down * PIXELS_PER_KEY]);
  }

  /** A turning volume needs more room than its front. */
  protected override span(): Point {
    return super.span().map((side) => 1.12 * side) as Point;
  }

  request(): void {
    if (this.workspace.stage !== "open" || this.size[1] < 1) return;
    this.feed.want({
      kind: "picture",
      view: this.#view(),
      lattice: this.viewport.pictureLattice(this.pictureSize),
    });
  }

  protected paint(context: Context, viewport: Viewport): void {
    const { workspace, subject } = this;
    const { rendering, annotations, crosshairs } = workspace.state;
    const { bitmap, explained } = this.feed.image ?? {};
    if (bitmap) {
      const [width, height] = this.size;
      const drawn = (bitmap.width * height) / bitmap.height;
      context.drawImage(bitmap, (width - drawn) / 2, 0, drawn, height);
    }
    if (subject === workspace.current && this.feed.current && explained !== workspace.explained) {
      workspace.explained = explained;
      workspace.onRedraw.emit();
    }
    if (bitmap && annotations && crosshairs)
      dot(context, viewport.toScreen(workspace.cursor(subject)), 2.5, PANE_COLORS["3d"]);
    if (bitmap && annotations && subject.volume.geometry.calibrated(viewport.basis.right))
      drawScaleBar(context, viewport, "mm", 1);
    const preset = rendering.transfer ? "Custom" : presetName(rendering.preset);
    this.captions.set({ title: "3D", position: RENDER_MODES[rendering.mode], window: preset });
  }

  #orbit([right, down]: Point): void {
    const sideways = turned(this.basis, this.basis.down, right * RADIANS_PER_PIXEL);
    this.workspace.frame("3d", {
      basis: turned(sideways, sideways.right, -down * RADIANS_PER_PIXEL),
    });
  }

  /** Brings the slices to what a pixel shows. */
  async #pick(point: Point): Promise<void> {
    const size = this.pictureSize;
    const pixel = point.map((value, i) =>
      vector.clamp(Math.floor((value * size[i]) / this.size[i]), 0, size[i] - 1),
    ) as Point;
    const { position_mm } = await this.subject.volume.pick(this.#view(), pixel);
    if (position_mm) this.workspace.moveCursor(this.subject, position_mm);
  }

  #view(): View {
    const { workspace, subject } = this;
    const { mode, preset, transfer, iso, shading, occlusion } = workspace.state.rendering;
    const projection = mode !== "volume" && mode !== "surface";
    return {
      ...{ mode, preset, iso, shading, occlusion },
      ...(transfer && curvesOf(transfer)),
      window:
        projection && preset === "auto" && workspace.state.window
          ? workspace.window(subject)
          : undefined,
      camera: this.viewport.camera,
      size: this.pictureSize,
      time: workspace.time(subject),
      crop: this.#crop(),
      clip: this.#clip(),
      overlay: workspace.overlayView(subject),
      explain: true,
    };
  }

  #crop(): [Vec3, Vec3] {
    const [from, to] = this.workspace.state.rendering.crop;
    const { dims } = this.subject.volume.shape;
    const first = dims.map((size, axis) =>
      Math.min(Math.floor(from[axis] * size), size - 1),
    ) as Vec3;
    return [
      first,
      dims.map((size, axis) => Math.max(Math.ceil(to[axis] * size), first[axis] + 1)) as Vec3,
    ];
  }

  /** Unflipped, it removes the side that the slice pane is seen from. */
  #clip(): View["clip"] {
    const { workspace, subject } = this;
    const { clip, clipFlipped } = workspace.state.rendering;
    if (clip === "none") return undefined;
    const normal = vector.scale(forward(workspace.basis(subject, clip)), clipFlipped ? -1 : 1);
    return [[...normal, -vector.dot(normal, workspace.cursor(subject))]];
  }
}

export function presetName(preset: string): string {
  if (preset === "auto") return "Automatic";
  return ["mr", "pet"].includes(preset)
    ? preset.toUpperCase()
    : capitalised(preset.replaceAll("-", " "));
}

function curvesOf({ stops, opacity_mm }: Transfer): View {
  return {
    opacity: stops.map(([value, opacity]) => [value, opacity]),
    color: stops.map(([value, , ...color]) => [value, ...color]),
    opacity_mm,
  };
}
