//! Which service stood behind the faults. That decides what a result rests on, and which advice can work.

#[derive(Clone, Copy, PartialEq)]
pub enum ServiceBehind {
    /// The built-in one, as it is by default.
    HonoursKeys,
    /// The built-in one, with `--keys ignored`.
    IgnoresKeys,
    /// The one at `--upstream`.
    UsersOwn,
}
