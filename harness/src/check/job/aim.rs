//! Which calls of a run the faults of a script go to.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aim {
    /// Those with the numbers in the script, as a trace shows them.
    AsNumbered,
    /// The call at this place in the clean run is the script's submit 1, and its retries are the
    /// submits after that. It is known by what it is, so the order of the calls may change.
    At(usize),
}
