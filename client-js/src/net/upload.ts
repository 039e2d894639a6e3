// Sends files as one import, and follows its progress.
import { cancelled } from "../error.ts";
import type { ImportReport } from "../types.ts";
import { refusal, unreachable, type Http } from "./http.ts";

export interface UploadProgress {
  /** "uploading", then the server's stages. */
  stage: string;
  /** From 0 to 1. */
  progress: number;
}

export interface UploadOptions {
  /** The values name things, and must never be interpolated. */
  labels?: boolean;
  signal?: AbortSignal;
  onProgress?: (progress: UploadProgress) => void;
}

interface Exchange extends UploadOptions {
  url: URL;
  headers: Record<string, string>;
  body: FormData;
  /** Takes all of the answer that has come so far. */
  onText: (text: string) => void;
}

type Answer = [status: number, text: string];

export async function upload(
  http: Http,
  files: Iterable<File>,
  options: UploadOptions,
): Promise<ImportReport> {
  const body = new FormData();
  for (const file of files) body.append("file", file, file.webkitRelativePath || file.name);
  const exchange: Exchange = {
    ...options,
    url: http.url("api/volumes", { labels: options.labels || undefined }),
    headers: { ...http.headers, Accept: "application/x-ndjson" },
    body,
    onText(text) {
      const line = text.split("\n").at(-2);
      if (line?.includes('"progress"')) options.onProgress?.(JSON.parse(line) as UploadProgress);
    },
  };
  // Only XMLHttpRequest tells how far a browser's upload has come, and Node lacks it.
  const send = typeof XMLHttpRequest === "function" ? sendFromBrowser : sendWithFetch;
  const [status, text] = await send(exchange).catch(() => {
    throw options.signal?.aborted ? cancelled() : unreachable();
  });
  const last = text.trimEnd().split("\n").at(-1) ?? "";
  if (status !== 200 || !last.includes('"volumes"')) throw refusal(status, last);
  return JSON.parse(last) as ImportReport;
}

function sendFromBrowser({
  url,
  headers,
  body,
  signal,
  onProgress,
  onText,
}: Exchange): Promise<Answer> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open("POST", url);
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded, total }) =>
      onProgress?.({ stage: "uploading", progress: loaded / total });
    request.onprogress = () => onText(request.responseText);
    request.onload = () => resolve([request.status, request.responseText]);
    request.onerror = request.onabort = () => reject(unreachable());
    signal?.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

async function sendWithFetch({ url, headers, body, signal, onText }: Exchange): Promise<Answer> {
  const response = await fetch(url, { method: "POST", headers, body, signal });
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  for (let part = await reader.read(); !part.done; part = await reader.read())
    onText((text += part.value));
  return [response.status, text];
}
