//! Has the core's search try every schedule on the user's function, and sees that the function is steady.

use std::collections::HashMap;

use retrylab::parts::{
    Bounds, Choice, ClientUnderTest, Conduct, Error, Harm, Kinds, Menu, NoMeter, Result, Search, SearchedRun,
    Tally, show_rules,
};
use retrylab_mock_service::design::Design;
use retrylab_mock_service::{CallId, CallKind, Rule, SECOND};

use crate::life::{self, Client, Setting};
use crate::results::VERDICTS;

/// That is some minutes in a build for tests.
const MAX_SCHEDULES: u64 = 2_000_000;

pub(crate) struct Searched {
    pub schedules: u64,
    /// The shortest schedule for each verdict that occurred, and what it came to.
    pub shortest: Vec<(Vec<Rule>, Tally)>,
}

/// An error's message is the rest of a sentence about the client.
pub(crate) fn search(client: &Client, design: Design, kinds: &str, faults: usize) -> Result<Searched> {
    let kinds: Vec<String> = kinds.split(',').map(str::to_owned).collect();
    // The length of a delay does not matter here, because each ends when the client has given up.
    let menu = Kinds::parse(&kinds)?.menu(SECOND);
    let mut tested =
        Tested { client, design, menu: &menu, faults, earlier: HashMap::new(), calls: Vec::new() };
    if !tested.run(&[])?.calls.iter().any(|call| call.kind == CallKind::Submit) {
        return Err(Error::new("sends no POST through its `Tickets`, so there is nothing to search"));
    }

    let mut search = Search::new(&menu, Bounds { faults, schedules: MAX_SCHEDULES });
    while let Some(round) = search.next_round() {
        let found = round.run(&[], &mut tested, &NoMeter)?;
        search.finish_round([found]);
    }
    let searched = search.finish();
    if !searched.complete {
        let most = searched.complete_to;
        return Err(Error::new(format!(
            "has over {MAX_SCHEDULES} schedules of {faults} faults. Search at most {most}"
        )));
    }
    let mut shortest = Vec::new();
    for (_, verdict) in VERDICTS {
        let Some(schedule) = searched.found.shortest(Harm::Verdict(verdict)) else { continue };
        let rules = menu.rules(schedule);
        let tally = tested.run(schedule)?.tally.filter(|tally| tally.verdict() == verdict);
        shortest.push((rules.clone(), tally.ok_or_else(|| unsteady(&rules))?));
    }
    Ok(Searched { schedules: searched.found.schedules, shortest })
}

pub(crate) fn under(rules: &[Rule]) -> String {
    if rules.is_empty() { "with no fault".to_owned() } else { format!("under {}", show_rules(rules)) }
}

pub(crate) fn unsteady(rules: &[Rule]) -> Error {
    Error::new(format!(
        "behaves differently from one run to the next {}, so no search of it can be complete. Turn its jitter off or seed it, make each `select!` biased, and keep no state outside the function",
        under(rules)
    ))
}

struct Tested<'a> {
    client: &'a Client,
    design: Design,
    menu: &'a Menu,
    faults: usize,
    /// What each schedule came to that the search runs again, on its way to longer ones.
    earlier: HashMap<Vec<Choice>, (Vec<CallId>, Tally)>,
    calls: Vec<CallId>,
}

impl ClientUnderTest for Tested<'_> {
    fn run(&mut self, schedule: &[Choice]) -> Result<SearchedRun<'_>> {
        let rules = self.menu.rules(schedule);
        let setting =
            Setting { design: self.design, rules: &rules, conduct: Conduct::default(), keeps_trace: false };
        let (run, calls) = life::run(self.client, &setting)
            .map_err(|problem| Error::new(format!("{problem} ({})", under(&rules))))?;

        // Up to its last fault, a run has to be that of the schedule without it.
        if let Some((last, shorter)) = schedule.split_last()
            && let Some((before, _)) = self.earlier.get(shorter)
            && calls.get(..=last.position) != before.get(..=last.position)
        {
            return Err(unsteady(&rules));
        }
        if schedule.len() < self.faults.max(1) {
            let (first_calls, first_tally) =
                self.earlier.entry(schedule.to_vec()).or_insert_with(|| (calls.clone(), run.tally));
            if (&*first_calls, *first_tally) != (&calls, run.tally) {
                return Err(unsteady(&rules));
            }
        }
        self.calls = calls;
        Ok(SearchedRun { calls: &self.calls, tally: Some(run.tally) })
    }
}
