// Stores the token and preferences in `localStorage`, or in memory if that is unavailable.

/** @type {Map<string, string>} */
const memoryStorage = new Map();

/** @param {string} name */
export function readStorage(name) {
  try {
    return localStorage.getItem(`vibe-hooks.${name}`) ?? undefined;
  } catch {
    return memoryStorage.get(name);
  }
}

/**
 * @param {string} name
 * @param {string} value
 */
export function writeStorage(name, value) {
  try {
    localStorage.setItem(`vibe-hooks.${name}`, value);
  } catch {
    memoryStorage.set(name, value);
  }
}
