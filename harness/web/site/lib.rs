//! The page's API as WebAssembly. `worker.js` writes a question into one buffer, and reads the answer from it.
//!
//! Text goes in and text comes out, so three functions are enough, and the build needs no binding tool.

// Only `no_mangle` needs this. No block here is unsafe.
#![allow(unsafe_code)]

use std::cell::RefCell;

use retrylab::api::{NoMeter, Question};

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Gives the buffer this length, and returns where it starts.
#[unsafe(no_mangle)]
pub extern "C" fn resize(length: usize) -> *mut u8 {
    BUFFER.with_borrow_mut(|buffer| {
        buffer.resize(length, 0);
        buffer.as_mut_ptr()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn length() -> usize {
    BUFFER.with_borrow(Vec::len)
}

/// Replaces `PATH?QUERY` in the buffer with its answer. If it returns false, that is the reason for a refusal.
#[unsafe(no_mangle)]
pub extern "C" fn answer() -> bool {
    let (is_answer, text) = match answer_to(&String::from_utf8_lossy(&BUFFER.take())) {
        Ok(json) => (true, json),
        Err(reason) => (false, reason),
    };
    BUFFER.set(text.into_bytes());
    is_answer
}

fn answer_to(target: &str) -> Result<String, String> {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let question = Question::new(path, query).ok_or("There is nothing at this path.")?;
    question.answer(&NoMeter).map_err(|error| error.to_string())
}
