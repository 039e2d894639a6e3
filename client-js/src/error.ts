/** Every failure of the library. `code` is one of the server's, "network" or "cancelled". */
export class VoxwireError extends Error {
  override readonly name = "VoxwireError";
  readonly code: string;
  /** Where a browser can sign in instead, relative to the server's base URL. */
  signIn?: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

export function cancelled(): VoxwireError {
  return new VoxwireError("cancelled", "the request was cancelled");
}

export function isCancelled(error: unknown): boolean {
  return error instanceof VoxwireError && error.code === "cancelled";
}

export function asVoxwireError(error: unknown, code: string): VoxwireError {
  if (error instanceof VoxwireError) return error;
  return new VoxwireError(code, error instanceof Error ? error.message : String(error));
}
