//! Catches a panic of the client, in whichever of its tasks.
//!
//! tokio swallows the panic of a task that nobody joins, and its switch for that is unstable. A retry that
//! has died in such a task writes nothing, and would pass for safe. So a panic hook takes note of it.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    /// The message of this thread's first panic since [`catch`] began. All tasks of a client run on that thread.
    static FIRST: Cell<Option<String>> = const { Cell::new(None) };
}

/// Returns the message of the first panic during `work`, if there was one.
pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier_hook = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            // A thread that is ending has no locals left, and runs no client.
            let _ =
                FIRST.try_with(|first| first.set(first.take().or_else(|| Some(message_of(info.payload())))));
            earlier_hook(info);
        }));
    });
    FIRST.set(None);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    match FIRST.take() {
        Some(message) => Err(message),
        // A test may have put a hook of its own in the place of ours.
        None => result.map_err(|panic| message_of(&*panic)),
    }
}

fn message_of(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a value that is no text").to_owned()
}
