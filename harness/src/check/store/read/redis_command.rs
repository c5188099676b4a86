//! Says what a Redis command is, from its first few words.

use super::summary::StoreAction;

/// The key of XREADGROUP may be the eleventh.
const MAX_WORDS: usize = 12;
const MAX_WORD_BYTES: usize = 64;

const HOUSEKEEPING: &str = "acl asking auth client cluster command config echo function hello info latency \
    memory module ping punsubscribe quit readonly readwrite role script select sentinel slowlog sunsubscribe \
    time unsubscribe unwatch";
const READS: &str = "bitcount bitfield_ro bitpos dbsize dump eval_ro evalsha_ro exists expiretime fcall_ro \
    geodist geohash geopos geosearch get getbit getrange hexists hget hgetall hkeys hlen hmget hrandfield \
    hscan hstrlen httl hvals json.get json.mget keys lcs lindex llen lpos lrange mget object pexpiretime \
    pfcount pttl pubsub randomkey scan scard sdiff sinter sintercard sismember smembers smismember sort_ro \
    srandmember sscan strlen substr sunion ttl type wait waitaof watch xinfo xlen xpending xrange xread \
    xrevrange zcard zcount zdiff zinter zintercard zlexcount zmscore zrandmember zrange zrangebylex \
    zrangebyscore zrank zrevrange zrevrangebylex zrevrangebyscore zrevrank zscan zscore zunion";

pub enum RedisCommand {
    Runs(StoreAction),
    Housekeeping,
    Multi,
    Exec,
    /// DISCARD or RESET.
    Discard,
    /// From here on the database speaks unasked.
    Listens,
    /// CLIENT REPLY, after which a command may have no reply.
    SkipsReplies,
}

/// The starts of a command's first words.
#[derive(Default)]
pub struct CommandWords {
    words: Vec<Vec<u8>>,
    is_full: bool,
}

impl CommandWords {
    pub fn begin_word(&mut self) {
        self.is_full = self.words.len() == MAX_WORDS;
        if !self.is_full {
            self.words.push(Vec::new());
        }
    }

    pub fn extend_word(&mut self, text: &[u8]) {
        if let Some(word) = self.words.last_mut().filter(|_| !self.is_full) {
            word.extend_from_slice(&text[..text.len().min(MAX_WORD_BYTES - word.len())]);
        }
    }

    fn word(&self, index: usize) -> &[u8] {
        self.words.get(index).map_or(&[], Vec::as_slice)
    }

    /// There is none if the first word cannot be a command's name.
    pub fn command(&self) -> Option<RedisCommand> {
        let name = str::from_utf8(self.word(0)).ok()?.to_ascii_lowercase();
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_graphic()) {
            return None;
        }
        Some(match name.as_str() {
            "multi" => RedisCommand::Multi,
            "exec" => RedisCommand::Exec,
            "discard" | "reset" => RedisCommand::Discard,
            "subscribe" | "psubscribe" | "ssubscribe" | "monitor" | "sync" | "psync" => RedisCommand::Listens,
            "client" if self.word(1).eq_ignore_ascii_case(b"reply") => RedisCommand::SkipsReplies,
            name if is_among(name, HOUSEKEEPING) => RedisCommand::Housekeeping,
            name => RedisCommand::Runs(StoreAction::new(name, self.shape(name), !is_among(name, READS))),
        })
    }

    /// The command, a script's number of keys, and the prefix of the first key.
    fn shape<'a>(&'a self, name: &'a str) -> (&'a str, &'a [u8], &'a [u8]) {
        match name {
            "eval" | "evalsha" | "eval_ro" | "evalsha_ro" | "fcall" | "fcall_ro" => {
                let key = if self.word(2) == b"0" { &[] } else { self.word(3) };
                (if name.starts_with("eval") { "eval" } else { "fcall" }, self.word(2), prefix(key))
            }
            "xread" | "xreadgroup" => {
                let streams = self.words.iter().position(|word| word.eq_ignore_ascii_case(b"streams"));
                (name, &[], streams.map_or(&[], |at| prefix(self.word(at + 1))))
            }
            "blmpop" | "bzmpop" => (name, &[], prefix(self.word(3))),
            "lmpop" | "zmpop" | "zdiff" | "zinter" | "zintercard" | "zunion" | "sintercard" | "xgroup"
            | "xinfo" | "object" | "bitop" => (name, &[], prefix(self.word(2))),
            _ => (name, &[], prefix(self.word(1))),
        }
    }
}

fn is_among(name: &str, names: &str) -> bool {
    let is_whole = |at: usize| {
        (at == 0 || names[..at].ends_with(' '))
            && matches!(names.as_bytes().get(at + name.len()), None | Some(b' '))
    };
    names.match_indices(name).any(|(at, _)| is_whole(at))
}

/// A prefix with a digit is likely to be an ID.
fn prefix(key: &[u8]) -> &[u8] {
    match key.iter().position(|byte| *byte == b':' || byte.is_ascii_digit()) {
        Some(end) if key[end] == b':' => &key[..end],
        _ => &[],
    }
}
