//! Which arguments of a command are keys, in Redis 8.8, Valkey 9.1 and the common modules.

use std::iter::StepBy;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::format::amount;

/// A `Rule` says where the keys of a command are. The command itself is argument 0.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rule {
    NoKey,
    /// The argument at this place is the only key.
    At(usize),
    FirstTwo,
    /// Every `step`th argument from `first` on is a key.
    Rest {
        first: usize,
        step: usize,
    },
    AllButLast,
    /// The argument at `count_at` says how many keys follow it, `step` arguments apart.
    Counted {
        count_at: usize,
        step: usize,
    },
    /// Argument 1 is where a result is stored, and argument 2 says how many keys follow it.
    StoreAndCounted,
    /// Argument 2 says how many keys a script declares.
    Script,
    /// Argument 2 is a key if argument 1 is one of these subcommands.
    AfterSubcommand(&'static [&'static str]),
    Streams,
    Sort,
    /// Argument 1 is a key, and so is what follows `STORE` or `STOREDIST` among the options.
    Radius {
        options_at: usize,
    },
    Migrate,
}

const SCRIPT_COMMANDS: &str = "eval eval_ro evalsha evalsha_ro fcall fcall_ro";

/// The names in each entry are parted by spaces.
const COMMANDS: &[(Rule, &str)] = &[
    (
        Rule::At(1),
        "append arcount ardel ardelrange arget argetrange argrep arinfo arinsert arlastitems arlen armget \
         armset arnext arop arring arscan arseek arset bitcount bitfield bitfield_ro bitpos decr decrby \
         delex delifeq digest dump expire expireat expiretime geoadd geodist geohash geopos georadius_ro \
         georadiusbymember_ro geosearch get getbit getdel getex getrange getset hdel hexists hexpire \
         hexpireat hexpiretime hget hgetall hgetdel hgetex hincrby hincrbyfloat hkeys hlen hmget hmset \
         hpersist hpexpire hpexpireat hpexpiretime hpttl hrandfield hscan hset hsetex hsetnx hstrlen httl \
         hvals incr incrby incrbyfloat increx lindex linsert llen lpop lpos lpush lpushx lrange lrem lset \
         ltrim move persist pexpire pexpireat pexpiretime pfadd psetex pttl restore restore-asking rpop \
         rpush rpushx sadd scard set setbit setex setnx setrange sismember smembers smismember sort_ro spop \
         srandmember srem sscan strlen substr ttl type vadd vcard vdim vemb vgetattr vinfo vismember vlinks \
         vrandmember vrange vrem vsetattr vsim xack xackdel xadd xautoclaim xcfgset xclaim xdel xdelex \
         xidmprecord xlen xnack xpending xrange xrevrange xsetid xtrim zadd zcard zcount zincrby zlexcount \
         zmscore zpopmax zpopmin zrandmember zrange zrangebylex zrangebyscore zrank zrem zremrangebylex \
         zremrangebyrank zremrangebyscore zrevrange zrevrangebylex zrevrangebyscore zrevrank zscan zscore",
    ),
    (
        Rule::NoKey,
        "acl asking auth bgrewriteaof bgsave client cluster clusterscan command commandlog config dbsize \
         debug discard echo exec failover flushall flushdb function hello hotkeys info keys lastsave \
         latency lolwut module monitor multi pfselftest ping psubscribe psync publish pubsub punsubscribe \
         quit randomkey readonly readwrite replconf replicaof reset role save scan script select sflush \
         shutdown slaveof slowlog spublish ssubscribe subscribe sunsubscribe swapdb sync time trimslots \
         unsubscribe unwatch wait waitaof",
    ),
    (
        Rule::Rest { first: 1, step: 1 },
        "del exists mget pfcount pfmerge sdiff sdiffstore sinter sinterstore sunion sunionstore touch \
         unlink watch",
    ),
    (Rule::Rest { first: 1, step: 2 }, "mset msetnx"),
    (Rule::Rest { first: 2, step: 1 }, "bitop"),
    (Rule::AllButLast, "blpop brpop bzpopmax bzpopmin"),
    (
        Rule::FirstTwo,
        "blmove brpoplpush copy geosearchstore lcs lmove rename renamenx rpoplpush smove zrangestore",
    ),
    (Rule::At(2), "object pfdebug xgroup xinfo"),
    (Rule::AfterSubcommand(&["usage"]), "memory"),
    (Rule::Counted { count_at: 1, step: 1 }, "lmpop sintercard zdiff zinter zintercard zmpop zunion"),
    (Rule::Counted { count_at: 1, step: 2 }, "msetex"),
    (Rule::Counted { count_at: 2, step: 1 }, "blmpop bzmpop"),
    (Rule::StoreAndCounted, "zdiffstore zinterstore zunionstore"),
    (Rule::Script, SCRIPT_COMMANDS),
    (Rule::Streams, "xread xreadgroup"),
    (Rule::Sort, "sort"),
    (Rule::Radius { options_at: 6 }, "georadius"),
    (Rule::Radius { options_at: 5 }, "georadiusbymember"),
    (Rule::Migrate, "migrate"),
    // The rest belong to modules: JSON, time series, Bloom filters and their kin, search, graphs and redis-cell.
    (
        Rule::At(1),
        "bf.add bf.card bf.debug bf.exists bf.info bf.insert bf.load bf.loadchunk bf.madd bf.mexists \
         bf.reserve bf.scandump cf.add cf.addnx cf.compact cf.count cf.debug cf.del cf.exists cf.info \
         cf.insert cf.insertnx cf.loadchunk cf.mexists cf.reserve cf.scandump cl.throttle cms.incrby \
         cms.info cms.initbydim cms.initbyprob cms.query ft.sugadd ft.sugdel ft.sugget ft.suglen \
         graph.delete graph.explain graph.profile graph.query graph.ro_query graph.slowlog json.arrappend \
         json.arrindex json.arrinsert json.arrlen json.arrpop json.arrtrim json.clear json.del json.forget \
         json.get json.merge json.numincrby json.nummultby json.numpowby json.objkeys json.objlen json.resp \
         json.set json.strappend json.strlen json.toggle json.type tdigest.add tdigest.byrank \
         tdigest.byrevrank tdigest.cdf tdigest.create tdigest.info tdigest.max tdigest.min tdigest.quantile \
         tdigest.rank tdigest.reset tdigest.revrank tdigest.trimmed_mean topk.add topk.count topk.incrby \
         topk.info topk.list topk.query topk.reserve ts.add ts.alter ts.create ts.decrby ts.del ts.get \
         ts.incrby ts.info ts.range ts.revrange",
    ),
    (
        Rule::NoKey,
        "ft._list ft.aggregate ft.aliasadd ft.aliasdel ft.aliasupdate ft.alter ft.config ft.create \
         ft.cursor ft.dictadd ft.dictdel ft.dictdump ft.drop ft.dropindex ft.explain ft.explaincli \
         ft.hybrid ft.info ft.profile ft.search ft.spellcheck ft.syndump ft.synupdate ft.tagvals \
         graph.config graph.info graph.list ts.mget ts.mrange ts.mrevrange ts.queryindex",
    ),
    (Rule::AllButLast, "json.mget"),
    (Rule::Rest { first: 1, step: 3 }, "json.mset ts.madd"),
    (Rule::AfterSubcommand(&["memory", "fields", "depth"]), "json.debug"),
    (Rule::FirstTwo, "graph.copy ts.createrule ts.deleterule"),
    (Rule::StoreAndCounted, "cms.merge tdigest.merge"),
    (Rule::At(2), "ft.add ft.del ft.get graph.memory"),
    (Rule::Rest { first: 2, step: 1 }, "ft.mget"),
];

