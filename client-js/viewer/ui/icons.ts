// Line drawings on a grid of 24.
import { svg } from "./dom.ts";

const ring = (x: number, y: number, radius: number, tall = radius): string =>
  `M${x - radius} ${y}a${radius} ${tall} 0 1 0 ${2 * radius} 0a${radius} ${tall} 0 1 0 ${-2 * radius} 0`;

const PATHS = {
  logo: "M12 2.5l8.5 4.75v9.5L12 21.5l-8.5-4.75v-9.5zM3.5 7.25L12 12l8.5-4.75M12 12v9.5",
  back: "M14.5 5.5L8 12l6.5 6.5",
  close: "M6 6l12 12M18 6L6 18",
  more: ring(5.5, 12, 0.8) + ring(12, 12, 0.8) + ring(18.5, 12, 0.8),
  search: `${ring(10.5, 10.5, 6.5)}M15.5 15.5L20 20`,
  upload: "M12 15.5V4M7.5 8.5L12 4l4.5 4.5M4 15v5h16v-5",
  warning: "M12 4l9 16H3zM12 10v4.5M12 17.2v.1",
  share: `${ring(6, 12, 2.5) + ring(17.5, 5.5, 2.5) + ring(17.5, 18.5, 2.5)}M8.2 10.8l7.1-4.1M8.2 13.2l7.1 4.1`,
  people: `${ring(9, 8, 3.2)}M3 19.5c.4-7 11.6-7 12 0M15.5 5c3.3.8 3.3 5.2 0 6M17.5 14.5c2.2.8 3.3 2.5 3.5 5`,
  window: `${ring(12, 12, 8.5)}M12 3.5v17M12 7.5h7M12 10.5h8.3M12 13.5h8.3M12 16.5h7`,
  crosshair: `${ring(12, 12, 5.5)}M12 2.5v6M12 15.5v6M2.5 12h6M15.5 12h6`,
  scroll: "M12 3.5l9 4.5-9 4.5L3 8zM3 12l9 4.5 9-4.5M3 16l9 4.5 9-4.5",
  pan: "M12 3v18M3 12h18M9.5 5.5L12 3l2.5 2.5M9.5 18.5L12 21l2.5-2.5M5.5 9.5L3 12l2.5 2.5M18.5 9.5L21 12l-2.5 2.5",
  zoom: `${ring(10.5, 10.5, 6.5)}M15.5 15.5L20 20M8 10.5h5M10.5 8v5`,
  length: "M3 16.5L16.5 3 21 7.5 7.5 21zM7 12.5l2 2M10 9.5l2 2M13 6.5l2 2",
  angle: "M15 4L4 19h17M8.7 12.6A8 8 0 0 1 12 19",
  ellipse: ring(12, 12, 9, 6.5),
  rectangle: "M4 6h16v12H4z",
  play: "M7.5 4.5v15l12-7.5z",
  pause: "M8 5v14M16 5v14",
  sound: "M4 9.5h3.5L12 5.5v13l-4.5-4H4zM15.5 9a4.2 4.2 0 0 1 0 6M18 6.5a7.8 7.8 0 0 1 0 11",
  phone: "M8 4h8v16H8zM4.5 9a8 8 0 0 0 0 6M19.5 9a8 8 0 0 1 0 6",
  expand: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  layout: "M4 4h16v16H4zM12 4v16M4 12h16",
  reset: "M4.5 4.5v5h5M4.9 9.5A7.8 7.8 0 1 1 4.6 14",
  camera: `M3 7.5h4.5L9 5h6l1.5 2.5H21V19H3z${ring(12, 13, 3.3)}`,
  help: `${ring(12, 12, 9)}M9.5 9.5c0-3.2 5-3.2 5 0 0 2-2.5 2-2.5 4.2M12 16.8v.1`,
  panel: "M3.5 5h17v14h-17zM14.5 5v14",
};

export type IconName = keyof typeof PATHS;

export function icon(name: IconName): SVGElement {
  const attributes = { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: PATHS[name] }));
}
