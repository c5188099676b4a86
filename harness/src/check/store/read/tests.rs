//! The readers, on what real drivers said to Postgres 15 and Redis 7, and on made-up bytes.
//!
//! A recording has a percent-encoded chunk on each line, after `>` for the client or `<` for the database.

use percent_encoding::percent_decode_str;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::ExchangeReader;
use super::prepared::MAX_PREPARED;
use super::reply::MAX_PENDING;
use crate::check::store::address::StoreProtocol::{self, Postgres, Redis, Unread};
use crate::check::store::{Marks, StoreExchange};

const MARKER: &str = "rl0123456789abcdef";
const KEY: &str = "6f1c2a9e-3b4d-4e5f-8a7b-9c0d1e2f3a4b";

/// Each with its exchanges, as [`shown`] writes them.
const RECORDINGS: &[(StoreProtocol, &str, &[&str])] = &[
    (
        Postgres,
        include_str!("recorded/psycopg3.txt"),
        &[
            "begin [open]",
            "insert into keys [writes open key]",
            "insert into orders [writes open marker]",
            "insert into orders [writes open]",
            "savepoint [open]",
            "select state from keys [open key]",
            "release savepoint [open]",
            "commit []",
            "begin [open]",
            "copy into orders [writes open marker]",
            "copy from orders [open marker]",
            "rollback []",
            "update keys, delete from orders [writes]",
            "select pg_advisory_xact_lock [writes]",
            "listen []",
            "notify [writes marker]",
            "copy into orders [writes marker]",
            "select count(*) from orders []",
        ],
    ),
    (
        Postgres,
        include_str!("recorded/psycopg2.txt"),
        &[
            "begin [open]",
            "insert into orders [writes open marker]",
            "insert into keys, update keys [writes open key]",
            "commit []",
            "begin [open]",
            "insert into keys [writes open key]",
            "rollback []",
            "begin [open]",
            "declare [open]",
            "fetch [open marker]",
            "close [open]",
            "delete from orders [writes open]",
            "commit []",
        ],
    ),
    (
        Postgres,
        include_str!("recorded/asyncpg.txt"),
        &[
            "begin [open]",
            "insert into keys [writes open key]",
            "insert into orders [writes open marker]",
            "savepoint [open]",
            "update keys [writes open]",
            "release savepoint [open]",
            "commit []",
            "select key from keys [key]",
            "select key from keys [key]",
            "copy into orders [writes marker]",
            "delete from orders [writes]",
        ],
    ),
    (
        Postgres,
        include_str!("recorded/node-postgres.txt"),
        &[
            "begin [open]",
            "insert into orders [writes open marker]",
            "insert into orders [writes open]",
            "insert into keys [writes open key]",
            "commit []",
            "select oops from keys [key]",
            "select id, note from orders [marker]",
            "begin, delete from keys, commit [writes]",
        ],
    ),
    (
        Postgres,
        include_str!("recorded/postgres-js.txt"),
        &[
            "begin [open]",
            "insert into keys [writes open key]",
            "savepoint [open]",
            "insert into orders [writes open marker]",
            "commit []",
            "insert into orders [writes]",
            "insert into orders [writes marker]",
            "insert into orders [writes]",
            "select id from orders []",
            "update orders [writes]",
        ],
    ),
    (
        Redis,
        include_str!("recorded/redis-py-resp2.txt"),
        &[
            "set [writes key]",
            "get []",
            "exec (zadd, hset) [writes marker]",
            "lpush [writes marker]",
            "hgetall [marker]",
            "zscore []",
            "brpop [writes marker]",
            "brpop [writes]",
            "evalsha [writes marker]",
        ],
    ),
    (
        Redis,
        include_str!("recorded/redis-py-resp3.txt"),
        &[
            "set [writes key]",
            "get []",
            "exec (zadd, hset) [writes marker]",
            "lpush [writes marker]",
            "hgetall [marker]",
            "zscore []",
            "brpop [writes marker]",
            "brpop [writes]",
            "evalsha [writes marker]",
            "get []",
            "set [writes]",
            "get []",
        ],
    ),
    (
        Redis,
        include_str!("recorded/ioredis.txt"),
        &[
            "set [writes key]",
            "exec (lpush, expire) [writes marker]",
            "llen []",
            "blmove [writes marker]",
            "eval [writes marker]",
            "evalsha [writes]",
            "xadd [writes marker]",
            "xread [marker]",
            "incr [writes key]",
        ],
    ),
];

