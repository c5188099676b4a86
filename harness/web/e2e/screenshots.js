// Saves a picture of each view into a folder: node e2e/screenshots.js FOLDER

import { join } from "node:path";
import { start } from "./support.js";

const VIEWS = {
  compare: "#compare",
  client: "#compare?view=client&step=3",
  servers: "#compare?scenario=server-crash",
  copies: "#compare?scenario=double-click",
  layers: "#compare?scenario=outage&strategy=idempotent,three-layers&step=14",
  lab: "#lab",
  storm: "#lab?workers=25&event=stall&chart=retry-budget",
  explore: "#explore",
  grid: "#explore?server=all",
};

const app = await start();
for (const [colorScheme, width, height] of [["light", 1440, 900], ["dark", 1440, 900], ["light", 390, 844]]) {
  for (const [name, address] of Object.entries(VIEWS)) {
    const { page } = await app.open(address, { colorScheme, viewport: { width, height } });
    await page.screenshot({ path: join(process.argv[2], `${name}-${colorScheme}-${width}.png`), fullPage: name !== "compare" });
    await page.context().close();
  }
}
await app.stop();
