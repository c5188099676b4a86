//! Turns the results of many scenarios into a grade for each strategy: what it passed and what not.

use std::path::PathBuf;

use super::{Comparison, Origin, Row, conclusion};
use crate::core::error::Error;
use crate::core::strategy::Strategy;
use crate::core::study::Conclusion;

/// A strategy file that could not be read, and so has no results.
pub struct BrokenFile {
    pub file: PathBuf,
    pub error: Error,
}

pub struct Grading<'a> {
    pub comparisons: &'a [Comparison],
    /// The built-in strategies first, and then the files in the order of their paths.
    pub grades: Vec<Grade<'a>>,
}

pub enum Grade<'a> {
    /// `rows` has an entry for each comparison, which is `None` where the strategy did not run.
    Ran {
        strategy: &'a Strategy,
        rows: Vec<Option<&'a Row>>,
    },
    Broken(&'a BrokenFile),
}

impl<'a> Grading<'a> {
    pub fn new(comparisons: &'a [Comparison], broken: &'a [BrokenFile]) -> Self {
        let mut strategies: Vec<&Strategy> = Vec::new();
        for row in comparisons.iter().flat_map(|comparison| &comparison.rows) {
            if !strategies.iter().any(|earlier| earlier.is(&row.strategy)) {
                strategies.push(&row.strategy);
            }
        }
        let mut grades: Vec<Grade> = broken.iter().map(Grade::Broken).collect();
        for strategy in strategies {
            // A scenario that has several servers is failed by a failure on any of them.
            let row_in = |comparison: &'a Comparison| {
                comparison
                    .rows
                    .iter()
                    .filter(|row| row.strategy.is(strategy))
                    .min_by_key(|row| (!row.failed(), row.passed().is_none()))
            };
            grades.push(Grade::Ran { strategy, rows: comparisons.iter().map(row_in).collect() });
        }
        grades.sort_by(|left, right| left.file().cmp(&right.file()));
        Self { comparisons, grades }
    }

    pub fn conclusion(&self) -> Conclusion {
        if self.grades.iter().any(|grade| matches!(grade, Grade::Broken(_))) {
            return Conclusion::Failed;
        }
        let any_failed = conclusion(self.comparisons) == Conclusion::Failed;
        let is_unchecked = |grade: &Grade| grade.file().is_some() && self.total(grade) == 0;
        Conclusion::of(any_failed, self.has_rubric() && self.grades.iter().any(is_unchecked))
    }

    /// Whether the user has asked anything of the strategies. Otherwise they are only compared.
    pub fn has_rubric(&self) -> bool {
        self.comparisons.iter().any(|Comparison { scenario, .. }| {
            !scenario.fail_on.is_empty()
                || (scenario.origin != Origin::BuiltIn && !scenario.expectations.is_empty())
        })
    }

    /// In how many scenarios something was asked of it.
    pub fn total(&self, grade: &Grade<'_>) -> usize {
        match grade {
            Grade::Ran { rows, .. } => rows.iter().flatten().filter(|row| row.passed().is_some()).count(),
            // It would have had to pass all that is asked of every strategy.
            Grade::Broken(_) => {
                self.comparisons.iter().filter(|it| it.scenario.checks_every_strategy()).count()
            }
        }
    }
}

impl Grade<'_> {
    pub fn file(&self) -> Option<&PathBuf> {
        match self {
            Self::Ran { strategy, .. } => strategy.file.as_ref(),
            Self::Broken(broken) => Some(&broken.file),
        }
    }

    pub fn passed(&self) -> usize {
        match self {
            Self::Ran { rows, .. } => rows.iter().flatten().filter(|row| row.passed() == Some(true)).count(),
            Self::Broken(_) => 0,
        }
    }
}
