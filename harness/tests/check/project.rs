//! `retrylab.toml`, `retrylab check`, and the snapshots of real programs.

use serde_json::json;

use crate::answers::python::python_or_skip;
use crate::support::{Folder, ROOT, items};

/// It makes each call of `PATHS` side by side. Its timeout is long, so that a busy machine changes nothing.
const CLIENT: &str = r#"
import concurrent.futures, os, sys, time, urllib.request, uuid
ATTEMPTS, KEYED, PATHS = 3, True, ["/tickets"]
def write(path):
    headers = {"Idempotency-Key": str(uuid.uuid4())} if KEYED or path == "/a" else {}
    for _ in range(ATTEMPTS):
        try:
            return urllib.request.urlopen(urllib.request.Request(os.environ["BASE_URL"] + path, b"{}", headers), timeout=30)
        except OSError:
            pass
sys.exit(0 if all(list(concurrent.futures.ThreadPoolExecutor().map(write, PATHS))) else 1)
"#;

/// The words that start Python, to stand between single quotes in a TOML list.
fn python() -> Option<String> {
    // With -I, an example could not import the module beside it.
    Some(shlex::split(&python_or_skip()?.replace(" -I ", " -E "))?.join("', '"))
}

fn shop(python: &str, more: &str) -> String {
    format!("[check.shop]\nrun = ['{python}', 'client.py']\nscenario = ['response-lost', 'outage']\n{more}\n")
}

#[test]
fn a_real_client_has_a_snapshot_that_shows_its_attempts_and_its_key() {
    let Some(python) = python() else { return };
    let folder =
        Folder::new().with("retrylab.toml", shop(&python, "")).with("client.py", CLIENT).committed("");
    assert_eq!(folder.list("snapshots"), ["check-shop.snap"]);
    let text = folder.read("snapshots/check-shop.snap");
    assert!(text.contains("response-lost: 1 effect, 2 calls, reported: ok\n  POST /tickets with new key key-1: wrote, reply lost\n"));
    folder.run("snapshot --base main").exits(0);

    let folder = folder.with("client.py", CLIENT.replace("= 3,", "= 6,"));
    folder.run("snapshot").exits(1).says("0 effects, 3 calls, failed 0 effects, 6 calls, failed");
    folder.run("snapshot --base main --update").exits(0);

    let folder = folder.with("client.py", CLIENT.replace("True", "False"));
    let report = folder.run("snapshot --base main --update --format markdown").exits(1).stdout;
    assert!(
        report.starts_with("**Failed:** duplicate is new since main in 1 run: shop in response-lost."),
        "{report}"
    );
    let folder = folder.with("retrylab.toml", shop(&python, "accept = { response-lost = 'duplicate' }"));
    folder.run("snapshot --base main").exits(0).says("Accepted: duplicate");
}

