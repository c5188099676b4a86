//! Tests of the `retrylab` binary, as a user runs it. They form one program, which links faster.

// Some of the shared helpers serve only the tests that need a Unix shell or signals.
#![cfg_attr(not(unix), allow(dead_code, unused_imports))]

mod answers;
mod card;
mod check;
mod core;
mod docs;
mod install;
mod layers;
// The header of each file in `snapshots/` names this module's path.
mod snapshots;
mod support;