fn shown(exchange: &StoreExchange) -> String {
    let has = |owner| exchange.owners.contains(&owner);
    let facts =
        [(exchange.writes, "writes"), (exchange.in_transaction, "open"), (has(0), "marker"), (has(1), "key")];
    let facts: Vec<_> = facts.iter().filter(|(holds, _)| *holds).map(|(_, fact)| *fact).collect();
    format!("{} [{}]", exchange.name.as_deref().unwrap_or("?"), facts.join(" "))
}

/// Each with whether it is the client's.
fn chunks(recording: &str) -> Vec<(bool, Vec<u8>)> {
    recording.lines().map(|line| (line.starts_with('>'), percent_decode_str(&line[2..]).collect())).collect()
}

struct TestTalk {
    reader: ExchangeReader,
    marks: Marks,
    exchanges: Vec<StoreExchange>,
}

impl TestTalk {
    fn new(protocol: StoreProtocol) -> Self {
        let mut marks = Marks::default();
        marks.add(0, MARKER);
        marks.add(1, KEY);
        Self { reader: ExchangeReader::new(protocol), marks, exchanges: Vec::new() }
    }

    fn logged_in() -> Self {
        let mut talk = Self::new(Postgres);
        talk.ask(b"\0\0\0\x09\0\x03\0\0\0").answer(ready());
        talk
    }

    fn ask(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.reader.read_requests(bytes.as_ref(), &self.marks);
        self
    }

    fn answer(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        let mut written = 0;
        for reply in self.reader.read_replies(bytes.as_ref(), &self.marks) {
            // The relay cuts the chunk at these places.
            assert!(written <= reply.start && reply.start <= reply.end && reply.end <= bytes.as_ref().len());
            written = reply.end;
            self.exchanges.push(reply.exchange);
        }
        self
    }

    fn play(&mut self, chunks: &[(bool, Vec<u8>)], sizes: &[usize]) -> &mut Self {
        let mut sizes = sizes.iter().cycle();
        for (is_request, chunk) in chunks {
            let mut rest = &chunk[..];
            while !rest.is_empty() {
                let piece = rest.split_off(..rest.len().min(*sizes.next().unwrap())).unwrap();
                if *is_request {
                    self.ask(piece)
                } else {
                    self.answer(piece)
                };
            }
        }
        self
    }

    fn shown(&self) -> Vec<String> {
        self.exchanges.iter().map(shown).collect()
    }
}

fn message(tag: u8, body: &str) -> Vec<u8> {
    [&[tag][..], &(body.len() as u32 + 4).to_be_bytes(), body.as_bytes()].concat()
}

fn query(sql: &str) -> Vec<u8> {
    message(b'Q', &format!("{sql}\0"))
}

fn parse(name: &str, sql: &str) -> Vec<u8> {
    message(b'P', &format!("{name}\0{sql}\0\0\0"))
}

/// Bind, Execute and Sync.
fn run(name: &str) -> Vec<u8> {
    [message(b'B', &format!("p\0{name}\0\0\0\0\0\0\0")), message(b'E', "p\0\0\0\0\0"), message(b'S', "")]
        .concat()
}

fn ready() -> Vec<u8> {
    message(b'Z', "I")
}

fn command(line: &str) -> String {
    let words: Vec<_> = line.split(' ').map(|word| format!("${}\r\n{word}\r\n", word.len())).collect();
    format!("*{}\r\n{}", words.len(), words.concat())
}

