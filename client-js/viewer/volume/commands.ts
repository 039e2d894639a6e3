// Everything that the tool rail and the keyboard can do, in tables that also make the help.
import { vector } from "../../src/index.ts";
import type { Controls } from "../ui/controls.ts";
import { h } from "../ui/dom.ts";
import { dialog, iconButton, menu } from "../ui/widgets.ts";
import type { Cine } from "./cine.ts";
import type { Grid } from "./panes/grid.ts";
import { SlicePane } from "./panes/slice-pane.ts";
import { savePicture } from "./snapshot.ts";
import { LAYOUTS, PANE_NAMES, type Point, type ViewState } from "./state.ts";
import { namedWindows } from "./windows.ts";
import type { Tool, Workspace } from "./workspace.ts";

export interface Desk {
  workspace: Workspace;
  grid: Grid;
  cine: Cine;
}

const TOOLS: Record<Tool, [label: string, key: string]> = {
  window: ["Window and level", "W"],
  crosshair: ["Crosshair", "C"],
  scroll: ["Scroll", "S"],
  pan: ["Pan", "P"],
  zoom: ["Zoom", "Z"],
  length: ["Length", "L"],
  angle: ["Angle", "A"],
  ellipse: ["Ellipse", "E"],
  rectangle: ["Rectangle", "R"],
};

const ARROWS: Record<string, Point> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
const TURN_RADIANS = Math.PI / 36;

const slicePane = ({ grid }: Desk): SlicePane | undefined =>
  grid.active instanceof SlicePane ? grid.active : undefined;

function toggle(key: "inverted" | "crosshairs" | "annotations") {
  return ({ workspace }: Desk): void => workspace.change({ [key]: !workspace.state[key] });
}

/** `run` gets the place of the pressed key among `keys`. */
type Shortcut = [
  keys: string[],
  shown: string,
  meaning: string,
  run: (desk: Desk, which: number) => unknown,
];

const SHORTCUTS: Shortcut[] = [
  [
    ["PageUp", "PageDown"],
    "Page Up, Page Down",
    "Ten slices",
    (desk, which) => slicePane(desk)?.wheel(which ? 10 : -10),
  ],
  [
    ["Home", "End"],
    "Home, End",
    "First or last slice",
    (desk, which) => slicePane(desk)?.wheel(which ? 1e9 : -1e9),
  ],
  [["-", "+", "="], "+, −", "Zoom", ({ grid }, which) => grid.active.zoom(which ? 1.25 : 0.8)],
  [
    ["[", "]"],
    "[, ]",
    "Turn the other two planes",
    (desk, which) =>
      slicePane(desk) &&
      desk.workspace.turnPlanes(desk.grid.active.name, which ? TURN_RADIANS : -TURN_RADIANS),
  ],
  [[..."0123456789"], "0 to 9", "Window presets", useNamedWindow],
  [[" "], "Space", "Play or pause", ({ cine }) => cine.toggle()],
  [["F"], "F", "Enlarge the pane, or go back", ({ grid }) => grid.toggleMaximised()],
  [["N"], "N", "Make the next plane the main one", showNextPlane],
  [["I"], "I", "Invert", toggle("inverted")],
  [["X"], "X", "Show or hide the crosshair", toggle("crosshairs")],
  [["H"], "H", "Show or hide all annotations", toggle("annotations")],
  [
    ["Enter"],
    "Enter",
    "Place a measurement’s point at the crosshair",
    (desk) => slicePane(desk)?.placePoint(),
  ],
  [
    ["Delete", "Backspace"],
    "Delete",
    "Remove the selected measurement",
    ({ workspace }) => workspace.removeMark(workspace.selected ?? -1),
  ],
  [
    ["Escape"],
    "Esc",
    "Abandon a measurement",
    ({ workspace }) => workspace.useTool(workspace.tool),
  ],
  [["O"], "O", "Reset the view", ({ workspace }) => workspace.reset()],
  [["?"], "?", "This help", showHelp],
];

const OTHER_HELP = {
  Mouse: [
    ["Left button", "The chosen tool; turns the 3D view"],
    ["Wheel", "Scroll; with Ctrl, zoom"],
    ["Middle, right button", "Pan, zoom"],
    ["Shift + click", "Move the crosshair, from 3D too"],
    ["Drag a crosshair’s dot", "Oblique planes"],
    ["Double click", "Enlarge the pane, or go back"],
  ],
  Touch: [
    ["One finger", "The chosen tool"],
    ["Two fingers", "Pan and zoom"],
    ["Three fingers", "Scroll"],
  ],
  Arrows: [
    ["↑ ↓", "Scroll; turn the 3D view"],
    ["← →", "Time; turn the 3D view"],
    ["With Shift", "Move the crosshair"],
    ["With Ctrl", "Pan"],
    ["With Ctrl + Shift", "Window and level"],
  ],
};

