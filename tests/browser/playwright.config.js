import { defineConfig } from "@playwright/test";
import { getLaunchOptions } from "./support/chromium.js";

export default defineConfig({
  testDir: "specs",
  forbidOnly: true,
  reporter: "list",
  // No test measures time, so the timeouts are generous to tolerate a loaded machine.
  timeout: 240_000,
  expect: { timeout: 20_000 },
  use: {
    launchOptions: getLaunchOptions(),
    viewport: { width: 1440, height: 900 },
    contextOptions: { reducedMotion: "reduce" },
    actionTimeout: 20_000,
    screenshot: "only-on-failure",
  },
});
