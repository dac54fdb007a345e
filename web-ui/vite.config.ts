import { defineConfig } from 'vite';

const server = process.env.WHARF_URL ?? 'http://127.0.0.1:8080';

export default defineConfig({
  // The server puts a new nonce in this word's place each time it serves the page.
  html: { cspNonce: 'WHARF_NONCE' },
  build: {
    // The content security policy allows no data: address.
    assetsInlineLimit: 0,
    // The first with light-dark(). For older ones it would be rewritten into a form that ignores the chosen theme.
    cssTarget: ['chrome123', 'firefox120', 'safari17.5'],
    chunkSizeWarningLimit: 2000,
    reportCompressedSize: false,
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
  server: { proxy: { '/api': server, '/auth/': server } },
});
