// The parts of the viewer's benchmark that run inside the page. They read only what a user sees.

/** Promises of the milliseconds from the next click to each milestone having been painted. */
export function watchOpening(coarseBytes) {
  let clickedAt;
  addEventListener("click", (event) => (clickedAt = event.timeStamp), {
    capture: true,
    once: true,
  });
  const watch = { longestTask: 0 };
  new PerformanceObserver((tasks) => {
    for (const { duration } of tasks.getEntries())
      watch.longestTask = Math.max(watch.longestTask, duration);
  }).observe({ type: "longtask" });

  const until = (holds) =>
    new Promise((resolve) => {
      const check = () => {
        if (!holds()) return;
        observer.disconnect();
        // Changes are made just before a frame is painted, and a new task starts just after.
        setTimeout(() => resolve(performance.now() - clickedAt));
      };
      const observer = new MutationObserver(check);
      observer.observe(document.body, {
        subtree: true,
        childList: true,
        attributeFilter: ["data-state", "data-bytes"],
      });
      check();
    });
  const find = (selector) => document.querySelector(selector);
  const exact = (name) => find(`.pane[aria-label="${name}"][data-state="exact"]`);

  watch.slice = until(() => find('.pane.main[data-state="exact"]'));
  watch.panes = until(() => ["Axial", "Coronal", "Sagittal"].every(exact));
  watch.whole = until(() => find('.loading[data-state="exact"]'));
  watch.coarse = Promise.all([
    watch.panes,
    until(() => find(".loading")?.dataset.bytes >= coarseBytes),
  ]).then(() => {
    const position = find(".pane.main .position");
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "End", bubbles: true }));
    return until(() => parseInt(position.textContent) === 1);
  });
  return watch;
}

/** Gives a pane one input on every frame for four seconds. Returns how many new images it drew each second. */
export async function driveFrames(canvas, kind) {
  const caption = canvas.parentNode.querySelector(kind === "scroll" ? ".position" : ".window");
  const { left, top, width, height } = canvas.getBoundingClientRect();
  const nextFrame = () => new Promise(requestAnimationFrame);
  let images = 0;
  const observer = new MutationObserver(() => images++);
  const started = await nextFrame();
  observer.observe(caption, { childList: true });
  let now = started;
  for (let frame = 0; now - started < 4000; frame++) {
    // Up 120 slices, then down again.
    const [way, travelled] = frame % 240 < 120 ? [1, frame % 240] : [-1, 240 - (frame % 240)];
    const event =
      kind === "scroll"
        ? new WheelEvent("wheel", { deltaY: -100 * way })
        : new PointerEvent("pointermove", {
            pointerId: 1,
            clientX: left + 0.3 * width + travelled + way,
            clientY: top + 0.3 * height,
          });
    // Real input comes between frames.
    setTimeout(() => canvas.dispatchEvent(event));
    now = await nextFrame();
  }
  await new Promise((resolve) => setTimeout(resolve));
  observer.disconnect();
  return (1000 * images) / (now - started);
}
