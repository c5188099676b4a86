//! The names and shapes of statements, as people and ORMs write them.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{SqlReader, SqlStatement};
use crate::check::store::read::summary::StoreAction;

fn actions(sql: &str, piece_bytes: usize) -> Vec<StoreAction> {
    let mut reader = SqlReader::default();
    let text = format!("{sql}\0");
    let statements = text.as_bytes().chunks(piece_bytes).flat_map(|piece| reader.read(piece));
    let action = |statement| if let SqlStatement::Runs(action) = statement { Some(action) } else { None };
    statements.filter_map(action).collect()
}

fn only(sql: &str) -> StoreAction {
    let [action] = actions(sql, 50).try_into().unwrap_or_else(|all| panic!("{sql} is {all:?}"));
    action
}

#[test]
fn statements_that_change_no_data_have_short_names() {
    for (sql, name) in [
        ("START TRANSACTION ISOLATION LEVEL SERIALIZABLE", "begin"),
        ("END;", "commit"),
        ("abort", "rollback"),
        ("SAVEPOINT \"s1_x2\"", "savepoint"),
        ("RELEASE s1", "release savepoint"),
        ("ROLLBACK WORK TO s1", "rollback to savepoint"),
        ("SET LOCAL application_name = hush", "set"),
        ("LOCK TABLE ONLY keys IN EXCLUSIVE MODE", "lock keys"),
        ("select 1", "select"),
        (
            "-- a; b\n/* c /* d; */ e */ select state from keys where key = 'f;' for update",
            "select state from keys",
        ),
        (
            r#"SELECT "public"."Order"."id", k.state AS s FROM "public"."Order""#,
            "select id, state from order",
        ),
        ("SELECT \"orders\".* FROM shop.orders", "select * from shop.orders"),
        ("select count(*) from ((orders join keys on true))", "select count(*) from orders"),
        ("select 'hush', state from keys", "select … from keys"),
        ("select identifier, description, created_at from keys", "select … from keys"),
        ("select extract(epoch from at), a is distinct from b from keys", "select … from keys"),
        ("select exists(select 1 from keys)", "select … from keys"),
        ("select n from (select count(*) n from jobs) x", "select … from jobs"),
        ("with recursive x(a) as (select id from jobs) select a from x", "select … from jobs"),
        ("(select id from jobs) union (select id from keys)", "select id from jobs"),
        ("copy orders (id) to stdout", "copy from orders"),
    ] {
        let action = only(sql);
        assert_eq!((&*action.name, action.writes), (name, false), "{sql}");
    }
}

#[test]
fn statements_that_may_change_data_are_named_by_their_write() {
    for (sql, name) in [
        ("INSERT INTO\"orders\"(id)VALUES(1)", "insert into orders"),
        (r"insert into orders values (E'\'; x', 'a\', $$;$$, $t$ $ $$ $tt$; $t$)", "insert into orders"),
        ("UPDATE ONLY public.keys SET state = 'a''; b'", "update keys"),
        ("delete from jobs where id in (select id from old)", "delete from jobs"),
        ("merge into keys using x on true when matched then delete", "merge into keys"),
        (
            "with x as (select id from old), y as not materialized (select 1) update jobs set a = 1",
            "update jobs",
        ),
        ("with x as (insert into keys values (1) returning *) select * from orders", "insert into keys"),
        ("select pg_catalog.pg_advisory_xact_lock(hashtext($1))", "select pg_advisory_xact_lock"),
        ("select * from worker.add_job($1)", "select worker.add_job"),
        ("select coalesce(place_order(1), 0)", "select place_order"),
        ("select * into copied from orders", "select into"),
        ("call place_order('hush')", "call place_order"),
        ("copy orders (id) from stdin", "copy into orders"),
        ("create unique index a on b (c)", "create index"),
        ("do $$ begin delete from jobs; end $$", "do"),
        ("hush 1", "statement"),
    ] {
        let action = only(sql);
        assert_eq!((&*action.name, action.writes), (name, true), "{sql}");
    }
}

#[test]
fn a_shape_is_the_same_for_other_values_and_differs_for_another_statement() {
    let many_rows = format!("insert into a values {} on conflict do nothing", ["(1, now())"; 3000].join(","));
    let long_text = format!("insert into a values ('{}', now()) on conflict do nothing", "x".repeat(100_000));
    let groups: &[&[&str]] = &[
        &[
            "select a from b where c = 1",
            "SELECT  a\nFROM b /* x */ WHERE c=$2;",
            "select a from b where c = -.5e-3",
        ],
        &[
            "select a from b where d = 'x'::uuid",
            "select a from b where d = NULL",
            "select a from b where d = e'x'",
        ],
        &["select a from b where c in (1)", "select a from b where c in ($1::int, $2::int, -3)"],
        &["select a from b where c = any('{}')", "select a from b where c = any(ARRAY['x', 'y']::text[])"],
        &["insert into a values (1, now()) on conflict do nothing", &many_rows, &long_text],
        &["insert into a values (true, default), (false, 2)", "insert into a values ($1, $2)"],
        &["update a set b = b - 1", "update a set b = b - 2"],
        &["update a set b = b + 1"],
        &["savepoint sa_1", "savepoint \"s140_x2\""],
        &["declare c_1 cursor for select a from b", "declare \"c_2\" cursor for select a from b"],
        &["select a from b"],
        &["fetch 10 from c_1", "fetch 20 from c_2"],
        &["delete from a where current of c_1", "delete from a where current of c_2"],
    ];
    let mut shapes = std::collections::BTreeSet::new();
    for group in groups {
        let shape = only(group[0]).shape;
        assert!(shapes.insert(shape), "{}", group[0]);
        group.iter().for_each(|sql| assert_eq!(only(sql).shape, shape, "{sql:.80}"));
    }
}

#[test]
fn deep_nesting_does_not_use_up_the_stack() {
    for opening in ["(", "select (", "with a as (", "select * from ("] {
        assert!(only(&opening.repeat(10_000)).name.starts_with("select"));
    }
}

const PARTS: &[&str] = &[
    "select", "with", "as", "from", "insert", "update", "copy", "prepare", "declare", "lock", "only",
    "table", "array", "a", "e", "é", "(", ")", "[", "]", ",", ".", ";", "::", "-", "--", "\n", "/*", "*/",
    "'", "\"", "\\", "$", "$a$", "1",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_read_the_same_in_pieces(parts in prop::collection::vec((select(PARTS), select(&["", " ", " "][..])), 0..24)) {
        let sql: String = parts.iter().flat_map(|(part, space)| [*part, *space]).collect();
        prop_assert_eq!(format!("{:?}", actions(&sql, 1)), format!("{:?}", actions(&sql, 1000)));
    }

    #[test]
    fn no_text_in_quotes_changes_a_name_or_a_shape(parts in prop::collection::vec(select(PARTS), 0..12)) {
        let (text, plain) = (parts.concat(), format!("{:?}", only("select 1 from keys")));
        let doubled = text.replace('\'', "''");
        for literal in [format!("'{doubled}'"), format!("E'{}'", doubled.replace('\\', r"\\")), format!("$z${text}$z$")] {
            prop_assert_eq!(&format!("{:?}", only(&format!("select {literal} from keys"))), &plain);
        }
    }
}
