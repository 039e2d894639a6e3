// Saves a pane as a PNG, as it looks: with its captions, and so with any word that it is not exact.
import { download, h } from "../ui/dom.ts";
import type { Pane } from "./panes/pane.ts";

export function savePicture({ canvas, element, name }: Pane): void {
  const picture = h("canvas", { width: canvas.width, height: canvas.height });
  const context = picture.getContext("2d")!;
  const frame = canvas.getBoundingClientRect();
  context.drawImage(canvas, 0, 0);
  context.scale(canvas.width / frame.width, canvas.height / frame.height);
  context.textBaseline = "middle";

  for (const caption of element.querySelectorAll<HTMLElement>(".caption")) {
    const box = caption.getBoundingClientRect();
    if (box.height === 0) continue;
    const style = getComputedStyle(caption);
    const lines = caption.textContent.split("\n");
    const padding = parseFloat(style.paddingLeft);
    const width = box.width - 2 * padding;
    const share = { right: 1, center: 0.5 }[style.textAlign] ?? 0;
    context.font = `${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;
    context.fillStyle = style.backgroundColor;
    context.fillRect(box.left - frame.left, box.top - frame.top, box.width, box.height);
    context.fillStyle = style.color;
    context.textAlign = style.textAlign as CanvasTextAlign;
    lines.forEach((line, i) => {
      const [x, y] = [
        box.left + padding + width * share - frame.left,
        box.top + (box.height * (i + 0.5)) / lines.length - frame.top,
      ];
      context.fillText(line, x, y, width);
    });
  }
  picture.toBlob((blob) => {
    const url = URL.createObjectURL(blob!);
    download(url, `voxwire-${name}.png`);
    setTimeout(() => URL.revokeObjectURL(url), 60_000);
  });
}
