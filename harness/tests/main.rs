//! Tests of the `retrylab` binary, as a user runs it. They form one program, which links faster.

// Some of the shared helpers serve only the tests that need a Unix shell or signals.
#![cfg_attr(not(unix), allow(dead_code, unused_imports))]

mod act;
mod act_trouble;
mod bad_input;
#[cfg(unix)]
mod check_client;
mod check_server;
mod docs;
mod explore;
mod formats;
mod homework;
mod http;
mod install;
#[cfg(unix)]
mod jobs;
mod lab;
mod layers;
mod lint;
mod load;
#[cfg(unix)]
mod mcp;
mod profile;
#[cfg(unix)]
mod proxy;
mod review;
mod scenario;
#[cfg(unix)]
mod serve;
mod servers;
mod snapshots;
#[cfg(unix)]
mod started_server;
mod strategies;
mod stub;
mod support;
mod teaching;
mod tls;
mod ui;
mod wire;
