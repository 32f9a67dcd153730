// A content script cannot be a module, but it can load one.
(async () => {
  const { shareTab } = await import('./page/extension.js');
  const { Reader } = await import('./reader.js');
  shareTab();
  // A real extension would let its model choose. This one waits for a page to ask.
  if (new URLSearchParams(location.search).has('reader')) {
    const reader = new Reader();
    for (const { name } of reader.getCapabilities()) await reader.executeCapability(name);
  }
})();
