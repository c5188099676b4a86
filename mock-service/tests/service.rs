use retrylab_mock_service::{
    Begun, Call, FaultKind, HOUR, Input, Key, Limits, Micros, Progress, Reply, Service,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Word(&'static str);

impl Key for Word {
    fn hash_code(&self) -> u64 {
        // Collisions must not confuse the store.
        0
    }

    fn stranger() -> Self {
        Self("stranger")
    }
}

impl Input for Word {
    fn heap_bytes(&self) -> usize {
        self.0.len()
    }
}

type Tickets = Service<Word, Word>;

fn submit(key: &'static str, input: &'static str) -> Call<Word, Word> {
    Call::Submit(Some(Word(key)), Word(input))
}

fn call(
    service: &mut Tickets,
    now: Micros,
    call: Call<Word, Word>,
    fault: Option<FaultKind>,
) -> Reply<Word, Word> {
    match service.begin(now, call, fault, drop) {
        Begun::Answer(reply) => reply,
        Begun::Write(work) => service.commit(now, work, drop),
    }
}

#[test]
fn a_key_is_kept_for_24_hours_from_its_arrival() {
    let mut service = Tickets::new(Limits::default());
    let Begun::Write(work) = service.begin(0, submit("a", "x"), None, drop) else { panic!() };
    assert_eq!(call(&mut service, 1, submit("a", "x"), None), Reply::StillRunning);
    service.commit(HOUR, work, drop);
    assert_eq!(call(&mut service, HOUR, submit("a", "y"), None), Reply::OtherInput);
    assert!(matches!(call(&mut service, 24 * HOUR - 1, submit("a", "x"), None), Reply::Replayed(_)));
    assert!(matches!(call(&mut service, 24 * HOUR, submit("a", "x"), None), Reply::Created(_)));
    assert_eq!(service.tickets_written(), 2);
}

#[test]
fn old_work_does_not_finish_a_newer_claim_of_its_key() {
    let mut service = Tickets::new(Limits::default());
    let Begun::Write(old) = service.begin(0, submit("a", "x"), None, drop) else { panic!() };
    let _running = service.begin(1, submit("a", "x"), Some(FaultKind::ForgetKeys), drop);
    service.commit(2, old, drop);
    assert_eq!(
        call(&mut service, 3, Call::Status(Word("a")), None),
        Reply::Status(Word("a"), Progress::Pending)
    );
}

#[test]
fn a_write_that_outlasts_its_key_answers_for_the_next_claim() {
    let mut service = Tickets::new(Limits::default());
    let [Begun::Write(old), Begun::Write(_)] =
        [0, 25 * HOUR].map(|now| service.begin(now, submit("a", "x"), None, drop))
    else {
        panic!()
    };
    let Reply::Created(ticket) = service.commit(25 * HOUR, old, drop) else { panic!() };
    assert_eq!(call(&mut service, 25 * HOUR, submit("a", "x"), None), Reply::Replayed(ticket));
}

#[test]
fn accepted_and_refused_keys_repeat_their_answer() {
    for (fault, status) in [(FaultKind::StayPending, 202), (FaultKind::Reject, 400)] {
        let mut service = Tickets::new(Limits::default());
        let statuses =
            [Some(fault), None].map(|fault| call(&mut service, 0, submit("a", "x"), fault).status());
        assert_eq!((statuses, service.tickets_written()), ([status; 2], 0));
    }
}

#[test]
fn a_full_store_drops_its_oldest_entries_and_keeps_counting() {
    let (mut by_count, mut by_bytes) = (Limits::default(), Limits::default());
    (by_count.max_keys, by_count.max_tickets, by_bytes.max_store_bytes) = (2, 2, 2);
    for limits in [by_count, by_bytes] {
        let mut service = Tickets::new(limits);
        let found = ["a", "b", "c"].map(|key| call(&mut service, 0, submit(key, "x"), None)).map(|reply| {
            let Reply::Created(ticket) = reply else { panic!() };
            call(&mut service, 0, Call::Read(Some(ticket.id)), None).status()
        });
        assert_eq!((found, service.tickets_written(), service.peak_keys()), ([404, 200, 200], 3, 2));
    }
}

#[test]
fn a_reset_service_is_as_new() {
    let mut service = Tickets::new(Limits::default());
    let first = call(&mut service, HOUR, submit("a", "x"), Some(FaultKind::ForgetKeys));
    call(&mut service, HOUR, submit("b", "x"), None);
    service.reset();
    assert_eq!(call(&mut service, 0, submit("a", "x"), None), first);
    assert_eq!((service.tickets_written(), service.keys_claimed(), service.peak_keys()), (1, 1, 1));
}
