// The 3D tab: mode, preset, transfer function, camera, crop and clip.
import {
  AXES,
  CONVENTION,
  directionLetters,
  ORIENTATIONS,
  vector,
  type Axis,
  type Basis,
  type Vec3,
} from "../../../src/index.ts";
import { section, type Binding, type Controls } from "../../ui/controls.ts";
import { fill, h } from "../../ui/dom.ts";
import { number } from "../../ui/format.ts";
import { button, report } from "../../ui/widgets.ts";
import { presetName } from "../panes/render-pane.ts";
import { RENDER_MODES, UNCROPPED, type Rendering } from "../state.ts";
import type { Workspace } from "../workspace.ts";
import { TransferEditor } from "./transfer-editor.ts";

const CROP_STEP = 0.01;

const SIDES: Record<string, Basis> = {
  Front: CONVENTION.coronal,
  Back: { right: [-1, 0, 0], down: [0, 0, -1] },
  Left: CONVENTION.sagittal,
  Right: { right: [0, -1, 0], down: [0, 0, -1] },
  Head: { right: [-1, 0, 0], down: [0, 1, 0] },
  Feet: CONVENTION.axial,
};

export function renderingTab(workspace: Workspace, controls: Controls): HTMLElement {
  const bind = <Key extends keyof Rendering>(key: Key): Binding<Rendering[Key]> => ({
    get: () => workspace.state.rendering[key],
    set: (value) => workspace.render({ [key]: value }),
  });
  const { current } = workspace;
  const { shape, description, geometry } = current.volume;
  const mode = bind("mode");
  const [low, high] = description.histogram_range ?? [description.min, description.max];
  const iso = {
    get: () => workspace.state.rendering.iso ?? workspace.explained?.iso ?? low,
    set: bind("iso").set,
  };
  const planes = Object.fromEntries(ORIENTATIONS.map((name) => [name, current.title(name)]));
  const scalar = !shape.labels && shape.channels === 1;
  return h(
    "div",
    "sections",
    section(
      "Rendering",
      controls.select("Mode", RENDER_MODES, mode),
      scalar && presetSelect(workspace, controls),
      scalar &&
        controls.when(
          () => mode.get() === "volume",
          new TransferEditor(workspace, controls, [low, high]).element,
        ),
      scalar &&
        controls.when(
          () => mode.get() === "surface",
          controls.slider("Level", { min: low, max: high, step: (high - low) / 1000 }, iso, number),
        ),
      controls.when(
        () => ["volume", "surface"].includes(mode.get()),
        h(
          "div",
          "pair",
          controls.checkbox("Shading", bind("shading")),
          controls.checkbox("Occlusion", bind("occlusion")),
        ),
      ),
    ),
    geometry.oriented &&
      section(
        "Look from",
        h(
          "div",
          "chips",
          ...Object.entries(SIDES).map(([name, basis]) =>
            button(name, () => workspace.frame("3d", { basis }), "chip"),
          ),
        ),
      ),
    section(
      "Crop and clip",
      ...AXES.map((axis) => cropRow(workspace, controls, axis)),
      controls.select(
        "Clip at",
        { none: "Nothing", ...planes } as Record<Rendering["clip"], string>,
        bind("clip"),
      ),
      controls.when(
        () => bind("clip").get() !== "none",
        controls.checkbox("Keep the other side", bind("clipFlipped")),
      ),
      button("Show everything", () => workspace.render({ crop: UNCROPPED, clip: "none" })),
    ),
  );
}

function presetSelect(workspace: Workspace, controls: Controls): HTMLElement {
  const place = h("div");
  const preset = {
    get: () => workspace.state.rendering.preset,
    set: (preset: string) => workspace.render({ preset, transfer: undefined, iso: undefined }),
  };
  workspace.client.presets().then((presets) => {
    // The others are in Hounsfield units, which files such as NIfTI hold without saying so.
    const mayBeCt = workspace.current.volume.description.min < -500;
    const usable = Object.keys(presets).filter(
      (name) => presets[name].relative === true || mayBeCt,
    );
    fill(
      place,
      controls.select(
        "Preset",
        Object.fromEntries(["auto", ...usable].map((name) => [name, presetName(name)])),
        preset,
      ),
    );
    controls.sync();
  }, report);
  return place;
}

function cropRow(workspace: Workspace, controls: Controls, axis: Axis): HTMLElement {
  const { geometry } = workspace.current.volume;
  const toward = (sign: number): string =>
    directionLetters(vector.scale(vector.unit(geometry.steps[axis]), sign))[0];
  const name = geometry.oriented ? `${toward(-1)} to ${toward(1)}` : "XYZ"[axis];
  const end = (which: 0 | 1): HTMLElement =>
    controls.range(
      `Crop ${name}, ${which ? "end" : "start"}`,
      { min: 0, max: 1, step: CROP_STEP },
      {
        get: () => workspace.state.rendering.crop[which][axis],
        set(share) {
          const { crop } = workspace.state.rendering;
          const kept = which
            ? Math.max(share, crop[0][axis] + CROP_STEP)
            : Math.min(share, crop[1][axis] - CROP_STEP);
          workspace.render({
            crop: crop.with(
              which,
              crop[which].with(axis, vector.clamp(kept, 0, 1)) as Vec3,
            ) as Rendering["crop"],
          });
        },
      },
    );
  return h("div", "field", h("span", {}, name), h("div", "two-ended", end(0), end(1)));
}