#[test]
fn the_exchanges_of_real_drivers_are_named() {
    for (protocol, recording, expected) in RECORDINGS {
        assert_eq!(TestTalk::new(*protocol).play(&chunks(recording), &[usize::MAX]).shown(), *expected);
    }
}

#[test]
fn a_statement_has_one_shape_from_every_driver() {
    // They are psycopg 3, asyncpg and postgres.js, which were all given the same statement.
    let shape = |index: usize| {
        let mut talk = TestTalk::new(Postgres);
        talk.play(&chunks(RECORDINGS[index].1), &[usize::MAX]);
        talk.exchanges
            .iter()
            .find(|exchange| exchange.name.as_deref() == Some("insert into orders"))
            .unwrap()
            .shape
    };
    assert_eq!([shape(0), shape(2)], [shape(4); 2]);
}

#[test]
fn each_reply_of_a_pipeline_starts_where_the_one_before_it_ends() {
    let mut talk = TestTalk::new(Redis);
    talk.ask(["get a", "ping", "del a"].map(command).concat());
    let replies = talk.reader.read_replies(b"$-1\r\n+PONG\r\n:0\r\n", &talk.marks);
    assert_eq!(Vec::from_iter(replies.iter().map(|reply| (reply.start, reply.end))), [(0, 5), (12, 16)]);
}

#[test]
fn a_notification_or_a_push_is_no_exchange_and_owns_none() {
    let mut talk = TestTalk::logged_in();
    talk.answer(message(b'A', MARKER)).ask(query("select 1")).answer([message(b'A', KEY), ready()].concat());
    assert_eq!(talk.shown(), ["select []"]);

    let mut talk = TestTalk::new(Redis);
    talk.ask(command("get a"))
        .answer(format!("|1\r\n+a\r\n+b\r\n>1\r\n+{MARKER}\r\n|1\r\n+a\r\n*1\r\n:1\r\n"));
    assert!(talk.exchanges.is_empty());
    assert_eq!(
        talk.answer(format!("%1\r\n|1\r\n+a\r\n+b\r\n_\r\n=40\r\ntxt:{KEY}\r\n")).shown(),
        ["get [key]"]
    );
}

#[test]
fn a_mark_in_a_prepared_text_belongs_to_each_use_of_it() {
    let mut talk = TestTalk::logged_in();
    talk.ask(parse("a", &format!("delete from jobs where id = '{MARKER}'")))
        .ask(message(b'S', ""))
        .answer(ready());
    assert_eq!(talk.ask(run("a")).answer(ready()).shown(), ["delete from jobs [writes marker]"]);
}

#[test]
fn a_copy_whose_rows_are_sent_at_once_is_one_exchange() {
    let mut talk = TestTalk::logged_in();
    talk.ask(parse("", "copy orders from stdin")).ask(run(""));
    talk.ask(
        [message(b'd', &MARKER[..9]), message(b'd', &MARKER[9..]), message(b'c', ""), message(b'S', "")]
            .concat(),
    );
    talk.ask(query("commit")).answer([message(b'G', "\0\0\0"), ready(), ready()].concat());
    assert_eq!(talk.shown(), ["copy into orders [writes marker]", "commit []"]);
}

#[test]
fn a_long_exchange_has_a_short_name_that_keeps_its_end() {
    let updates: String = (0..100).map(|table| format!("update t{table} set a = 1;")).collect();
    let shown = TestTalk::logged_in().ask(query(&format!("begin; {updates} commit"))).answer(ready()).shown();
    assert_eq!(shown, ["begin, update t0, update t1, update t2, …, commit [writes]"]);
}

#[test]
fn only_the_statements_that_have_long_gone_unused_are_forgotten() {
    let mut talk = TestTalk::logged_in();
    talk.ask(parse("cold", "commit")).ask(parse("hot", "commit"));
    for number in 0..MAX_PREPARED {
        talk.ask(parse(&number.to_string(), ""));
        if number == MAX_PREPARED - 10 {
            talk.ask(run("hot")).answer(ready());
        }
    }
    talk.ask(run("hot")).ask(run("cold")).answer(ready().repeat(2));
    assert_eq!(talk.shown(), ["commit []", "commit []", "execute [writes]"]);
}

