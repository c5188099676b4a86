//! `scenario --table`: only the table of a report, for a slide.

use serde::Serialize;

use crate::core::report::Report;
use crate::core::report::document::{Block, Document, Tone};

pub struct TableAlone<'a, R>(pub &'a R);

impl<R: Report> Report for TableAlone<'_, R> {
    fn document(&self) -> Document {
        let blocks = self.0.document().blocks;
        let has_several = blocks.iter().filter(|block| matches!(block, Block::Table(_))).count() > 1;
        let mut document = Document::default();
        let mut caption = None;
        for block in blocks {
            match &block {
                Block::Title(_) => caption = Some(block),
                Block::Heading(..) => caption = caption.or(Some(block)),
                Block::Table(_) => {
                    document.blocks.extend(caption.take().filter(|_| has_several));
                    document.push(block);
                }
                // An exit status of 1 must not come without its reason.
                Block::Labelled(line) if line.tone == Tone::Bad => document.push(block),
                _ => {}
            }
        }
        document
    }

    fn json(&self) -> impl Serialize {
        self.0.json()
    }
}
