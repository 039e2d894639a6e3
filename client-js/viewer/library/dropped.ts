// Files from a drop or a file picker, with the folders that they lie in.
import { h } from "../ui/dom.ts";

/** Call during the drop event: its items are gone afterwards. */
export async function droppedFiles(transfer: DataTransfer): Promise<File[]> {
  const found = [...transfer.items].map(async (item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesUnder(entry) : file ? [file] : [];
  });
  return (await Promise.all(found)).flat();
}

async function filesUnder(entry: FileSystemEntry): Promise<File[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) =>
      (entry as FileSystemFileEntry).file(resolve, reject),
    );
    return [new File([file], entry.fullPath.slice(1))];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const batches: File[][] = [];
  // A folder is read a hundred entries at a time.
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    if (entries.length === 0) return batches.flat();
    batches.push(...(await Promise.all(entries.map(filesUnder))));
  }
}

export function pickFiles(folder: boolean, take: (files: File[]) => void): void {
  const input = h("input", { type: "file", multiple: true, webkitdirectory: folder });
  input.onchange = () => take([...input.files!]);
  input.click();
}
