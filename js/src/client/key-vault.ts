// Stores secret keys in IndexedDB, each encrypted under a WebCrypto key that scripts can use but cannot export.
import { FheatherError, kindOf } from "../error.js";

interface Sealed {
  readonly wrapping: CryptoKey;
  readonly iv: Uint8Array<ArrayBuffer>;
  readonly box: ArrayBuffer;
}

const STORE = "keys";

function settled(target: IDBRequest | IDBTransaction, success: string, failure: string): Promise<unknown> {
  return new Promise((resolve, reject) => {
    target.addEventListener(success, resolve);
    target.addEventListener(failure, () => {
      reject(target.error ?? new Error(failure));
    });
  });
}

/** Runs `work` in one transaction, which no other tab's can interleave with, and waits until it is on disk. */
async function transact<T>(name: unknown, work: (store: IDBObjectStore, name: string) => T): Promise<T> {
  if (typeof name !== "string") {
    throw new FheatherError("invalid-value", `a key's name must be a string, not ${kindOf(name)}`);
  }
  let database: IDBDatabase | undefined;
  try {
    // Outside a secure context there is no `subtle`, and a stored key would seem damaged.
    if (!("subtle" in crypto)) throw new TypeError("crypto.subtle is absent");
    const opening = indexedDB.open("fheather", 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
    await settled(opening, "success", "error");
    database = opening.result;
    const transaction = database.transaction(STORE, "readwrite", { durability: "strict" });
    const outcome = work(transaction.objectStore(STORE), name);
    await settled(transaction, "complete", "abort");
    return outcome;
  } catch (cause) {
    if ((cause as Error | undefined)?.name === "VersionError") {
      const message = "a later version of fheather has stored this browser's keys; reload the page, or update fheather";
      throw new FheatherError("unsupported-version", message, { cause });
    }
    const message =
      "keeping a key needs IndexedDB with room in it, and a page on https or localhost; " +
      "elsewhere, store client.export() yourself and use Client.import";
    throw new FheatherError("unsupported-runtime", message, { cause });
  } finally {
    database?.close();
  }
}

/**
 * Loads the secret stored under `name`, which the caller must wipe. Returns undefined if there is none, and null if the
 * record is damaged.
 */
export async function loadSecret(name: string): Promise<Uint8Array | undefined | null> {
  const sealed = (await transact(name, (store, key) => store.get(key))).result as Sealed | undefined;
  try {
    if (sealed === undefined) return undefined;
    return new Uint8Array(await crypto.subtle.decrypt({ name: "AES-GCM", iv: sealed.iv }, sealed.wrapping, sealed.box));
  } catch {
    return null;
  }
}

async function seal(secret: Uint8Array<ArrayBuffer>): Promise<Sealed> {
  const wrapping = await crypto.subtle.generateKey({ name: "AES-GCM", length: 256 }, false, ["encrypt", "decrypt"]);
  const iv = crypto.getRandomValues(new Uint8Array(12));
  return { wrapping, iv, box: await crypto.subtle.encrypt({ name: "AES-GCM", iv }, wrapping, secret) };
}

/** Stores a secret, and wipes the caller's copy. An existing secret is kept unless `replace` is set. */
export async function saveSecret(name: string, secret: Uint8Array<ArrayBuffer>, replace: boolean): Promise<void> {
  const sealed = await seal(secret).finally(() => secret.fill(0));
  await transact(name, (store, key) => {
    const counting = store.count(key);
    counting.onsuccess = () => {
      if (replace || counting.result === 0) store.put(sealed, key);
    };
  });
}

export async function deleteSecret(name: string): Promise<void> {
  await transact(name, (store, key) => store.delete(key));
}
