// The list of studies: search, import, download and delete.
import { isCancelled, type Client, type Entry, type Query } from "../../src/index.ts";
import { linkTo } from "../shell/route.ts";
import type { Page } from "../shell/source.ts";
import { fill, h, type Child } from "../ui/dom.ts";
import * as format from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { button, iconButton, menu, notice, report } from "../ui/widgets.ts";
import { seriesActions } from "./actions.ts";
import { droppedFiles, pickFiles } from "./dropped.ts";
import type { Imports } from "./imports.ts";
import { OtherSources } from "./others.ts";
import { groupByStudy } from "./studies.ts";
import { Thumbnails } from "./thumbnails.ts";

const PAGE_SIZE = 100;
const TYPING_MS = 150;

export class LibraryPage implements Page {
  readonly element: HTMLElement;
  readonly #client: Client;
  readonly #imports: Imports;
  readonly #query: Query;
  readonly #thumbnails: Thumbnails;
  readonly #others: OtherSources;
  readonly #results = h("div", "studies", notice("busy", "Loading studies…"));
  readonly #count = h("span", { className: "count", role: "status" });
  /** Kept from one search to the next, with their thumbnails. */
  #tiles = new Map<string, HTMLElement>();
  #entries: Entry[] = [];
  #request = new AbortController();
  #typing = 0;
  readonly #stopListening: () => void;