function useNamedWindow({ workspace, grid }: Desk, which: number): void {
  const named = namedWindows(grid.active.subject).at(which);
  if (named) workspace.setWindow(grid.active.subject, named[1]);
}

function showNextPlane({ workspace }: Desk): void {
  const { main, layout } = workspace.state;
  workspace.change({
    main: PANE_NAMES[(PANE_NAMES.indexOf(main) + 1) % PANE_NAMES.length],
    layout: layout === "grid" && !workspace.prior ? "focus" : layout,
  });
}

function showHelp(): void {
  const keys = [
    [
      Object.values(TOOLS)
        .map(([, key]) => key)
        .join(" "),
      "The tools, from the top",
    ],
    ...SHORTCUTS.map(([, shown, meaning]) => [shown, meaning]),
  ];
  const tables = Object.entries({ ...OTHER_HELP, Keys: keys }).map(([title, rows]) =>
    h(
      "section",
      {},
      h("h3", {}, title),
      h("dl", {}, ...rows.flatMap(([how, what]) => [h("dt", {}, how), h("dd", {}, what)])),
    ),
  );
  dialog("Mouse, touch and keyboard", h("div", "help", ...tables));
}

function pressArrow(desk: Desk, [right, down]: Point, { shiftKey, ctrlKey }: KeyboardEvent): void {
  const { workspace, grid } = desk;
  const pane = slicePane(desk);
  const last = workspace.current.volume.shape.times - 1;
  if (ctrlKey && shiftKey) pane?.adjustWindow([10 * right, 10 * down]);
  else if (ctrlKey) grid.active.pan([20 * right, 20 * down]);
  else if (shiftKey || !pane) grid.active.nudge([right, down]);
  else if (down) pane.wheel(down);
  else workspace.change({ time: vector.clamp(workspace.state.time + right, 0, last) });
}

export function handleKey(desk: Desk, event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  // AltGr, which types brackets on many keyboards, reports Control and Alt together.
  const browsers = event.metaKey || event.altKey !== (event.ctrlKey && !(key in ARROWS));
  const controls =
    document.querySelector("dialog[open], .menu") ??
    target.closest("input, select") ??
    ([" ", "Enter"].includes(key) && target.closest("button, a"));
  if (event.defaultPrevented || browsers || controls) return;

  const tool = (Object.keys(TOOLS) as Tool[]).find((name) => TOOLS[name][1] === key);
  const shortcut = SHORTCUTS.find(([keys]) => keys.includes(key));
  if (tool) desk.workspace.useTool(tool);
  else if (shortcut) shortcut[3](desk, shortcut[0].indexOf(key));
  else if (key in ARROWS) pressArrow(desk, ARROWS[key], event);
  else return;
  event.preventDefault();
}

export function toolRail(desk: Desk, controls: Controls): HTMLElement {
  const { workspace, grid, cine } = desk;
  const tools = (Object.keys(TOOLS) as Tool[]).map((tool) =>
    controls.pressed(
      iconButton(tool, TOOLS[tool][0], () => workspace.useTool(tool), TOOLS[tool][1]),
      () => workspace.tool === tool,
    ),
  );
  const rail = h(
    "div",
    { className: "rail", role: "toolbar", ariaLabel: "Tools", ariaOrientation: "vertical" },
    ...tools.slice(0, 5),
    h("hr"),
    ...tools.slice(5),
    h("hr"),
    controls.pressed(
      iconButton("play", "Play", () => cine.toggle(), "Space"),
      () => cine.playing,
    ),
    !workspace.current.flat &&
      iconButton("layout", "Layout", (event) => layoutMenu(workspace, event)),
    iconButton("reset", "Reset the view", () => workspace.reset(), "O"),
    iconButton("camera", "Save a picture", () => savePicture(grid.active)),
    iconButton("help", "Help", showHelp, "?"),
  );
  // A click leaves the focus in the pane, where Space and Enter mean something else.
  rail.onmousedown = (event) => event.preventDefault();
  return rail;
}

function layoutMenu(workspace: Workspace, event: Event): void {
  const { state, current, prior } = workspace;
  const layouts = prior ? [] : (Object.keys(LAYOUTS) as ViewState["layout"][]);
  const roomy = state.layout === "grid" && !prior ? "focus" : state.layout;
  menu(event, [
    ...layouts.map((layout) => ({
      label: LAYOUTS[layout],
      checked: layout === state.layout,
      run: () => workspace.change({ layout }),
    })),
    ...PANE_NAMES.map((main) => ({
      label: `Main pane: ${current.title(main)}`,
      checked: main === state.main,
      run: () => workspace.change({ main, layout: roomy }),
    })),
  ]);
}
