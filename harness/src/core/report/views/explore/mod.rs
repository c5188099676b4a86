//! What to say about a search of the strategies.
//!
//! A strategy counts as unbroken only if its search was complete. `retrylab explore` shows the fewest
//! faults for each harm and then those runs step by step, and `--server all` turns that into a grid.
//! The wording that a search of a real client shares with this one is in [`super::search`].

mod grid;
mod report;
