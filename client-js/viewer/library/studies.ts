// The catalogue lists series. People think in studies.
import type { Entry } from "../../src/index.ts";

/** In the order of first appearance. A volume that belongs to no study stands alone. */
export function groupByStudy(entries: Entry[]): Entry[][] {
  const studies = new Map<string, Entry[]>();
  for (const entry of entries) {
    const key = entry.study_uid ? `${entry.patient_id}/${entry.study_uid}` : entry.id;
    studies.set(key, [...(studies.get(key) ?? []), entry]);
  }
  const numberOf = (entry: Entry): number => Number(entry.series_number) || 0;
  return [...studies.values()].map((series) => series.sort((a, b) => numberOf(a) - numberOf(b)));
}

/** The series to open first: the largest that is not a label map. */
export function principalSeries(series: Entry[]): Entry {
  const weight = ({ dims, labels }: Entry): number => (labels ? 0 : dims[0] * dims[1] * dims[2]);
  return series.reduce((best, entry) => (weight(entry) > weight(best) ? entry : best));
}
