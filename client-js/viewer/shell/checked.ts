// Readers for JSON from links and from other people's browsers. Each returns a value or throws.

export type Reader<Value> = (json: unknown) => Value;

function checked<Value>(test: (json: unknown) => boolean): Reader<Value> {
  return (json) => {
    if (!test(json)) throw new Error("the view is damaged");
    return json as Value;
  };
}

export const boolean = checked<boolean>((json) => typeof json === "boolean");
export const name = checked<string>(
  (json) => typeof json === "string" && /^[\w-]{1,64}$/.test(json),
);

export const number = (low = -1e300, high = 1e300): Reader<number> =>
  checked((json) => typeof json === "number" && json >= low && json <= high);

export const index = (count: number): Reader<number> =>
  checked((json) => Number.isInteger(json) && (json as number) >= 0 && (json as number) < count);

export const oneOf = <Value>(values: readonly Value[]): Reader<Value> =>
  checked((json) => values.includes(json as Value));

export function optional<Value>(read: Reader<Value>): Reader<Value | undefined> {
  return (json) => (json === undefined ? undefined : read(json));
}

export function list<Value>(read: Reader<Value>, least: number, most: number): Reader<Value[]> {
  const readArray = checked<unknown[]>(
    (json) => Array.isArray(json) && json.length >= least && json.length <= most,
  );
  return (json) => readArray(json).map((item) => read(item));
}

export function tuple<Values extends unknown[]>(
  ...readers: { [I in keyof Values]: Reader<Values[I]> }
): Reader<Values> {
  const readArray = list((item) => item, readers.length, readers.length);
  return (json) => readArray(json).map((item, i) => readers[i](item)) as Values;
}

/** Keys without a reader are dropped. */
export function object<Value>(readers: {
  [Key in keyof Required<Value>]: Reader<Value[Key]>;
}): Reader<Value> {
  const readObject = checked<Record<string, unknown>>(
    (json) => typeof json === "object" && json !== null,
  );
  return (json) => {
    const fields = readObject(json);
    const entries = Object.entries<Reader<unknown>>(readers);
    return Object.fromEntries(entries.map(([key, read]) => [key, read(fields[key])])) as Value;
  };
}

/** Adds a condition to a reader. */
export function where<Value>(read: Reader<Value>, holds: (value: Value) => boolean): Reader<Value> {
  return (json) => checked<Value>((value) => holds(value as Value))(read(json));
}
