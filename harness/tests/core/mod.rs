//! The core's commands, which compare retry strategies in the simulator. A test runs the binary
//! and reads what it prints, such as `retrylab("scenario response-lost").exits(0)`.

mod bad_input;
mod explore;
mod formats;
mod homework;
mod lab;
mod load;
mod profile;
mod pull_request;
mod questions;
mod review;
mod scenario;
mod servers;
mod strategies;
mod teaching;
mod ui;
