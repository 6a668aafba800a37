x-shop: &shop
  kind: web
  fixture: shop
  setup: npm install --no-audit --no-fund
  start: PORT=$RATCHET_PORT node server.js
  readiness:
    url: http://127.0.0.1:$RATCHET_PORT/
    timeoutMs: 30000

features/basket#adding-up:
  <<: *shop
  spec: e2e/adding-up.spec.js

features/basket#emptying:
  <<: *shop
  spec: e2e/emptying.spec.js
