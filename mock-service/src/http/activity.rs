//! What is going on in a gateway, for the tasks that wait on it: open requests, and a client that moves on.

use tokio::sync::watch;

use crate::Micros;

#[derive(Debug, Default)]
pub(super) struct Activity(watch::Sender<State>);

#[derive(Debug, Default)]
struct State {
    /// How many requests are being held or handled.
    open_requests: usize,
    /// The latest call, counting all kinds together, that has been dealt with.
    last_done: u64,
    /// The latest of those that was not routine.
    last_unusual_done: u64,
    /// Calls up to this one belong to a client that has left.
    abandoned: u64,
    /// The downtime of a crash that a fault has asked for, until the client has left.
    crash: Option<Micros>,
}

impl Activity {
    pub fn open_request(&self) {
        self.change(|state| state.open_requests += 1);
    }

    pub fn close_request(&self, order: u64, is_routine: bool) {
        self.change(|state| {
            state.open_requests -= 1;
            state.last_done = state.last_done.max(order);
            if !is_routine {
                state.last_unusual_done = state.last_unusual_done.max(order);
            }
        });
    }

    /// Notes that the client of the first `calls` calls has left.
    pub fn abandon(&self, calls: u64) {
        self.0.send_modify(|state| {
            state.abandoned = calls;
            state.crash = None;
        });
    }

    pub async fn until_abandoned(&self, order: u64) {
        self.until(|state| state.abandoned >= order).await;
    }

    pub async fn until_idle(&self) {
        self.until(|state| state.open_requests == 0).await;
    }

    /// Returns the downtime that the fault asks for.
    pub async fn until_crash(&self) -> Micros {
        self.until(|state| state.crash.is_some()).await;
        self.0.borrow().crash.unwrap_or_default()
    }

    /// Waits until the client has left, or has given up on the call at `order` and had a later one
    /// dealt with. It shows that it has given up by hanging up, or by a call that is not routine.
    pub async fn until_client_moves_on(&self, order: u64, hang_up: impl Future<Output = ()>) {
        let moves_on_after_hanging_up = async {
            hang_up.await;
            self.until(|state| state.last_done > order).await;
        };
        tokio::select! {
            biased;
            () = self.until(|state| state.last_unusual_done > order || state.abandoned >= order) => {}
            () = moves_on_after_hanging_up => {}
        }
    }

    pub fn until_dropped(&self) -> impl Future<Output = ()> + use<> {
        let mut changes = self.0.subscribe();
        async move { while changes.changed().await.is_ok() {} }
    }

    pub fn ask_for_crash(&self, downtime: Micros) {
        self.0.send_modify(|state| state.crash = Some(downtime));
    }

    /// Waking is slow, and most of the time nobody waits.
    fn change(&self, change: impl FnOnce(&mut State)) {
        self.0.send_if_modified(|state| {
            change(state);
            self.0.receiver_count() > 0
        });
    }

    async fn until(&self, condition: impl FnMut(&State) -> bool) {
        let _ = self.0.subscribe().wait_for(condition).await;
    }
}
