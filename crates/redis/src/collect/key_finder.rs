//! Which words of a command are keys, by the server's own table of commands. That has its modules' too.

use std::collections::HashMap;

use redis::{Cmd, FromRedisValue, Value, cmd};
use shardlab_core::error::{Result, error};
use shardlab_core::workload::file::Arguments;

use crate::link::{Link, command};

/// The keys of a command are every `step`th word from `first` to `last`. A negative `last` counts from the end.
#[derive(Clone, Copy)]
enum KeyPlaces {
    None,
    Fixed {
        first: usize,
        last: isize,
        step: usize,
    },
    /// They depend on the arguments, so the server is asked each time.
    Movable,
}

pub(super) struct KeyFinder {
    /// The names are in lower case, which those of modules need not be on the server.
    places_by_name: HashMap<Vec<u8>, KeyPlaces>,
}

impl KeyFinder {
    pub fn new(link: &mut Link) -> Result<Self> {
        let mut places_by_name = HashMap::new();
        for entry in link.ask::<Vec<Value>>(&cmd("COMMAND"))? {
            let (name, places) = read_entry(&entry).ok_or_else(|| {
                error!("{} lists its commands in an unknown way; use --monitor 0", link.address)
            })?;
            places_by_name.insert(name.to_ascii_lowercase(), places);
        }
        Ok(Self { places_by_name })
    }

    /// Returns the keys of each command.
    pub fn keys_of(&self, commands: &[&Arguments], link: &mut Link) -> Result<Vec<Vec<Vec<u8>>>> {
        let mut keys = vec![Vec::new(); commands.len()];
        let mut questions: Vec<Cmd> = Vec::new();
        let mut asked_about = Vec::new();
        for (index, words) in commands.iter().enumerate() {
            match self.places_by_name.get(words.get(0)).copied().unwrap_or(KeyPlaces::None) {
                KeyPlaces::None => {}
                KeyPlaces::Fixed { first, last, step } => {
                    let last =
                        if last < 0 { words.count().saturating_add_signed(last) } else { last as usize };
                    let places = (first..=last.min(words.count() - 1)).step_by(step);
                    keys[index] = places.map(|place| words.get(place).to_vec()).collect();
                }
                KeyPlaces::Movable => {
                    let mut question = command("COMMAND GETKEYS");
                    for place in 0..words.count() {
                        question.arg(words.get(place));
                    }
                    questions.push(question);
                    asked_about.push(index);
                }
            }
        }
        let replies = link.pipeline(&questions)?;
        for ((index, question), reply) in asked_about.into_iter().zip(&questions).zip(replies) {
            match reply {
                // The server also answers with an error if the command has no keys.
                Err(refusal) if refusal.code() == "ERR" => {}
                reply => keys[index] = link.accept(question, reply)?,
            }
        }
        Ok(keys)
    }
}

fn read_entry(entry: &Value) -> Option<(Vec<u8>, KeyPlaces)> {
    const SUBCOMMANDS: usize = 9;
    let fields = entry.as_sequence()?;
    let (name, _arity, flags, first, last, step): (Vec<u8>, i64, Vec<String>, usize, isize, usize) =
        FromRedisValue::from_redis_value(Value::Array(fields.get(..6)?.to_vec())).ok()?;
    let subcommands = fields.get(SUBCOMMANDS).and_then(Value::as_sequence).unwrap_or_default();
    let has_keys = |subcommand: &Value| !matches!(read_entry(subcommand), Some((_, KeyPlaces::None)));
    let places = if flags.iter().any(|flag| flag == "movablekeys") || subcommands.iter().any(has_keys) {
        KeyPlaces::Movable
    } else if first == 0 {
        KeyPlaces::None
    } else {
        KeyPlaces::Fixed { first, last, step: step.max(1) }
    };
    Some((name, places))
}
