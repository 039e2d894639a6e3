// The Series tab: this patient's other series, to open, to compare with, or to lay over this one.
import type { Client, Entry } from "../../../src/index.ts";
import { groupByStudy } from "../../library/studies.ts";
import type { Thumbnails } from "../../library/thumbnails.ts";
import { section, type Controls } from "../../ui/controls.ts";
import { fill, h } from "../../ui/dom.ts";
import { date, joined, sentence, seriesFacts, seriesName } from "../../ui/format.ts";
import { button, confirm, notice } from "../../ui/widgets.ts";
import { framesDiffer } from "../subject.ts";
import type { Workspace } from "../workspace.ts";

const MOST_LISTED = 1000;

export function seriesTab(
  workspace: Workspace,
  controls: Controls,
  thumbnails: Thumbnails,
  open: (id: string) => void,
): HTMLElement {
  const element = h("div", "sections", notice("busy", "Looking for other series…"));
  const { details } = workspace.current.volume;
  const row = (entry: Entry): HTMLElement => {
    const actions =
      entry.id === details.id
        ? [h("span", "flag", "In view")]
        : [
            button("Open", () => open(entry.id), "chip"),
            ...companionButtons(workspace, controls, entry),
          ];
    const text = h(
      "div",
      {},
      h("strong", {}, seriesName(entry)),
      h("p", "hint", seriesFacts(entry)),
      h("div", "row", ...actions),
    );
    return h(
      "div",
      { className: "series-row", role: "group", ariaLabel: seriesName(entry) },
      thumbnails.element(entry.id),
      text,
    );
  };
  related(workspace.client, details).then(
    ({ own, unnamed }) => {
      const studies = groupByStudy(own).map((series) =>
        section(
          joined(date(series[0].study_date), series[0].study_description) || "Study",
          ...series.map(row),
        ),
      );
      fill(
        element,
        ...studies,
        unnamed.length > 0 && section("Without a patient", ...unnamed.map(row)),
      );
      controls.sync();
    },
    (error) => fill(element, notice("warning", "The series cannot be listed", sentence(error))),
  );
  return element;
}

/** Label maps and other plain files name no patient, so they are offered to every series. */
async function related(
  client: Client,
  { patient_id, study_uid }: Entry,
): Promise<{ own: Entry[]; unnamed: Entry[] }> {
  if (!client.may("list"))
    return { own: (await client.list({ study_uid, limit: MOST_LISTED })).volumes, unnamed: [] };
  const query = patient_id ? { patient_id } : study_uid ? { study_uid } : undefined;
  const [own, all] = await Promise.all([
    query && client.list({ ...query, limit: MOST_LISTED }),
    client.list({ limit: MOST_LISTED }),
  ]);
  return {
    own: own?.volumes ?? [],
    unnamed: all.volumes.filter((entry) => !entry.patient_id && !entry.study_uid),
  };
}

function companionButtons(workspace: Workspace, controls: Controls, entry: Entry): HTMLElement[] {
  const is = (key: "prior" | "overlay"): boolean => workspace.state[key]?.volume === entry.id;
  const compare = (): void =>
    workspace.change({ prior: is("prior") ? undefined : { volume: entry.id, linked: true } });
  const overlay = async (): Promise<void> => {
    if (is("overlay")) return workspace.change({ overlay: undefined });
    const force = framesDiffer(entry, workspace.current.volume.details);
    const warning =
      "The two series have different Frames of Reference, so their anatomy may not line up.";
    if (force && !(await confirm("Overlay anyway?", warning, "Overlay"))) return;
    workspace.change({ overlay: { volume: entry.id, opacity: 0.6, force } });
  };
  return [
    controls.pressed(button("Compare", compare, "chip"), () => is("prior")),
    controls.pressed(button("Overlay", overlay, "chip"), () => is("overlay")),
  ];
}
