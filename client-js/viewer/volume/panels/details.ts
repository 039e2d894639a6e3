// The Info tab: the patient, the study, and how the volume was taken and stored.
import type { Volume } from "../../../src/index.ts";
import { section } from "../../ui/controls.ts";
import { h, type Child } from "../../ui/dom.ts";
import { counted, date, joined, fileSize, number, patientName } from "../../ui/format.ts";

type Facts = Record<string, string | number | false | undefined>;

function table(title: string, facts: Facts): Child {
  const rows = Object.entries(facts).filter(([, value]) => value);
  return (
    rows.length > 0 &&
    section(
      title,
      h(
        "dl",
        {},
        ...rows.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, String(value))]),
      ),
    )
  );
}

export function detailsTab({ details, description, geometry }: Volume): HTMLElement {
  const spacings = description.spacing_mm.slice(0, details.dims[2] > 1 ? 3 : 2);
  return h(
    "div",
    "sections",
    table("Patient", {
      Name: details.patient_name && patientName(details),
      ID: details.patient_id,
      Born: date(details.patient_birth_date),
      Sex: details.patient_sex,
    }),
    table("Study", {
      Date: joined(date(details.study_date), details.study_time),
      Description: details.study_description,
      Accession: details.accession,
      UID: details.study_uid,
    }),
    table("Series", {
      Name: details.series_description ?? details.name,
      Number: details.series_number,
      Modality: details.modality,
      UID: details.series_uid,
    }),
    table("Image", {
      Voxels: details.dims.join(" × "),
      Frames: details.times > 1 && details.times,
      Spacing: spacings.some(Boolean)
        ? `${spacings.map((mm) => (mm ? number(mm) : "?")).join(" × ")} mm`
        : "Not given",
      Slices: joined(
        Boolean(description.thickness_mm) && `${number(description.thickness_mm!)} mm thick`,
        !geometry.regular && "unevenly spaced",
        geometry.gaps > 0 && counted(geometry.gaps, "gap"),
      ),
      Orientation: !geometry.oriented && "Not given",
      Values: `${number(description.min)} to ${number(description.max)} ${description.units ?? ""}`,
      Type: joined(
        details.type,
        details.channels > 1 && counted(details.channels, "channel"),
        details.labels && "labels",
      ),
      Stored: joined(fileSize(details.bytes), details.lossy ? "from a lossy source" : "lossless"),
    }),
  );
}
