//! What the network and the service do out of the client's sight.

use crate::{Fate, Micros, TicketId};

/// One thing that happened to a call. Events are data; a report puts them into words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The network holds the request back.
    RequestHeld,
    /// A held request reaches the service.
    RequestReleased,
    /// The network delivers the request a second time.
    RequestRepeated,
    /// The request never reaches the service.
    RequestStopped(Fate),
    /// The service has answered, and the answer does not reach the client intact.
    ReplyStopped(Fate),
    /// The answer is ready and is held back.
    ReplyHeld,
    /// The answer comes after the client has stopped waiting.
    ReplyTooLate,
    /// The key store is wiped.
    KeysForgotten,
    /// Keys older than this retention are dropped.
    KeysExpired(Micros),
    /// A write begins and will take a while.
    WriteStarted,
    /// A ticket is stored.
    Wrote(TicketId),
    /// A ticket is acknowledged and not stored.
    WriteLost(TicketId),
    /// A finished key gets its first reply again.
    Replayed(TicketId),
    /// The key's first submit is still at work.
    StillRunning,
    /// The key came with other input before.
    OtherInput,
    /// The submit is queued and will never be written.
    Accepted,
    /// The submit is refused for good.
    Rejected,
    /// A key that was accepted or refused before gets that answer again.
    AnswerRepeated,
    /// The answer comes from a replica that has not caught up.
    StaleView,
    /// The ticket is returned under another request's ID.
    WrongEvidence,
    /// The service behind a proxy answers with this status.
    UpstreamAnswered(u16),
    /// The service behind a proxy cannot be reached, or does not answer.
    UpstreamFailed,
    /// The network delivers two copies of the request at once.
    CopiesOverlap,
    /// The service keeps no keys.
    KeyIgnored,
    /// The key is new, and is not marked as running.
    KeyNotClaimed,
    /// The key is marked as running, for this long if there is a lease.
    Claimed(Option<Micros>),
    /// The key gets its ticket, in a write of its own.
    Recorded(TicketId),
    /// The key gets its ticket, in the transaction that wrote it.
    RecordedWithWrite(TicketId),
    /// The server dies, and is back at once.
    ServerCrashed,
    /// A write that was running at a crash is never done.
    WriteDied,
    /// A crash undoes the claims of the writes that had not committed.
    ClaimsRolledBack,
    /// A key stays marked as running, though its holder has failed or died.
    ClaimLeft,
    /// A submit finds such a key.
    KeyStuck,
    /// The handler ends with an error.
    HandlerFailed,
    /// After an error, the key is new again.
    KeyReleased,
    /// The error becomes the key's result.
    ErrorStored,
    /// A key whose result is an error gets that error again.
    ErrorRepeated,
    /// A submit takes over a claim whose lease has run out.
    TookOver,
    /// After a takeover, the service searches its tickets for the key, and finds this one or none.
    LookedForTicket(Option<TicketId>),
    /// A takeover bars the write of the claim's earlier holder.
    HolderFenced,
    /// That write is due, and is refused.
    WriteFenced,
    /// The client says that it no longer wants the reply. The work goes on.
    Cancelled,
}
