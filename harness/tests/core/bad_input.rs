use crate::support::{Folder, retrylab};

#[test]
fn a_mistake_gets_its_file_its_line_and_a_fix() {
    for (mistake, line, fix) in [
        ("do = 'lose-respons'", 3, "did you mean `lose-response`"),
        ("do = 'slow'\ndealy = '2s'", 4, "did you mean `delay`"),
        ("do = 'slow'\ndelay = 2", 4, "write `2s`"),
        ("do = 'slow'\ndelay = 2s", 4, "in quotes: delay = \"2s\""),
        ("do = 'slow'\ndelay = '366d'", 4, "365 days"),
        ("do = 'slow'", 3, "delay = \"2s\""),
        ("do = 'reject'\non = 'read'", 4, "put it on \"submit\""),
        ("do = 'reject'\nsilent = true", 4, "takes no options"),
        ("do = 'reject'\ncall = 0", 4, "calls count from 1"),
        ("do = 'reject'\ncall = []", 4, "at least one call"),
        ("do = 'reject'\nDO = 'slow'", 4, "remove one"),
        ("do = 'reject'\nlesson = 'x'", 4, "move `lesson` above"),
        ("do = 'error-after-commit'\nstatus = 200", 4, "400 to 599"),
        ("do = “reject”", 3, "curly quotes"),
        ("do = 'reject'\n[expect.blnd]\ntickets = 1", 4, "did you mean `blind`"),
        ("do = 'reject'\n[expect.blind]\nverdict = 'dupe'", 5, "duplicate"),
        ("do = 'reject'\n[expect.blind]", 4, "expects nothing"),
    ] {
        let folder = Folder::new().with("a.toml", format!("title = 't'\n[[fault]]\n{mistake}\n"));
        folder.run("scenario a.toml").exits(2).says(&format!("a.toml:{line}:")).says(fix);
    }
}

#[test]
fn files_beyond_the_limits_are_refused() {
    let refused = |content: &[u8], words| {
        drop(Folder::new().with("a.toml", content).run("scenario a.toml").exits(2).says(words))
    };
    refused(b"", "must have `title`");
    refused(b"format = 2\nnew_key = 1", "upgrade retrylab");
    refused(b"title = 'caf\xe9'", "save the file as UTF-8");
    refused(&vec![b' '; (1 << 20) + 1], "1 MiB");
    refused(
        format!("title = 't'\n{}", "[[fault]]\ndo = 'reject'\n".repeat(1001)).as_bytes(),
        "at most 1000 faults",
    );
    refused(format!("title = {}", "[".repeat(100_000)).as_bytes(), "not valid TOML");
    Folder::new().run("scenario .").exits(2).says("holds no scenario file");
}

#[test]
fn a_mistyped_name_gets_the_nearest_ones() {
    retrylab("scenario respons-lost").exits(2).says("did you mean `response-lost`");
    retrylab("scenario lost-response").exits(2).says("`response-lost`");
    retrylab("scenario -s agentik").exits(2).says("did you mean `agentic`");
    retrylab("scenario missing.toml").exits(2).says("cannot read missing.toml");
}

#[test]
fn files_are_read_as_people_save_them() {
    let text = "Title = \"Café\"\r\n[[Fault]]\r\nDo = \"Late_Request\"\r\ndelay = \"1.5 s\"\r\n[expect.BLIND]\r\ntickets = 2\r\n";
    let units = || std::iter::once(0xfeff).chain(text.encode_utf16());
    for bytes in [
        format!("\u{feff}{text}").into_bytes(),
        units().flat_map(u16::to_le_bytes).collect(),
        units().flat_map(u16::to_be_bytes).collect(),
        units().skip(1).flat_map(u16::to_le_bytes).collect(),
    ] {
        Folder::new()
            .with("A.TOML", bytes)
            .run("scenario .")
            .exits(0)
            .says("Café")
            .says("1 expectation checked");
    }
    retrylab("scenario Response_Lost -s BLIND --format JSON").exits(0);
}
