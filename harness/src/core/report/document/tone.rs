//! How good or bad a piece of a report is, which a format may show as a colour.

/// Colour adds to what the words say; it never says anything alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Warning,
    Bad,
}
