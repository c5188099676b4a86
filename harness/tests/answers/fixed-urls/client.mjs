// Posts an order to a fixed HTTPS URL, in up to three attempts: client.mjs LIBRARY buggy|fixed.
import { randomUUID } from "node:crypto";
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { rootCertificates } from "node:tls";

const url = "https://api.shop.invalid/orders";
const order = { item: "book" };
const headers = (key) => ({ "Content-Type": "application/json", "Idempotency-Key": key });

async function withFetch(key, to) {
  const signal = AbortSignal.timeout(2000);
  const reply = await fetch(to, { method: "POST", headers: headers(key), body: JSON.stringify(order), signal });
  if (!reply.ok) throw new Error(`status ${reply.status}`);
  await reply.json();
}

function withHttps(key, to, agent) {
  return new Promise((resolve, reject) => {
    const request = https.request(to, { method: "POST", headers: headers(key), timeout: 2000, agent }, (reply) => {
      reply.on("error", reject).on("end", reply.statusCode < 300 ? resolve : reject).resume();
    });
    request.on("timeout", () => request.destroy()).on("error", reject).end(JSON.stringify(order));
  });
}

const libraries = {
  fetch: (key) => withFetch(key, url),
  "fetch-on-another-port": (key) => withFetch(key, "http://api.shop.invalid:8080/orders"),
  https: (key) => withHttps(key, url),
  "own-agent": (key) => withHttps(key, "https://api.shop.invalid:8443/orders", new https.Agent()),
  "own-roots": (key) => withHttps(key, url, new https.Agent({ ca: rootCertificates.slice(0, 1) })),
  async axios(key) {
    const { default: axios } = await import("axios");
    await axios.post(url, order, { headers: headers(key), timeout: 2000 });
  },
  async stripe(key) {
    const { default: Stripe } = await import("stripe");
    const stripe = new Stripe("sk_test_1", { host: "api.stripe.invalid", maxNetworkRetries: 0 });
    await stripe.charges.create({ amount: 100, currency: "eur" }, { idempotencyKey: key });
  },
};

const [library, form] = process.argv.slice(2);
for (let attempt = 0; attempt < 3; attempt++) {
  try {
    await libraries[library](form === "fixed" ? process.env.INTENT_ID : randomUUID());
    process.exit(0);
  } catch (error) {
    console.error(String(error));
  }
  await sleep(200 * attempt);
}
process.exit(75);
