// The imports of this session: each one's progress, then its report.
import { isCancelled, Listeners, type Client, type ImportReport } from "../../src/index.ts";
import { linkTo } from "../shell/route.ts";
import { fill, h, type Child } from "../ui/dom.ts";
import { capitalised, counted, fileSize, sentence } from "../ui/format.ts";
import { iconButton, toast } from "../ui/widgets.ts";

const LISTED_PROBLEMS = 50;

const OUTCOMES = {
  stored: "imported",
  updated: "updated",
  duplicate: "was already here",
  conflict: "has the UID of another series but different content; both are kept",
};

export class Imports {
  readonly element = h("div", { className: "imports", ariaLive: "polite" });
  readonly onFinished = new Listeners();
  readonly #client: Client;
  readonly #running = new Set<AbortController>();

  constructor(client: Client) {
    this.#client = client;
  }

  async start(files: File[], labels = false): Promise<void> {
    if (files.length === 0) return toast("There are no files in that.");
    const abort = new AbortController();
    const dismiss = (): void => {
      abort.abort();
      card.remove();
    };
    const bytes = files.reduce((sum, file) => sum + file.size, 0);
    const title = `${files.length === 1 ? files[0].name : counted(files.length, "file")} (${fileSize(bytes)})`;
    const [stage, bar] = [h("p", {}, "Uploading…"), h("progress", { ariaLabel: "Import" })];
    const card = h(
      "div",
      "import",
      h("strong", {}, title),
      iconButton("close", "Cancel the import", dismiss),
      stage,
      bar,
    );
    const finish = (failed: boolean, ...lines: Child[]): void => {
      card.classList.add(failed ? "failed" : "done");
      fill(card, h("strong", {}, title), iconButton("close", "Dismiss", dismiss), ...lines);
    };
    this.element.append(card);

    this.#running.add(abort);
    addEventListener("beforeunload", (event) => event.preventDefault(), { signal: abort.signal });
    try {
      const report = await this.#client.upload(files, {
        labels,
        signal: abort.signal,
        onProgress(progress) {
          stage.textContent = `${capitalised(progress.stage)}…`;
          bar.value = progress.progress || 0;
        },
      });
      finish(report.volumes.length === 0 || report.problems.length > 0, ...describe(report));
      this.onFinished.emit();
    } catch (error) {
      if (!isCancelled(error)) finish(true, h("p", "problem", sentence(error)));
    }
    this.#running.delete(abort);
    abort.abort();
  }

  cancel(): void {
    for (const abort of this.#running) abort.abort();
  }
}

function describe({ volumes, problems, ignored, message }: ImportReport): Child[] {
  const unlisted = problems.length - LISTED_PROBLEMS;
  return [
    ...volumes.map(({ id, kind, name, outcome }) =>
      h("p", {}, h("a", { href: linkTo({ [kind]: id }) }, name), ` ${OUTCOMES[outcome]}.`),
    ),
    message && problems.length === 0 && h("p", "problem", sentence(message)),
    ...problems
      .slice(0, LISTED_PROBLEMS)
      .map(({ file, reason }) => h("p", "problem", file ? `${file}: ${reason}` : sentence(reason))),
    unlisted > 0 && h("p", "problem", `And ${counted(unlisted, "more problem")}.`),
    ignored.length > 0 && h("p", {}, `Left out ${counted(ignored.length, "file")} without images.`),
  ];
}
