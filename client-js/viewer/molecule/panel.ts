// The controls and the measurements beside a molecule.
import type { Cell, MoleculeEntry, MoleculeReport } from "../../src/index.ts";
import { section, type Binding, type Controls } from "../ui/controls.ts";
import { fill, h, setAttribute, type Child } from "../ui/dom.ts";
import { joined } from "../ui/format.ts";
import { button } from "../ui/widgets.ts";
import type { Model } from "./model.ts";
import { COLORINGS, facing, framing, MODES, MOST_PROBE, type State } from "./state.ts";

/** The finest grid that the slider offers has about this many voxels. */
const MOST_VOXELS = 64e6;
const VOXEL_STEP = 0.05;

const measure = (value: number, unit: string): string =>
  `${value.toLocaleString("en", { minimumFractionDigits: 1, maximumFractionDigits: 1 })} ${unit}`;
const length = (value: number): string => `${value.toFixed(2)} Å`;
const chainName = (chain: string): string => chain || "unnamed";

function cellName({ index, chain, residue, residue_number, atom }: Cell): string {
  const place = [chain, residue, residue_number].filter(Boolean).join(" ");
  return atom ? joined(place, atom) : `Ball ${index}`;
}

export function panel(model: Model, controls: Controls): HTMLElement {
  const cell = h("section", "group");
  const totals = h("div", "sections");
  model.onReport.add(() => {
    fill(cell, ...describeCell(model));
    fill(totals, ...describeTotals(model));
  });
  controls.onSync(() => {
    for (const part of [cell, totals]) setAttribute(part, "aria-busy", !model.measured);
  });
  fill(cell, ...describeCell(model));
  const parts = [showing(model, controls), diagram(model, controls), cell, totals];
  return h("aside", "side", h("div", "tab", h("div", "sections", ...parts)));
}

function bind<Key extends keyof State>(
  model: Model,
  key: Key,
  moving = false,
): Binding<State[Key]> {
  return { get: () => model.state[key], set: (value) => model.change({ [key]: value }, moving) };
}

function showing(model: Model, controls: Controls): HTMLElement {
  const { entry } = model.molecule;
  const modes = (Object.keys(MODES) as State["mode"][])
    .filter((mode) => mode !== "interface" || entry.chains.length > 1)
    .map((mode) => {
      const choose = (): void => {
        const largest = model.report?.interfaces.at(0);
        const first = mode === "interface" && !model.state.interface;
        model.change(first && largest ? facing(entry, largest) : { mode });
      };
      const chip = h("button", { className: "button chip", onclick: choose }, MODES[mode]);
      return controls.pressed(chip, () => model.state.mode === mode);
    });
  const reach = Math.ceil(entry.radius + MOST_PROBE);
  const cut: Binding<number> = {
    get: () => model.state.cut ?? (model.state.mode === "slice" ? 0 : -reach),
    set: (depth) => model.change({ cut: depth > -reach ? depth : undefined }, true),
  };
  return section(
    "Show",
    h("div", "chips", ...modes),
    controls.select("Colour by", COLORINGS, bind(model, "color")),
    controls.slider("Cut", { min: -reach, max: reach, step: 0.1 }, cut, (depth) =>
      depth > -reach ? measure(depth, "Å") : "None",
    ),
    button("Reset view", () => model.change({ ...framing(entry), cut: undefined })),
  );
}

function voxelRange({ extent, voxel }: MoleculeEntry): { min: number; max: number; step: number } {
  const box = extent.reduce((volume, side) => volume * (side + 2 * MOST_PROBE), 1);
  const finest = Math.ceil(Math.cbrt(box / MOST_VOXELS) / VOXEL_STEP) / (1 / VOXEL_STEP);
  return { min: Math.min(finest, voxel), max: Math.max(1.5, 3 * voxel), step: VOXEL_STEP };
}

function diagram(model: Model, controls: Controls): HTMLElement {
  const { entry } = model.molecule;
  const probes = { min: 0, max: MOST_PROBE, step: 0.05 };
  const models = { min: 1, max: entry.models, step: 1 };
  return section(
    "Diagram",
    controls.slider("Resolution", voxelRange(entry), bind(model, "voxel", true), length),
    controls.slider("Probe", probes, bind(model, "probe", true), length),
    entry.models > 1 && controls.slider("Model", models, bind(model, "model", true), String),
    h(
      "div",
      "pair",
      controls.checkbox("Hydrogens", bind(model, "hydrogens")),
      controls.checkbox("Waters", bind(model, "waters")),
      controls.checkbox("Hetero atoms", bind(model, "hetero")),
      controls.checkbox("Whole box", bind(model, "whole_box")),
    ),
  );
}

function facts(rows: Record<string, string>): HTMLElement {
  const pairs = Object.entries(rows).map(([name, value]) => [
    h("dt", {}, name),
    h("dd", {}, value),
  ]);
  return h("dl", "facts", ...pairs.flat());
}

function contact(name: string, area: number, onclick: () => void): HTMLElement {
  const parts = [h("span", {}, name), h("span", "reading", measure(area, "Å²"))];
  return h("button", { className: "contact", onclick }, ...parts);
}

function describeCell(model: Model): Child[] {
  const { cell, neighbors = [] } = model.report ?? ({} as Partial<MoleculeReport>);
  if (!cell)
    return [h("h3", {}, "Cell"), h("p", "hint", "Click a cell for its volume and neighbours.")];
  const rows = neighbors.map((other) =>
    contact(cellName(other), other.area, () => model.change({ selected: other.index })),
  );
  return [
    h("h3", {}, "Cell"),
    h("strong", {}, cellName(cell)),
    facts({
      Atom: joined(`index ${cell.index}`, cell.element, length(cell.r)),
      Volume: measure(cell.volume, "Å³"),
      Accessible: measure(cell.sas_area, "Å²"),
    }),
    h("div", { role: "group", ariaLabel: "Neighbours" }, ...rows),
  ];
}

function describeTotals(model: Model): Child[] {
  const { report } = model;
  if (!report) return [];
  const interfaces = report.interfaces.map((row) =>
    contact(`${chainName(row.chain_i)} – ${chainName(row.chain_j)}`, row.area, () =>
      model.change(facing(model.molecule.entry, row)),
    ),
  );
  return [
    interfaces.length > 0 && section("Interfaces", h("div", {}, ...interfaces)),
    section(
      "In all",
      facts({
        Atoms: report.atoms.toLocaleString("en"),
        Grid: report.dims.join(" × "),
        Volume: measure(report.volume, "Å³"),
        Accessible: measure(report.sas_area, "Å²"),
        Contacts: measure(report.contact_area, "Å²"),
      }),
    ),
  ];
}
