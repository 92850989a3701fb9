// Small values that last as long as the tab. A browser that blocks site data throws at any use of them.

export function recall(name) {
  try {
    return sessionStorage.getItem(name);
  } catch {
    return null;
  }
}

export function remember(name, value) {
  try {
    sessionStorage.setItem(name, value);
  } catch {
    // It is asked for again after a reload.
  }
}
