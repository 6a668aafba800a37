eval:
  cacheDir: fixtures_cache
  timeoutMs: 60000
