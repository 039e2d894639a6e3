// The Image tab: window, slab, time, and the overlay and prior while there are any.
import { section, type Binding, type Controls } from "../../ui/controls.ts";
import { fill, h, setText } from "../../ui/dom.ts";
import { date, joined, seriesName } from "../../ui/format.ts";
import { button } from "../../ui/widgets.ts";
import type { Desk } from "../commands.ts";
import { FITTED_PANES, MOST_SLAB_MM, SLAB_MODES, type ViewState } from "../state.ts";
import type { Subject } from "../subject.ts";
import { namedWindows } from "../windows.ts";
import type { Workspace } from "../workspace.ts";

export function imageTab({ workspace, grid, cine }: Desk, controls: Controls): HTMLElement {
  const bind = <Key extends keyof ViewState>(key: Key): Binding<ViewState[Key]> => ({
    get: () => workspace.state[key],
    set: (value) => workspace.change({ [key]: value }),
  });
  const { flat, volume } = workspace.current;
  const { labels, times } = volume.shape;
  const unit = volume.geometry.calibrated(...volume.geometry.steps) ? "mm" : "px";
  const speed = {
    get: () => cine.framesPerSecond,
    set(value: number) {
      cine.framesPerSecond = value;
      workspace.onRedraw.emit();
    },
  };
  const oblique = (): boolean =>
    Object.entries(workspace.state.panes).some(([name, { basis }]) => name !== "3d" && basis);
  const straighten = (): void =>
    workspace.change({ panes: { ...FITTED_PANES, "3d": workspace.state.panes["3d"] } });
  return h(
    "div",
    "sections",
    controls.when(() => workspace.prior, priorSection(workspace, controls)),
    controls.when(() => workspace.overlay, overlaySection(workspace, controls)),
    !labels &&
      section(
        "Window",
        ...windowControls(workspace, controls, () => grid.active.subject),
        controls.checkbox("Invert", bind("inverted")),
      ),
    !labels &&
      !flat &&
      section(
        "Slab",
        controls.slider(
          "Thickness",
          { min: 0, max: MOST_SLAB_MM, step: 1 },
          bind("slab_mm"),
          (mm) => (mm ? `${mm} ${unit}` : "Off"),
        ),
        controls.select("Projection", SLAB_MODES, bind("slab")),
      ),
    (!flat || times > 1) &&
      section(
        "Cine",
        times > 1 &&
          controls.slider(
            "Frame",
            { min: 0, max: times - 1, step: 1 },
            bind("time"),
            (time) => `${time + 1} / ${times}`,
          ),
        controls.slider("Speed", { min: 1, max: 60, step: 1 }, speed, (rate) => `${rate} / s`),
      ),
    section(
      "Show",
      !flat && controls.checkbox("Crosshair", bind("crosshairs")),
      controls.checkbox("Annotations", bind("annotations")),
      controls.when(oblique, button("Straighten the planes", straighten)),
    ),
  );
}

function windowControls(
  workspace: Workspace,
  controls: Controls,
  subject: () => Subject | undefined,
): HTMLElement[] {
  const part = (index: number): Binding<number> => ({
    get: () => (subject() ? workspace.windowRange(subject()!)[index] : 0),
    set(value) {
      const window = workspace.windowRange(subject()!);
      if (index === 0 || value > 0)
        workspace.setWindow(subject()!, index === 0 ? [value, window[1]] : [window[0], value]);
    },
  });
  const chips = h("div", "chips");
  let listedFor: Subject | undefined;
  controls.onSync(() => {
    const shown = subject();
    if (!shown) return;
    const named = namedWindows(shown);
    if (shown !== listedFor)
      fill(
        chips,
        ...named.map(([name, window]) =>
          button(name, () => workspace.setWindow(shown, window), "chip"),
        ),
      );
    listedFor = shown;
    const chosen = String(workspace.chosenWindow(shown));
    named.forEach(([, window], i) =>
      chips.children[i].classList.toggle("chosen", String(window) === chosen),
    );
  });
  return [
    chips,
    h("div", "pair", controls.number("Width", part(1)), controls.number("Level", part(0))),
  ];
}

function companionName(controls: Controls, subject: () => Subject | undefined): HTMLElement {
  const name = h("p");
  controls.onSync(() => {
    const details = subject()?.volume.details;
    if (details) setText(name, joined(seriesName(details), date(details.study_date)));
  });
  return name;
}

function priorSection(workspace: Workspace, controls: Controls): HTMLElement {
  const linked = {
    get: () => workspace.state.prior?.linked === true,
    set: (linked: boolean) => workspace.change({ prior: { ...workspace.state.prior!, linked } }),
  };
  return section(
    "Prior",
    companionName(controls, () => workspace.prior),
    controls.checkbox("Scroll together", linked),
    h("p", "hint", "To line the two up, turn this off, scroll one, and turn it on again."),
    button("Close the prior", () => workspace.change({ prior: undefined })),
  );
}

function overlaySection(workspace: Workspace, controls: Controls): HTMLElement {
  const opacity = {
    get: () => workspace.state.overlay?.opacity ?? 0,
    set: (opacity: number) =>
      workspace.change({ overlay: { ...workspace.state.overlay!, opacity } }),
  };
  return section(
    "Overlay",
    companionName(controls, () => workspace.overlay),
    controls.slider(
      "Opacity",
      { min: 0, max: 1, step: 0.05 },
      opacity,
      (share) => `${Math.round(100 * share)}%`,
    ),
    controls.when(
      () => !workspace.overlay?.volume.shape.labels,
      ...windowControls(workspace, controls, () => workspace.overlay),
    ),
    button("Remove the overlay", () => workspace.change({ overlay: undefined })),
  );
}