#[test]
fn a_new_call_that_writes_twice_fails_although_its_run_is_new() {
    let Some(python) = python() else { return };
    let client = CLIENT.replace("True", "False").replace("/tickets", "/a");
    let folder =
        Folder::new().with("retrylab.toml", shop(&python, "")).with("client.py", &client).committed("");
    let folder = folder.with("client.py", client.replace(r#"["/a"]"#, r#"["/a", "/b", "/c"]"#));
    folder
        .run("snapshot --base main --update")
        .exits(1)
        .says("in 2 runs")
        .says("shop in response-lost@POST /b");
    folder.run("snapshot").exits(0);

    let accept = "accept = { 'response-lost@POST /b' = 'duplicate' }";
    let findings = folder.with("retrylab.toml", shop(&python, accept)).run("check --json").exits(1).json();
    let accepted =
        items(&findings["checks"][0]["findings"]).iter().filter(|finding| finding["accepted"] == true);
    assert_eq!(accepted.map(|finding| &finding["scenario"]).collect::<Vec<_>>(), ["response-lost@POST /b"]);
}

#[test]
fn a_backoff_is_measured_although_the_client_hangs_up_only_after_it() {
    let Some(python) = python() else { return };
    // The exception holds the connection open for as long as its handler runs.
    let client = "import http.client, os, time\nfor _ in range(2):\n    try:\n        \
        link = http.client.HTTPConnection(os.environ['BASE_URL'][7:], timeout=3)\n        \
        link.request('POST', '/a', '{}', {'Idempotency-Key': os.environ['INTENT_ID']})\n        \
        link.getresponse()\n        break\n    except OSError:\n        time.sleep(1)";
    let config = shop(&python, "").replace("'outage'", "'late-request'");
    let folder = Folder::new().with("retrylab.toml", config).with("client.py", client).committed("");
    let text = folder.read("snapshots/check-shop.snap");
    assert!(text.contains("wait before retry 1 = ") && !text.contains(" 0s"), "{text}");
}

#[test]
fn a_new_name_for_the_check_hides_no_duplicate() {
    let Some(python) = python() else { return };
    let folder =
        Folder::new().with("retrylab.toml", shop(&python, "")).with("client.py", CLIENT).committed("");
    let folder = folder.with("retrylab.toml", shop(&python, "").replace("check.shop", "check.store"));
    folder.run("snapshot --base main --update").exits(0);
    let folder = folder.with("client.py", CLIENT.replace("True", "False"));
    folder
        .run("snapshot --base main --update")
        .exits(1)
        .says("new since main in 1 run: store in response-lost");
}

#[test]
fn a_duplicate_without_any_fault_fails_although_no_scenario_ran() {
    let Some(python) = python() else { return };
    let folder =
        Folder::new().with("retrylab.toml", shop(&python, "")).with("client.py", CLIENT).committed("");
    let twice = CLIENT.replace("True", "False").replace(r#"["/tickets"]"#, r#"["/tickets"] * 2"#);
    folder.with("client.py", twice).run("snapshot --base main --update").exits(1).says("duplicate is new");
}

#[test]
fn a_second_write_with_a_key_of_its_own_is_named_first() {
    let Some(python) = python() else { return };
    let folder =
        Folder::new().with("retrylab.toml", shop(&python, "")).with("client.py", CLIENT).committed("");
    let folder = folder.with("client.py", CLIENT.replace(r#"["/tickets"]"#, r#"["/tickets"] * 2"#));
    let report = folder.run("snapshot --base main --update").exits(0).stdout;
    assert!(
        report.starts_with("More writes: shop makes 2 writes without any fault, and 1 in main."),
        "{report}"
    );
}

#[test]
fn an_old_finding_passes_in_a_new_scenario_but_excuses_no_second_call() {
    let Some(python) = python() else { return };
    let client = CLIENT.replace("True", "False");
    let folder =
        Folder::new().with("retrylab.toml", shop(&python, "")).with("client.py", &client).committed("");
    let folder =
        folder.with("retrylab.toml", shop(&python, "").replace("'outage'", "'outage', 'gateway-timeout'"));
    folder.run("snapshot --base main --update").exits(0).says("Not compared: duplicate in 1 run");

    let folder = folder.with("retrylab.toml", shop(&python, ""));
    let folder = folder.with("client.py", client.replace(r#"["/tickets"]"#, r#"["/tickets", "/emails"]"#));
    folder.run("snapshot --base main --update").exits(1).says("duplicate is new since main in 1 run");
}

#[test]
fn a_program_that_does_not_run_changes_no_snapshot_and_is_no_pass() {
    let Some(python) = python() else { return };
    let folder =
        Folder::new().with("retrylab.toml", shop(&python, "")).with("client.py", CLIENT).committed("");
    let before = folder.read("snapshots/check-shop.snap");
    let folder = folder.with("client.py", "raise SystemExit('broken')");
    folder.run("snapshot --update").exits(3).says("broken").says("shop could not run");
    folder.run("check").exits(3).says("Inconclusive: shop.");
    folder.run("snapshot normal --update").exits(0);
    assert_eq!(folder.read("snapshots/check-shop.snap"), before);
}

#[test]
fn the_checks_are_one_gate_with_one_report_in_each_format() {
    let Some(python) = python() else { return };
    let config = |accept: &str| {
        shop(&python, "accept = { outage = 'false-success' }")
            + &format!("[check.old]\nrun = ['{python}', 'old.py']\nscenario = 'response-lost'\n{accept}")
    };
    let folder =
        Folder::new().with("app/client.py", CLIENT).with("app/old.py", CLIENT.replace("True", "False"));
    let (folder, check) = (folder.with("app/c.toml", config("")), "check --config app/c.toml");
    let ran = folder
        .run(check)
        .exits(1)
        .says("shop passed none old failed duplicate in 1 run")
        .says("Failed: old.");
    ran.says("false-success in outage, which no longer occurs")
        .says("check-client --scenario response-lost --");
    folder.run(&format!("{check} shop")).exits(0).says("Passed: shop.");
    folder.run(&format!("{check} old --scenario request-lost")).exits(0);
    folder.run(&format!("{check} shpo")).exits(2).says("did you mean `shop`");
    folder.run(&format!("{check} --format junit")).exits(1).says(r#"<testsuite name="old""#).says("<failure");
    folder.run(&format!("{check} --format markdown")).exits(1).says("| old | **failed** |");
    folder.run(&format!("{check} --format html")).exits(1).says("old: Your client");

    let folder = folder.with("app/c.toml", config("accept = { response-lost = 'duplicate' }"));
    assert!(
        !folder
            .run(check)
            .exits(0)
            .says("Accepted: old: duplicate in response-lost")
            .stdout
            .contains("Failed")
    );
    assert!(!folder.run(&format!("{check} --format junit")).exits(0).stdout.contains("<failure"));
    let json = folder.run(&format!("{check} --json")).exits(0).json();
    assert_eq!(
        json["checks"][0]["no_longer_occurs"],
        json!([{"scenario": "outage", "verdict": "false-success"}])
    );
    assert_eq!(json["checks"][1]["report"]["scenarios"][0]["results"][0]["verdict"], "duplicate");
}

#[test]
fn a_server_and_a_search_are_checks_too() {
    let Some(python) = python() else { return };
    let config = |server: &str, accept: [&str; 2]| {
        format!(
            "[check.api]\nkind = 'server'\nurl = '/orders'\nbody = '{{\"note\": \"{{marker}}\"}}'\nprobe = ['repeat', 'killed-after-effect']\n\
             run = ['{python}', '{ROOT}/examples/servers/{server}.py']\n{}\n\
             [check.search]\nrun = ['{python}', '{server}.py']\nexplore = 1\nkinds = 'lose-response'\n{}",
            accept[0], accept[1]
        )
    };
    let folder = Folder::new().with("safe.py", CLIENT).with("unsafe.py", CLIENT.replace("True", "False"));
    let folder = folder.with("retrylab.toml", config("safe", ["", ""])).committed("");
    let folder = folder.with("retrylab.toml", config("unsafe", ["", ""]));
    folder
        .run("snapshot --base main --update")
        .exits(1)
        .says("api in killed-after-effect, search in explore@duplicate");
    let accept = ["accept = { killed-after-effect = 'fail' }", "accept = { explore = 'duplicate' }"];
    let folder = folder.with("retrylab.toml", config("unsafe", accept));
    assert!(!folder.run("check").exits(0).says("Passed: api and search").stdout.contains("no longer occurs"));
}

#[test]
fn a_mistake_in_the_file_is_refused_with_its_line() {
    let shop = "[check.shop]\nrun = ['true']\n";
    for (text, line, words) in [
        ("[snapshots]".to_owned(), 1, "did you mean `snapshot`"),
        ("[snapshot]\nstratgies = []".to_owned(), 2, "did you mean `strategies`"),
        ("[snapshot]\nscenarios = ['outrage']".to_owned(), 2, "did you mean `outage`"),
        ("[snapshot]\nstrategies = ['gone.toml']".to_owned(), 2, "gone.toml"),
        (
            "[snapshot]\naccept = { respones-lost = 'duplicate' }".to_owned(),
            2,
            "did you mean `response-lost`",
        ),
        ("format = 2".to_owned(), 1, "upgrade retrylab"),
        (format!("{shop}scenaro = 'outage'"), 3, "did you mean `scenario`"),
        (format!("{shop}scenario = 'outrage'"), 3, "did you mean `outage`"),
        (format!("{shop}kind = 'sever'"), 3, "did you mean `server`"),
        (format!("{shop}timeout = 5"), 3, "has no unit"),
        (format!("{shop}timeout = ['5s']"), 3, "must be a single value"),
        (format!("{shop}trace = 'yes'"), 3, "must be true or false"),
        (format!("{shop}key_header = 'a b'"), 3, "invalid `key-header`"),
        (format!("{shop}scenario = 'outage'\nexplore = 1"), 3, "`scenario` does not go with `explore`"),
        (format!("{shop}accept = {{ outage = 'duplicat' }}"), 3, "did you mean `duplicate`"),
        (format!("{shop}accept = {{ 'outage@2' = 'duplicate' }}"), 3, "by its operation"),
        (format!("{shop}[check.SHOP]"), 3, "differ only in letter case"),
        (format!("{shop}kind = 'server'"), 1, "must have `url`"),
        ("[check.shop]".to_owned(), 1, "must have `run`"),
        ("[check.shop]\nrun = 'python3 a.py'".to_owned(), 2, "a list of words"),
        ("[check.'../a']\nrun = 'a'".to_owned(), 1, "letters, digits"),
        ("[check]\nrun = ['a']".to_owned(), 2, "a table of its own"),
    ] {
        let folder = Folder::new().with("retrylab.toml", &text);
        folder.run("snapshot --update").exits(2).says(&format!("retrylab.toml:{line}:")).says(words);
        assert_eq!(folder.list("."), ["retrylab.toml"]);
    }
}

#[test]
fn init_writes_a_file_that_works_and_replaces_none() {
    let folder = Folder::new();
    folder.run("check").exits(2).says("retrylab init");
    folder.run("init").exits(0);
    folder.run("snapshot --update").exits(0).says("idempotent: ok");
    folder.run("check").exits(2).says("has no check");
    let folder = folder.with("retrylab.toml", "# mine");
    folder.run("init").exits(2).says("already");
    assert_eq!(folder.read("retrylab.toml"), "# mine");
}
