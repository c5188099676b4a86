//! `lint`: checks agent tool definitions for what makes a retry unsafe.
//!
//! It only reads definitions, and calls no tool. A missing class is an error, and all else is a warning.
//! A finding that rests on a guess from the tool's name says so.
//!
//! For example, a `create_order` that declares nothing and takes no key gets the error
//! `undeclared-side-effects`, and `missing-key` as a guess.

mod arguments;
mod findings;
mod guess;
mod prose;
mod report;

pub use self::arguments::Arguments;
