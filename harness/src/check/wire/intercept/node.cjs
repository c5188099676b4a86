// Node loads this before the user's program, and it sends that program's HTTP connections to retrylab's proxy.
//
// Node reads the proxy variables only from versions 22.21 and 24 on, and even then not for an agent that an SDK
// makes for itself. Only the address of the socket is changed, so TLS and the Host header still name the real host.
"use strict";

const channels = require("node:diagnostics_channel");
const http = require("node:http");
const net = require("node:net");

const proxyUrl = process.env.RETRYLAB_PROXY;
const letThrough = (process.env.RETRYLAB_LET_THROUGH ?? "").split(",");

// A connection to a database has to stay as it is. So one to an unusual port is taken only if an HTTP client opens it.
let isOpenedByHttpClient = false;

/** @param {string} host @param {number} port */
function staysDirect(host, port) {
  const name = net.isIPv6(host) ? `[${host}]` : host.toLowerCase().replace(/\.$/, "");
  const isLoopback = name === "localhost" || name === "[::1]" || (net.isIPv4(name) && name.startsWith("127."));
  return isLoopback || letThrough.includes(name) || letThrough.includes(`${name}:${port}`);
}

const { connect } = net.Socket.prototype;
/** @param {any[]} given */
net.Socket.prototype.connect = function (...given) {
  // `net.connect` hands its arguments on as one array.
  const list = Array.isArray(given[0]) ? given[0] : given;
  const options = list[0];
  const port = Number(options?.port);
  const isHttp = isOpenedByHttpClient || port === 80 || port === 443;
  isOpenedByHttpClient = false;
  if (proxyUrl && isHttp && options?.host && !options.path && !staysDirect(options.host, port)) {
    const proxy = new URL(proxyUrl);
    list[0] = { ...options, host: proxy.hostname, port: Number(proxy.port), family: 4, localAddress: undefined };
  }
  return Reflect.apply(connect, this, given);
};

function expectHttpConnection() {
  isOpenedByHttpClient = true;
  queueMicrotask(() => (isOpenedByHttpClient = false));
}

// This is `fetch`, and every other copy of undici.
channels.channel("undici:client:beforeConnect").subscribe(expectHttpConnection);

// This is `http` and `https`, with every agent.
const anyAgent = /** @type {any} */ (http.Agent.prototype);
const { createSocket } = anyAgent;
/** @param {unknown[]} given */
anyAgent.createSocket = function (...given) {
  expectHttpConnection();
  return createSocket.apply(this, given);
};
