//! Tests of the `retrylab` binary, as a user runs it. They form one program, which links faster.

mod bad_input;
mod docs;
mod explore;
mod formats;
mod lab;
mod lint;
mod profile;
mod scenario;
mod snapshots;
mod strategies;
mod support;
mod wire;
