// Handles, which stand for values that a server stores: their types, and their checks.
import { isRecord } from "../arguments.js";
import { FheatherError, kindOf, quote } from "../error.js";
import type { ScalarType } from "../values/scalars.js";
import type { Described, Inputs, Outputs, Types, ValueType } from "../values/types.js";

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- only `any` fits every type, and is fitted by each
type AnyType = any;

/**
 * Stands for one encrypted value on a server. It is plain JSON and holds no secret, so keep it anywhere.
 * A `Handle` with no type argument fits any input, and its type is checked when it is used.
 *
 * @example
 * ```ts
 * import type { Handle } from "fheather";
 *
 * const balanceOf = (row: { balance: string }) => JSON.parse(row.balance) as Handle<"u32">;
 * ```
 */
export interface Handle<T extends ValueType = AnyType> {
  /** The key that the value is encrypted under. */
  readonly keyId: string;
  /** The server's name for the stored file. */
  readonly id: string;
  /** The value's name in that file. */
  readonly field: string;
  readonly type: T;
}

type HandleOf<T extends ValueType> = ValueType extends T ? Handle : Handle<T>;

/**
 * A handle for each of the given fields, as `server.store` gives.
 *
 * @example
 * ```ts
 * import type { Handles } from "fheather";
 *
 * const incomeOf = (applicant: Handles<{ income: "u32"; debt: "u32" }>) => applicant.income;
 * ```
 */
export type Handles<T extends Types = Types> = { readonly [Name in keyof T]: HandleOf<T[Name]> };

/**
 * One stored upload or result, from `server.list`.
 *
 * @example
 * ```ts
 * import type { StoredValue } from "fheather";
 *
 * const describe = ({ name, fields }: StoredValue) => `${name}: ${Object.keys(fields).join(", ")}`;
 * ```
 */
export interface StoredValue {
  /** The label that it was stored under. That of kept outputs is empty. */
  readonly name: string;
  /** The fields that have not been deleted. */
  readonly fields: Handles;
  /** When it was stored, in milliseconds since 1970. It is absent if a server of version 0.1.0 stored it. */
  readonly storedAt?: number;
}

/** A handle whose value decrypts to `Out`. Its range is checked when it is used. */
type HandleFor<Out> = Handle<Described<unknown, Out>>;

/** For a record, a row of `server.list` with its members. For an array, a list of what stands for its elements. */
type StoredDescribed<Out> =
  | HandleFor<Out>
  | (Out extends readonly (infer Element)[]
      ? | Handle<`${ScalarType}[${number}]`>
        | readonly (HandleFor<Out> | StoredDescribed<Element> | Handle<Exclude<ValueType, Described>>)[]
      : Out extends object
        ? StoredValue
        : never);

/** A handle of the type, or for an array a list of handles of elements or of shorter arrays. */
type Stored<T extends ValueType> = T extends `${infer Element extends ScalarType}[${number}]`
  ? Handle<T> | readonly Handle<Element | `${Element}[${number}]`>[]
  : T extends Described<unknown, infer Out>
    ? StoredDescribed<Out>
    : Handle<T>;

/** Handles whose names are known only at run time, such as those of `server.list`. They are checked then. */
export type Untyped<Given> = string extends keyof Given ? Given : never;

export type StoredInputs<T extends Types> = { readonly [Name in keyof T]: Stored<T[Name]> };

/**
 * What `server.run` accepts for fields of the given types: for each a clear value, a handle, or a list of handles.
 *
 * @example
 * ```ts
 * import type { Handle, RunInputs } from "fheather";
 *
 * const inputs = (bids: Handle<"u16">[]): RunInputs<{ bids: "u16[20]"; reserve: "u16" }> => ({ bids, reserve: 100 });
 * ```
 */
export type RunInputs<T extends Types> = { readonly [Name in keyof T]: Inputs<T>[Name] | Stored<T[Name]> };

/**
 * What `server.run` gives for outputs of the given types: a handle for those in `Keep`, and else the clear value.
 *
 * @example
 * ```ts
 * import type { RunOutputs } from "fheather";
 *
 * const show = ({ paid, balance }: RunOutputs<{ paid: "bool"; balance: "u32" }, "balance">) => paid && balance.id;
 * ```
 */
export type RunOutputs<T extends Types, Keep extends keyof T = never> = string extends keyof T
  ? Outputs<T> & Handles<Pick<T, Keep>>
  : { -readonly [Name in keyof T]: Name extends Keep ? Handle<T[Name]> : Outputs<T>[Name] };

/** The server's limit. */
const MAX_LABEL_BYTES = 200;

export function isHandle(value: unknown): value is Handle {
  if (!isRecord(value) || ![value.keyId, value.id, value.field, value.type].every((part) => typeof part === "string")) {
    return false;
  }
  // An id made only of dots would act as a relative step in a URL's path, and a lone surrogate cannot be put in a URL.
  return /[^.]/.test(value.id as string) && !/\p{Cs}/u.test([value.id, value.field].join());
}

/** Whether it is a row of `server.list`. */
export function isRow(value: unknown): value is StoredValue {
  return isRecord(value) && isRecord(value.fields) && Object.values(value.fields).some(isHandle);
}

/**
 * Checks a handle, and returns a copy without any extra members, since it may be sent to the server. `input` is the
 * program's name for the value.
 */
export function checkHandle(value: unknown, ownKeyId: string, input?: string): Handle {
  const what = input === undefined ? "the handle" : `the handle for field ${quote(input)}`;
  if (!isHandle(value)) {
    const message = `${what} must be one { keyId, id, field, type } from store, keep or a row's fields, not ${kindOf(value)}`;
    throw new FheatherError("invalid-value", message, { field: input });
  }
  const { keyId, id, field, type } = value as Handle<ValueType>;
  if (keyId !== ownKeyId) {
    throw new FheatherError("wrong-key", `${what} is of the key ${quote(keyId)}, not of ${ownKeyId}`, { field: input });
  }
  return { keyId, id, field, type };
}

/** Checks the name of a stored value or of a program, or a prefix of such a name. */
export function checkLabel(text: unknown, what: string): void {
  if (typeof text !== "string" || /\p{Cs}/u.test(text) || new TextEncoder().encode(text).length > MAX_LABEL_BYTES) {
    throw new FheatherError("invalid-value", `${what} must be a string of at most ${MAX_LABEL_BYTES} bytes of UTF-8`);
  }
}
