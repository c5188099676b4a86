//! Puts each exchange with a database down to the trial on whose behalf it was made.
//!
//! In this order, an exchange belongs to:
//!
//! 1. the trial whose marker or key it, its reply or its open transaction holds;
//! 2. nobody, if the same statement also comes while nothing is asked;
//! 3. the trial whose marker has only just passed over the same connection;
//! 4. the trial in hand. Probes begin one trial at a time, so that there is only one.

use std::collections::{HashMap, HashSet};

use retrylab_mock_service::{MILLISECOND, Micros};

use super::step::{StepAction, StepId, WorkStep};
use crate::check::job::digest;
use crate::check::store::StoreExchange;

/// For this long after a marker, a connection is taken to be still at work on it.
const STILL_AT_WORK: Micros = 300 * MILLISECOND;
/// A read that comes more often than this for one trial is a poll that keeps finding its row.
const MOST_READS: usize = 3;
/// A program that talks to its database without end must not fill memory.
const MAX_SHAPES: usize = 10_000;

/// A connection: the variable that names its database, and its number there.
pub type ConnectionId = (String, u64);

#[derive(Default)]
pub struct StepLog {
    /// The trial in hand, and since when.
    in_hand: Option<(usize, Micros)>,
    /// Nothing is being asked, so what comes now is the program's own routine.
    is_idle: bool,
    pub idle_shapes: HashSet<u64>,
    turns: HashMap<(usize, StepAction), usize>,
    connections: HashMap<ConnectionId, ConnectionState>,
}

#[derive(Default)]
struct ConnectionState {
    /// The trial whose mark it carried last, and when.
    last_mark: Option<(usize, Micros)>,
    /// What comes next is a part of that trial's work, whether or not it holds a mark.
    is_bound: bool,
    in_transaction: bool,
    /// The start of a transaction whose owner has yet to show.
    unclaimed: Option<WorkStep>,
}

impl StepLog {
    pub fn take_in_hand(&mut self, trial: Option<usize>, now: Micros) {
        (self.in_hand, self.is_idle) = (trial.map(|trial| (trial, now)), false);
    }

    pub fn go_idle(&mut self) {
        (self.in_hand, self.is_idle) = (None, true);
    }

    pub fn forget_trial(&mut self, trial: usize) {
        self.turns.retain(|(owner, _), _| *owner != trial);
    }

    pub fn forget_connection(&mut self, connection: &ConnectionId) {
        self.connections.remove(connection);
    }

    /// How many transactions are open whose owner has yet to show.
    pub fn unclaimed_transactions(&self) -> usize {
        self.connections.values().filter(|state| state.unclaimed.is_some()).count()
    }

    /// Returns the trial that `exchange` belongs to, and its steps that are now known. The last is `exchange` itself.
    pub fn add(
        &mut self,
        connection: &ConnectionId,
        exchange: &StoreExchange,
        now: Micros,
    ) -> Option<(usize, Vec<WorkStep>)> {
        let in_hand = self.in_hand.map(|(trial, _)| trial);
        let state = self.connections.entry(connection.clone()).or_default();
        let holder =
            in_hand.filter(|trial| exchange.owners.contains(trial)).or(exchange.owners.first().copied());
        let bound = state.last_mark.filter(|_| state.is_bound).map(|(trial, _)| trial);
        let owner = holder.or(bound);
        let is_unread = exchange.name.is_none();
        let begins = exchange.in_transaction && !state.in_transaction;

        if let Some(owner) = owner {
            state.last_mark = Some((owner, now));
        }
        // An unread protocol shows no transaction. What follows a mark there may well be its commit.
        state.is_bound =
            if is_unread { holder.is_some() } else { owner.is_some() && exchange.in_transaction };
        state.in_transaction = exchange.in_transaction;
        let since = self.in_hand.map_or(0, |(_, since)| since);
        let recent = state.last_mark.filter(|(_, at)| *at >= since && now - at < STILL_AT_WORK && !begins);

        // A handshake of an unread protocol comes on new connections only, and must not shift the later steps.
        let follows_mark = is_unread && state.last_mark.is_some_and(|(trial, _)| Some(trial) == in_hand);
        let shape_with = |follows_mark: bool| digest((&connection.0, exchange.shape, follows_mark));
        let action = StepAction::Statement { shape: shape_with(follows_mark), is_marked: owner.is_some() };
        let mut step = WorkStep {
            id: StepId { action, turn: 0 },
            name: exchange.name.clone().unwrap_or_else(|| format!("an exchange with {}", connection.0)),
            database: Some(connection.0.clone()),
            is_unread,
            writes: exchange.writes || is_unread,
            in_transaction: exchange.in_transaction,
            is_after_reply: false,
        };

        let is_routine = self.idle_shapes.contains(&shape_with(follows_mark));
        let likely = recent.map(|(trial, _)| trial).or(in_hand).filter(|_| !is_routine);
        let unclaimed = state.unclaimed.take();
        let Some(trial) = owner.or(likely) else {
            if self.is_idle && self.idle_shapes.len() < MAX_SHAPES {
                self.idle_shapes.extend([shape_with(false), shape_with(is_unread)]);
            }
            state.unclaimed = if begins { Some(step) } else { unclaimed.filter(|_| exchange.in_transaction) };
            return None;
        };

        if self.turns.len() >= MAX_SHAPES {
            return None;
        }
        let turns = self.turns.entry((trial, action)).or_default();
        step.id.turn = *turns;
        *turns += 1;
        if step.id.turn >= MOST_READS && !step.writes && !step.in_transaction && bound.is_none() {
            return None;
        }
        Some((trial, unclaimed.into_iter().chain([step]).collect()))
    }
}
