// What can be done with a series from the list: download it in some format, or delete it.
import type { Client, Entry, ExportFormat } from "../../src/index.ts";
import { download } from "../ui/dom.ts";
import { fileSize, patientName, seriesName } from "../ui/format.ts";
import { button, confirm, report, toast, type MenuItem } from "../ui/widgets.ts";

/** `changed` is called when the list is out of date. */
export function seriesActions(client: Client, entry: Entry, changed: () => void): MenuItem[] {
  const actions = {
    [`Download as .vxw (${fileSize(entry.bytes)})`]: () => save(client, entry),
    "Download as DICOM": entry.series_uid !== undefined && (() => save(client, entry, "dicom")),
    "Download as NIfTI": () => save(client, entry, "nii.gz"),
    "Download as NRRD": () => save(client, entry, "nrrd"),
    "Delete…": client.may("delete") && (() => remove(client, entry, changed)),
  };
  return Object.entries(actions).flatMap(([label, act]) =>
    act ? [{ label, run: () => act().catch(report) }] : [],
  );
}

async function save(client: Client, { id }: Entry, format?: ExportFormat): Promise<void> {
  const needsEvenSlices = format === "nii.gz" || format === "nrrd";
  const resample =
    needsEvenSlices && (await client.details(id)).description.positions_mm !== undefined;
  const warning =
    "The slices are unevenly spaced, which this format cannot hold. The file will have interpolated values.";
  if (resample && !(await confirm("Resample?", warning, "Download"))) return;
  download(
    String(await client.downloadUrl(id, format && { format, resample: resample || undefined })),
  );
}

async function remove(client: Client, entry: Entry, changed: () => void): Promise<void> {
  const question = `“${seriesName(entry)}” of ${patientName(entry)} will be deleted from the server.`;
  if (!(await confirm("Delete this series?", question, "Delete"))) return;
  await client.delete(entry.id);
  changed();
  const undo = (): Promise<void> =>
    client.restore(entry.id).then(() => {
      toast("The series is back.");
      changed();
    }, report);
  toast("The series was deleted.", button("Undo", undo));
}
