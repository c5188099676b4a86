// Saves a picture of each view into a folder: node e2e/screenshots.js FOLDER

import { join } from "node:path";
import { start } from "./support.js";

const app = await start();
for (const [colorScheme, width, height] of [["light", 1440, 1104], ["dark", 1440, 1104], ["light", 390, 1900]]) {
  for (const [view, state] of [["compare", ""], ["lab", "?mission=slow-downstream"], ["explore", ""]]) {
    const { page } = await app.open(`#${view}${state}`, { colorScheme, viewport: { width, height } });
    await page.screenshot({ path: join(process.argv[2], `${view}-${colorScheme}-${width}.png`) });
  }
}
await app.stop();
