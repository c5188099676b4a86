//! Causes and fixes under `--keys ignored`, where the usual advice to send a key cannot work.

use crate::check::client::judge::damage::Damage;
use crate::check::client::judge::diagnose::{Diagnosis, Mistake};

const LOOK_FIRST: &str = "After an attempt that may have arrived, look for the write before you send it again. A --reply with {written} in it answers that read. Or do not retry, and exit with 75. Only the second is safe from a request that arrives late.";

/// `None` where the usual cause holds.
pub(super) fn cause(diagnosis: &Diagnosis) -> Option<String> {
    let (write, failed) = (&diagnosis.write, diagnosis.failed_call.as_deref().unwrap_or("a call"));
    match diagnosis.mistake {
        Mistake::SentTwice => Some(format!("even without faults it sent {write} twice.")),
        Mistake::JobRestarted => {
            Some(format!("{failed} failed, so the job started again and repeated {write}."))
        }
        Mistake::KeyIgnored => {
            Some(format!("it sent {write} again, and a service that ignores keys stored both attempts."))
        }
        _ => None,
    }
}

/// `None` where the usual fix holds.
pub(super) fn fix(diagnosis: &Diagnosis) -> Option<&'static str> {
    Some(match diagnosis.mistake {
        Mistake::SentTwice => "Send it once.",
        Mistake::JobRestarted => {
            "Note each write that has been confirmed (here in STATE_DIR), and skip it when the job starts again. Or retry only the call that failed."
        }
        Mistake::KeyIgnored => LOOK_FIRST,
        Mistake::GaveUpInDoubt => {
            "Look for the write. If the doubt stays, say so with exit status 75, so that nobody simply runs it again."
        }
        Mistake::EndedInDoubt => "Look for the write, until an answer comes.",
        Mistake::ErrorInSuccess => "Look at the body of every reply, and take an error in it for a failure.",
        Mistake::ForgotAfterCrash => {
            "Mark the work as done only after the service has confirmed it. After a restart, look for the write, and send it if it is not there."
        }
        Mistake::SkippedWrite | Mistake::IgnoredFailure => {
            "Do not claim success after a call that failed: exit with an error, or with 75 if you do not know."
        }
        Mistake::GaveUpUnwritten => "Look for the write, and send it again if it is not there.",
        Mistake::BodyDamaged if matches!(diagnosis.damage, Some(Damage::LostId(_))) => {
            "It went on without the ID from an earlier reply. Treat a reply that cannot be read as a failure, and look that write up."
        }
        _ => return None,
    })
}
