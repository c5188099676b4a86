//! A report for people to read, before it has a format. All its strings are plain text.
//!
//! A view says what each [`Block`] is, and never wraps, escapes or colours it. That is left to the format.
//!
//! ```text
//! document.title("Response lost after commit");
//! document.table(["Strategy", "Calls"], [vec![Cell::text("Blind retry"), Cell::number(2)]]);
//! document.closing("Lesson", "No answer does not mean no ticket.");
//! ```

mod card;
mod line;
mod suite;
mod tone;

pub use card::{Card, Fact, Section, Unit};
pub use line::{Actor, Arrow, Line};
pub use suite::{Case, Problem, Suite};
pub use tone::Tone;

pub use crate::core::model::diff::DiffLine;
use crate::core::model::profile::Receipt;

#[derive(Clone, Debug)]
pub enum Block {
    Title(String),
    /// A name, and a few words about it.
    Heading(String, String),
    Paragraph(String),
    /// A paragraph that starts with a word such as "Lesson".
    Labelled(Labelled),
    /// A label and a shell command. It is never wrapped, so that it can be copied.
    Command(&'static str, String),
    /// The last lines of a program's output. They change from run to run, so only text shows them.
    Excerpt(&'static str, String),
    Table(Table),
    Diff(Vec<DiffLine>),
    Trace(Vec<Line>),
    Receipt(Box<Receipt>),
}

#[derive(Clone, Debug)]
pub struct Labelled {
    pub label: String,
    pub tone: Tone,
    pub text: String,
    pub role: Role,
}

/// How a labelled paragraph relates to the blocks around it. The layout follows from this alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It forms a list with the labelled paragraphs next to it.
    Item,
    /// It is an item that explains the trace above it, and stays with that trace.
    Explanation,
    /// It ends a part of the report, so what follows is set apart from it.
    Closing,
}

#[derive(Clone, Debug, Default)]
pub struct Document {
    pub blocks: Vec<Block>,
    /// Its times are from a real clock and differ from run to run, so Markdown leaves them out.
    pub hides_times: bool,
    /// Where a terminal shows the first table again.
    pub table_again_at: Option<usize>,
}

impl Document {
    pub fn push(&mut self, block: Block) {
        self.blocks.push(block);
    }

    /// On a terminal, traces push the table above them out of view. This marks where to show it again.
    pub fn repeat_table_here(&mut self) {
        self.table_again_at = Some(self.blocks.len());
    }

    /// Copies the first table to the marked position, if a trace, a failure or another table comes between.
    pub fn repeat_table(&mut self) {
        let Some(index) = self.table_again_at else { return };
        let mut tall = self.blocks[..index]
            .iter()
            .filter(|block| matches!(block, Block::Table(_) | Block::Trace(_) | Block::Command(..)));
        if let (Some(Block::Table(table)), Some(_)) = (tall.next(), tall.next()) {
            self.blocks.insert(index, Block::Table(table.clone()));
        }
    }

    pub fn title(&mut self, text: impl Into<String>) {
        self.push(Block::Title(text.into()));
    }

    pub fn heading(&mut self, name: impl Into<String>, about: impl Into<String>) {
        self.push(Block::Heading(name.into(), about.into()));
    }

    pub fn paragraph(&mut self, text: impl Into<String>) {
        self.push(Block::Paragraph(text.into()));
    }

    pub fn labelled(&mut self, label: impl Into<String>, tone: Tone, text: impl Into<String>) {
        self.push(Block::Labelled(Labelled {
            label: label.into(),
            tone,
            text: text.into(),
            role: Role::Item,
        }));
    }

    pub fn explanation(&mut self, label: impl Into<String>, tone: Tone, text: impl Into<String>) {
        self.push(Block::Labelled(Labelled {
            label: label.into(),
            tone,
            text: text.into(),
            role: Role::Explanation,
        }));
    }

    pub fn closing(&mut self, label: impl Into<String>, text: impl Into<String>) {
        self.push(Block::Labelled(Labelled {
            label: label.into(),
            tone: Tone::Plain,
            text: text.into(),
            role: Role::Closing,
        }));
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.labelled("Note", Tone::Plain, text);
    }

    /// Says what a result rests on, a sentence to a line.
    pub fn assumes(&mut self, sentences: &[String]) {
        for sentence in sentences {
            self.labelled("Assumes", Tone::Plain, sentence);
        }
    }

    pub fn table(
        &mut self,
        header: impl IntoIterator<Item = impl ToString>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) {
        let header = header.into_iter().map(|name| name.to_string()).collect();
        self.push(Block::Table(Table { header, rows: rows.into_iter().collect() }));
    }
}

/// The first column names the rows.
#[derive(Clone, Debug)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| row[column].is_number)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cell {
    pub text: String,
    pub tone: Tone,
    /// The anchor of the [`Section`] or [`Card`] that it sums up.
    pub link: Option<String>,
    /// Its run failed a check. HTML marks it here, and the other formats list failures under the table.
    pub has_failed: bool,
    is_number: bool,
}

impl Cell {
    pub fn text(text: impl ToString) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }

    pub fn number(number: impl ToString) -> Self {
        Self { is_number: true, ..Self::text(number) }
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    pub fn link(self, anchor: impl ToString) -> Self {
        Self { link: Some(anchor.to_string()), ..self }
    }

    pub fn failed_if(self, has_failed: bool) -> Self {
        Self { has_failed, ..self }
    }
}