/// Returns the rule of each known command, by its name in lower case.
pub(super) fn rules() -> FxHashMap<&'static [u8], Rule> {
    let mut rules = FxHashMap::default();
    for &(rule, names) in COMMANDS {
        for name in names.split(' ') {
            rules.insert(name.as_bytes(), rule);
        }
    }
    rules
}

/// `KeyPositions` says which arguments of a command are keys. Some may lie past its end.
pub(super) struct KeyPositions {
    pub run: StepBy<Range<usize>>,
    /// Some commands have one more key apart from the run, such as where a result is stored.
    pub extra: Option<usize>,
}

/// `Arguments` are the unquoted words of one command, with where each lies in the text.
#[derive(Default)]
pub struct Arguments {
    pub text: Vec<u8>,
    pub spans: Vec<Range<usize>>,
}

impl Arguments {
    pub fn count(&self) -> usize {
        self.spans.len()
    }

    /// An argument past the end is empty.
    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        self.spans.get(index).map_or(&[], |span| &self.text[span.clone()])
    }

    pub fn starts_script(&self) -> bool {
        SCRIPT_COMMANDS.split(' ').any(|name| self.is(0, name))
    }

    fn is(&self, index: usize, word: &str) -> bool {
        self.get(index).eq_ignore_ascii_case(word.as_bytes())
    }

    pub(super) fn key_positions(&self, rule: Rule) -> KeyPositions {
        let count = self.count();
        let (mut step, mut extra) = (1, None);
        let run = match rule {
            Rule::NoKey => 0..0,
            Rule::At(index) => index..index + 1,
            Rule::FirstTwo => 1..3,
            Rule::Rest { first, step: apart } => {
                step = apart;
                first..count
            }
            Rule::AllButLast => 1..count - 1,
            Rule::Counted { count_at, step: apart } => {
                step = apart;
                self.counted(count_at, step)
            }
            Rule::StoreAndCounted => {
                extra = Some(1);
                self.counted(2, 1)
            }
            Rule::Script => self.counted(2, 1),
            Rule::AfterSubcommand(names) if names.iter().any(|name| self.is(1, name)) => 2..3,
            Rule::AfterSubcommand(_) => 0..0,
            Rule::Streams => match self.options(1, &[("group", 2)]).find(|&at| self.is(at, "streams")) {
                Some(at) => at + 1..at + 1 + (count - at - 1) / 2,
                None => 0..0,
            },
            Rule::Sort => {
                extra = self.destination(2, &[("by", 1), ("get", 1), ("limit", 2), ("store", 1)]);
                1..2
            }
            Rule::Radius { options_at } => {
                extra = self.destination(options_at, &[("store", 1), ("storedist", 1)]);
                1..2
            }
            Rule::Migrate if self.get(3).is_empty() => {
                let keys_at = self.options(6, &[("auth", 1), ("auth2", 2)]).find(|&at| self.is(at, "keys"));
                keys_at.map_or(0..0, |at| at + 1..count)
            }
            Rule::Migrate => 3..4,
        };
        KeyPositions { run: run.step_by(step), extra }
    }

    /// Redis logs a command before it checks its count of keys, so a wrong count names none.
    fn counted(&self, count_at: usize, step: usize) -> Range<usize> {
        let first = count_at + 1;
        let room = self.count().saturating_sub(first) / step;
        match amount("", self.get(count_at)) {
            Ok(keys) if keys <= room as u64 => first..first + keys as usize * step,
            _ => 0..0,
        }
    }

    /// Returns the place of each option from `first` on. It steps over as many values as `values` gives
    /// an option, since a value may be spelt like an option.
    fn options(&self, first: usize, values: &[(&str, usize)]) -> impl Iterator<Item = usize> {
        let next = move |&at: &usize| {
            let option = values.iter().find(|(name, _)| self.is(at, name));
            Some(at + 1 + option.map_or(0, |&(_, values)| values))
        };
        std::iter::successors(Some(first), next).take_while(|&at| at < self.count())
    }

    /// Returns the place of the key that a result is stored in. Of several, the last counts.
    fn destination(&self, first: usize, values: &[(&str, usize)]) -> Option<usize> {
        let stores =
            |&at: &usize| (self.is(at, "store") || self.is(at, "storedist")) && at + 1 < self.count();
        self.options(first, values).filter(stores).last().map(|at| at + 1)
    }
}