  /** The search boxes write to `query`. */
  constructor(client: Client, imports: Imports, query: Query, signOut: () => void) {
    this.#client = client;
    this.#imports = imports;
    this.#query = query;
    this.#thumbnails = new Thumbnails(client);
    this.#others = new OtherSources(client, this.#thumbnails);
    this.#stopListening = imports.onFinished.add(() => void this.#load());
    const search = this.#filter("q", {
      type: "search",
      ariaLabel: "Search",
      placeholder: "Patient, ID, description, modality or accession",
    });
    this.element = h(
      "div",
      {
        className: "page library",
        onpointermove: () => client.prepare(),
        onkeydown: () => client.prepare(),
      },
      h(
        "header",
        "bar",
        h("div", "brand", icon("logo"), "voxwire"),
        this.#importButton(),
        client.session.name && h("span", "hint", client.session.name),
        button("Sign out", signOut, "quiet"),
      ),
      h(
        "main",
        {},
        h("div", "row", h("h1", {}, "Studies"), this.#count),
        h(
          "div",
          { className: "filters", role: "search" },
          h("label", "search", icon("search"), search),
          h("label", "row", "From", this.#filter("date_from", { type: "date", max: "9999-12-31" })),
          h("label", "row", "To", this.#filter("date_to", { type: "date", max: "9999-12-31" })),
        ),
        this.#others.element,
        this.#results,
      ),
      imports.element,
      h(
        "div",
        "drop-hint",
        notice("upload", "Drop to import", "Folders, archives and single files"),
      ),
    );
    if (client.may("upload")) this.#acceptDrops();
    client.prepare();
    void this.#load();
  }

  close(): void {
    clearTimeout(this.#typing);
    this.#request.abort();
    this.#thumbnails.close();
    this.#stopListening();
  }

  #filter(key: "q" | "date_from" | "date_to", properties: Partial<HTMLInputElement>): HTMLElement {
    const input = h("input", {
      ...properties,
      value: this.#query[key] ?? "",
      autocomplete: "off",
      spellcheck: false,
    });
    input.oninput = () => {
      this.#query[key] = input.value.trim();
      clearTimeout(this.#typing);
      this.#typing = window.setTimeout(() => void this.#load(), TYPING_MS);
    };
    return input;
  }

  #importButton(): Child {
    if (!this.#client.may("upload")) return undefined;
    const pick =
      (folder: boolean, labels = false) =>
      () =>
        pickFiles(folder, (files) => void this.#imports.start(files, labels));
    const items = [
      { label: "Files or archives…", run: pick(false) },
      { label: "A folder…", run: pick(true) },
      { label: "A label map…", run: pick(false, true) },
    ];
    return button("Import", (event) => menu(event, items), "primary", "upload");
  }

  #acceptDrops(): void {
    const { element } = this;
    element.ondragover = ({ dataTransfer }) =>
      void element.classList.toggle("dropping", dataTransfer?.types.includes("Files"));
    element.ondragleave = ({ relatedTarget }) =>
      void (relatedTarget ?? element.classList.remove("dropping"));
    element.ondrop = ({ dataTransfer }) => {
      element.classList.remove("dropping");
      if (dataTransfer?.types.includes("Files"))
        droppedFiles(dataTransfer).then((files) => this.#imports.start(files), report);
    };
  }

  /** `earlier` are the entries to keep above the new page. */
  async #load(earlier: Entry[] = []): Promise<void> {
    this.#request.abort();
    const { signal } = (this.#request = new AbortController());
    try {
      const [{ total, volumes }] = await Promise.all([
        this.#client.list({ ...this.#query, offset: earlier.length, limit: PAGE_SIZE }, signal),
        earlier.length || this.#others.load(this.#query, signal),
      ]);
      this.#entries = [...earlier, ...volumes];
      this.#show(total);
    } catch (error) {
      if (isCancelled(error)) return;
      const retry = button("Try again", () => this.#load(earlier), "primary");
      fill(
        this.#results,
        notice("warning", "The studies cannot be listed", format.sentence(error), retry),
      );
    }
  }

  #show(total: number): void {
    this.#count.textContent = total ? `${total.toLocaleString("en")} series` : "";
    if (total === 0) return fill(this.#results, this.#others.isEmpty && this.#emptyNotice());
    const keyOf = (entry: Entry): string => `${entry.id}/${entry.version}`;
    this.#tiles = new Map(
      this.#entries.map((entry) => [
        keyOf(entry),
        this.#tiles.get(keyOf(entry)) ?? this.#tile(entry),
      ]),
    );
    fill(
      this.#results,
      ...groupByStudy(this.#entries).map((series) =>
        h(
          "article",
          "study",
          studyHeading(series[0]),
          h("div", "tiles", ...series.map((entry) => this.#tiles.get(keyOf(entry)))),
        ),
      ),
      this.#entries.length < total && button("Show more", () => this.#load(this.#entries)),
    );
  }

  #emptyNotice(): HTMLElement {
    if (Object.values(this.#query).some(Boolean))
      return notice("search", "No studies match", "Try fewer words, or a wider range of dates.");
    if (!this.#client.may("upload")) return notice("logo", "No studies yet");
    return notice(
      "upload",
      "No studies yet",
      "Drop a DICOM folder, an archive, a volume or a structure anywhere on this page.",
      this.#importButton(),
    );
  }

  #tile(entry: Entry): HTMLElement {
    const name = format.seriesName(entry);
    const items = seriesActions(this.#client, entry, () => void this.#load());
    return h(
      "div",
      "tile",
      h(
        "a",
        { href: linkTo({ volume: entry.id }), title: name, draggable: false },
        this.#thumbnails.element(entry.id),
        h("strong", {}, name),
        h("span", {}, format.seriesFacts(entry)),
        h(
          "span",
          "flag",
          format.joined(entry.lossy && "Lossy source", entry.conflict_of && "UID conflict"),
        ),
      ),
      iconButton("more", `Actions for ${name}`, (event) => menu(event, items)),
    );
  }
}

function studyHeading(entry: Entry): HTMLElement {
  return h(
    "header",
    {},
    h("h2", {}, format.patientName(entry)),
    h("p", {}, format.patientFacts(entry)),
    h("p", "what", format.joined(format.date(entry.study_date), entry.study_description)),
    entry.accession && h("p", {}, `Accession ${entry.accession}`),
  );
}
