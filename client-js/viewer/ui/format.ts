// How names, dates and numbers are written.
import type { Entry } from "../../src/index.ts";

const DATES = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });

export const joined = (...parts: (string | false | undefined)[]): string =>
  parts.filter(Boolean).join(" · ");
export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function sentence(error: unknown): string {
  return `${capitalised(error instanceof Error ? error.message : String(error)).replace(/\.$/, "")}.`;
}

/** DICOM writes Family^Given^Middle, once for each script, with "=" between. */
export function patientName(entry: Entry): string {
  const spellings = (entry.patient_name ?? "").split("=").map((spelling) => {
    const [family, ...rest] = spelling.split("^");
    return [family, rest.filter(Boolean).join(" ")].filter(Boolean).join(", ");
  });
  return joined(...spellings) || (entry.patient_id ? "Unnamed patient" : entry.name);
}

export function patientFacts({ patient_id, patient_sex, patient_birth_date }: Entry): string {
  return joined(
    patient_id && `ID ${patient_id}`,
    patient_sex,
    patient_birth_date && `born ${date(patient_birth_date)}`,
  );
}

export const seriesName = (entry: Entry): string => entry.series_description || entry.name;

export function seriesFacts({ modality, dims, times, labels }: Entry): string {
  const size = dims.slice(0, dims[2] > 1 ? 3 : 2).join("×");
  return joined(labels ? "Labels" : modality, size, times > 1 && `${times} frames`);
}

/** With the month in letters, which reads the same in every country. */
export function date(text = ""): string {
  const time = Date.parse(text.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3"));
  return Number.isNaN(time) ? text : DATES.format(time);
}

/** Whole numbers in full, and others to about four digits. */
export function number(value: number): string {
  return String(Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4)));
}

export function fileSize(bytes: number): string {
  if (bytes < 1e6) return `${Math.ceil(bytes / 1e3)} KB`;
  return `${(bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0)} MB`;
}
