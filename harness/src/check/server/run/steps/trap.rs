//! Sets the fault for one step of one trial, in a relay or in the stand-in.

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use retrylab_mock_service::{Fault, FaultKind, Plan};

use crate::check::server::judge::{Disturbance, ProbeFinding, StepAction, StepFault, StepResult};
use crate::check::server::run::downstream::HOLD_REPLY;
use crate::check::server::run::relays::ReplyFault;
use crate::check::server::run::request::Write;
use crate::check::server::run::session::Session;

/// A step that did not come is tried for this many times in all.
pub(super) const ATTEMPTS: usize = 2;

/// Call this before `write` is sent. Returns the wait until its step has met the fault.
pub(super) fn set(
    session: &Session<'_>,
    write: &Write,
    disturbance: Disturbance,
) -> LocalBoxFuture<'static, ()> {
    let (step, fault) = (&session.steps.all[disturbance.step], disturbance.fault);
    session.relays.follow(write, true);
    if let Some(downstream) = &session.downstream {
        downstream.calls().disturbed.insert(write.trial);
        if let StepAction::Write(usual) = step.id.action {
            return downstream.disturb_only(plan_for(fault), Some((usual, step.id.turn))).boxed_local();
        }
    }
    let fault = if fault == StepFault::Cut { ReplyFault::Cut } else { ReplyFault::Hold };
    session.relays.disturb(write.trial, step, fault).boxed_local()
}

/// Takes back a fault that no step has met. What is held stays so.
pub(super) fn take_back(session: &Session<'_>) {
    session.relays.put_down();
    if let Some(downstream) = &session.downstream {
        downstream.take_back();
    }
}

fn plan_for(fault: StepFault) -> Plan {
    match fault {
        StepFault::Kill | StepFault::Race => HOLD_REPLY,
        StepFault::Cut => Fault::new(FaultKind::LoseResponse).plan(),
        StepFault::Refuse => Fault::new(FaultKind::ErrorBeforeCommit).plan(),
        StepFault::KillBefore => {
            // The user's program is the stand-in's client.
            let mut crash = Fault::new(FaultKind::CrashClient);
            crash.before_send = true;
            crash.plan()
        }
    }
}

pub(super) fn never_came(session: &Session<'_>, disturbance: Disturbance) -> StepResult {
    let why = format!(
        "`{}` came in the clean run, but not when it was to be disturbed; see whether every request takes the same steps",
        session.steps.all[disturbance.step].name
    );
    StepResult::new(disturbance, None, ProbeFinding::Untested(why))
}