#[test]
fn a_redis_shape_goes_by_the_command_and_the_prefix_of_its_key() {
    let shape = |line| TestTalk::new(Redis).ask(command(line)).answer(":1\r\n").exchanges[0].shape;
    for (one, other, is_same) in [
        ("set key:1 a", "SET key:2 b NX", true),
        ("set key:1 a", "set lock:1 a", false),
        ("set a1:x a", "set b2:x a", true),
        ("get a", "del a", false),
        ("eval script 1 bull:a", "evalsha 12ab 1 bull:b", true),
        ("evalsha 12ab 1 bull:a", "evalsha 12ab 2 bull:a bull:b", false),
        ("xread count 1 streams a:1 0", "xread count 1 streams b:1 0", false),
    ] {
        assert_eq!(shape(one) == shape(other), is_same, "{one} and {other}");
    }
}

#[test]
fn discarded_commands_are_not_reported() {
    let mut talk = TestTalk::new(Redis);
    talk.ask(["multi", "del a", "discard", "get a"].map(command).concat());
    assert_eq!(talk.answer("+OK\r\n+QUEUED\r\n+OK\r\n$-1\r\n").shown(), ["get []"]);
}

#[test]
fn in_an_unread_protocol_a_reply_or_a_mark_is_an_exchange() {
    let mut talk = TestTalk::new(Unread);
    talk.answer("hello").ask(KEY).answer("first").answer("second");
    talk.answer(&MARKER[..5]).answer(&MARKER[5..]).answer("third");
    assert_eq!(talk.shown(), ["? [writes key]", "? [writes marker]"]);
    assert_eq!(talk.exchanges[0].shape, 0);
}

#[test]
fn a_connection_goes_on_unread_after_what_is_not_understood() {
    let mut talk = TestTalk::logged_in();
    talk.ask(query("begin")).ask(query("commit")).answer([ready(), b"what?".to_vec()].concat());
    assert_eq!(talk.ask(query("begin")).answer(ready()).shown(), ["begin []", "? [writes]", "? [writes]"]);
    assert_eq!(
        TestTalk::new(Redis).ask(format!("GET {KEY}\r\n")).answer("$-1\r\n").shown(),
        ["? [writes key]"]
    );
}

#[test]
fn a_client_that_is_never_answered_is_followed_only_so_far() {
    for (mut talk, request) in
        [(TestTalk::logged_in(), message(b'S', "")), (TestTalk::new(Redis), command("exec").into_bytes())]
    {
        assert!(!matches!(talk.ask(request.repeat(MAX_PENDING)).reader, ExchangeReader::Unread(_)));
        assert!(matches!(talk.ask(request).reader, ExchangeReader::Unread(_)));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_splitting_gives_the_same_exchanges(
        (protocol, recording, _) in select(RECORDINGS),
        sizes in prop::collection::vec(prop_oneof![1..4_usize, 1..200_usize], 1..6),
    ) {
        let exchanges = |sizes| TestTalk::new(protocol).play(&chunks(recording), sizes).exchanges.clone();
        prop_assert_eq!(exchanges(&sizes), exchanges(&[usize::MAX]));
    }

    #[test]
    fn random_bytes_in_a_conversation_cause_no_panic_and_no_long_name(
        (protocol, recording, _) in select(RECORDINGS),
        changes in prop::collection::vec((any::<Index>(), any::<Index>(), prop::collection::vec(any::<u8>(), 1..9)), 1..5),
        size in 1..300_usize,
    ) {
        let mut chunks = chunks(recording);
        for (line, at, noise) in changes {
            let (_, chunk) = line.get_mut(&mut chunks);
            let at = at.index(chunk.len());
            chunk[at..].iter_mut().zip(noise).for_each(|(byte, noise)| *byte = noise);
        }
        prop_assert!(TestTalk::new(protocol).play(&chunks, &[size]).shown().iter().all(|line| line.len() < 500));
    }
}
