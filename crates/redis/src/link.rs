//! A connection to one node.
//!
//! The `redis` crate writes the commands and parses the replies. The socket is opened here, because the
//! crate's own connection cannot take a server name for TLS, or hand over the raw stream of `MONITOR`.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::slice;
use std::thread::sleep;
use std::time::Duration;

use redis::{Arg, Cmd, FromRedisValue, Parser, Value, cmd};
use shardlab_core::error::{Context, Error, Result, error};
use shardlab_core::text::{key_text, shortened};

use super::info::Info;
use super::login::{Address, Login};

const TIME_TO_CONNECT: Duration = Duration::from_secs(10);
/// A node that stalls is waited for this long.
const TIME_TO_ANSWER: Duration = Duration::from_secs(90);
/// A node that is busy for the moment is asked this many times, over half a minute.
const TRIES: usize = 150;
const TIME_BETWEEN_TRIES: Duration = Duration::from_millis(200);
const BUSY: [&str; 5] = ["BUSY", "LOADING", "TRYAGAIN", "NOREPLICAS", "CLUSTERDOWN"];

/// A reply is a value, or the error that the server gave in its place.
pub(super) type Reply = Result<Value, Refusal>;

pub(super) struct Refusal(String);

impl Refusal {
    /// Returns the first word of the error. For one that `MIGRATE` passes on, it is the target's.
    pub fn code(&self) -> &str {
        let own = self.0.strip_prefix("ERR Target instance replied with error: ").unwrap_or(&self.0);
        own.split(' ').next().unwrap_or_default()
    }

    pub fn says(&self, phrase: &str) -> bool {
        self.0.contains(phrase)
    }

    /// Whether the user may not run the command, or the server has renamed it.
    pub fn is_forbidden(&self) -> bool {
        self.code() == "NOPERM" || self.says("unknown command")
    }
}

trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

pub(super) struct Link {
    pub address: Address,
    /// Whether the node took a password. One that has none refuses any.
    pub has_logged_in: bool,
    stream: Box<dyn Stream>,
    parser: Parser,
    database: u32,
}

/// Returns the command that has these words, which are parted by spaces.
pub(super) fn command(words: &str) -> Cmd {
    let mut command = Cmd::new();
    for word in words.split(' ') {
        command.arg(word);
    }
    command
}

impl Link {
    pub fn open(address: &Address, login: &Login) -> Result<Self> {
        Ok(Self::open_with_socket(address, login)?.0)
    }

    fn open_with_socket(address: &Address, login: &Login) -> Result<(Self, TcpStream)> {
        let socket = connect(address).map_err(|cause| {
            error!("cannot connect to {address} ({cause}); check that it is up, and its address")
        })?;
        let stream: Box<dyn Stream> = match &login.tls {
            Some(tls) => Box::new(tls.start(&address.host, socket.try_clone()?).at(address)?),
            None => Box::new(socket.try_clone()?),
        };
        socket.set_read_timeout(Some(TIME_TO_ANSWER))?;
        let mut link = Self {
            address: address.clone(),
            has_logged_in: false,
            stream,
            parser: Parser::new(),
            database: 0,
        };
        if let Some(password) = &login.password {
            let mut auth = cmd("AUTH");
            auth.arg(&login.user).arg(password);
            match link.try_ask(&auth)? {
                Ok(_) => link.has_logged_in = true,
                Err(refusal) if refusal.says("without any password configured") => {}
                Err(refusal) => return Err(link.refused(&auth, &refusal)),
            }
        }
        Ok((link, socket))
    }

    /// Starts `MONITOR`, and returns its raw lines. A read gives up after `patience` if none comes.
    pub fn monitor(address: &Address, login: &Login, patience: Duration) -> Result<impl Read + Send + use<>> {
        let (mut link, socket) = Self::open_with_socket(address, login)?;
        let monitor = cmd("MONITOR");
        link.send(slice::from_ref(&monitor))?;
        // The parser would read on past the first line, and keep what follows it.
        let mut first_line = Vec::new();
        while !first_line.ends_with(b"\n") {
            let mut byte = [0];
            link.stream.read_exact(&mut byte).map_err(|cause| link.gave_no_answer(cause))?;
            first_line.extend(byte);
        }
        if let Some(text) = first_line.strip_prefix(b"-") {
            return Err(link.refused(&monitor, &Refusal(key_text(text.trim_ascii()))));
        }
        socket.set_read_timeout(Some(patience))?;
        Ok(link.stream)
    }

    /// Sends commands without waiting. [`Link::receive`] must then be called once for each.
    pub fn send(&mut self, commands: &[Cmd]) -> Result<()> {
        let mut packed = Vec::new();
        for command in commands {
            command.write_packed_command(&mut packed);
        }
        let sent = self.stream.write_all(&packed).and_then(|()| self.stream.flush());
        sent.map_err(|cause| self.gave_no_answer(cause))
    }

    pub fn receive(&mut self) -> Result<Reply> {
        match self.parser.parse_value(&mut self.stream) {
            Ok(Value::ServerError(error)) => {
                Ok(Err(Refusal(format!("{} {}", error.code(), error.details().unwrap_or_default()))))
            }
            Ok(value) => Ok(Ok(value)),
            Err(cause) if cause.is_timeout() => Err(self.gave_no_answer("it timed out")),
            Err(cause) if cause.is_io_error() => Err(self.gave_no_answer(cause)),
            Err(_) => Err(self.gave_no_answer("this is not the Redis protocol")),
        }
    }

    /// Sends all the commands in one round trip, and again while the node is busy. They must be safe to repeat.
    pub fn pipeline(&mut self, commands: &[Cmd]) -> Result<Vec<Reply>> {
        let is_busy = |reply: &Reply| reply.as_ref().is_err_and(|refusal| BUSY.contains(&refusal.code()));
        let mut tries_left = TRIES;
        loop {
            self.send(commands)?;
            let replies: Vec<Reply> = commands.iter().map(|_| self.receive()).collect::<Result<_>>()?;
            tries_left -= 1;
            if tries_left == 0 || !replies.iter().any(is_busy) {
                return Ok(replies);
            }
            sleep(TIME_BETWEEN_TRIES);
        }
    }

    pub fn try_ask(&mut self, command: &Cmd) -> Result<Reply> {
        Ok(self.pipeline(slice::from_ref(command))?.remove(0))
    }

    /// Asks one command, and takes a refusal for an error.
    pub fn ask<T: FromRedisValue>(&mut self, command: &Cmd) -> Result<T> {
        let reply = self.try_ask(command)?;
        self.accept(command, reply)
    }

    /// Does what [`Link::ask`] does for each command, in one round trip.
    pub fn ask_all<T: FromRedisValue>(&mut self, commands: &[Cmd]) -> Result<Vec<T>> {
        let replies = self.pipeline(commands)?;
        commands.iter().zip(replies).map(|(command, reply)| self.accept(command, reply)).collect()
    }

    /// Returns the value of the reply to `command`.
    pub fn accept<T: FromRedisValue>(&self, command: &Cmd, reply: Reply) -> Result<T> {
        let value = reply.map_err(|refusal| self.refused(command, &refusal))?;
        T::from_redis_value(value).map_err(|_| {
            error!(
                "{} gave an unknown kind of answer to {}; check that it is Redis",
                self.address,
                name_of(command)
            )
        })
    }

    /// Returns the fields of some sections of `INFO`, or of `CLUSTER INFO` for the section `cluster`.
    pub fn info(&mut self, sections: &[&str]) -> Result<Info> {
        // Before Redis 7, INFO takes only one section.
        let command_for = |&section: &&str| match section {
            "cluster" => command("CLUSTER INFO"),
            _ => command(&format!("INFO {section}")),
        };
        let commands: Vec<Cmd> = sections.iter().map(command_for).collect();
        Ok(Info::new(&self.ask_all::<String>(&commands)?.join("\n")))
    }

    /// Returns a setting, or `None` if the node has no such setting or does not tell it.
    pub fn setting(&mut self, name: &str) -> Result<Option<String>> {
        let reply = self.try_ask(command("CONFIG GET").arg(name))?;
        let pair = reply.ok().and_then(|value| <(String, String)>::from_redis_value(value).ok());
        Ok(pair.map(|(_, value)| value))
    }

    pub fn select(&mut self, database: u32) -> Result<()> {
        if database != self.database {
            self.ask::<()>(cmd("SELECT").arg(database))?;
            self.database = database;
        }
        Ok(())
    }

    pub fn refused(&self, command: &Cmd, refusal: &Refusal) -> Error {
        // What follows could be the arguments, with a password among them.
        let said = shortened(refusal.0.split(", with args").next().unwrap_or_default().trim(), 200);
        let fix = match refusal.code() {
            "NOAUTH" | "WRONGPASS" => "put the password in REDISCLI_AUTH, and give an ACL user with --user",
            _ if refusal.is_forbidden() => "--help lists the rights that are needed",
            _ if refusal.says("cluster support disabled") => "give a node of a cluster",
            _ => "mend that first",
        };
        error!("{} refuses {} with \"{said}\"; {fix}", self.address, name_of(command))
    }

    fn gave_no_answer(&self, cause: impl std::fmt::Display) -> Error {
        error!(
            "{} gave no answer ({cause}); check that it is up, and whether it needs --tls and --cert",
            self.address
        )
    }
}

fn connect(address: &Address) -> io::Result<TcpStream> {
    let mut failure = io::Error::other("the name has no address");
    for candidate in (address.host.as_str(), address.port).to_socket_addrs()? {
        match TcpStream::connect_timeout(&candidate, TIME_TO_CONNECT) {
            Ok(socket) => {
                socket.set_nodelay(true)?;
                socket.set_read_timeout(Some(TIME_TO_CONNECT))?;
                socket.set_write_timeout(Some(TIME_TO_ANSWER))?;
                return Ok(socket);
            }
            Err(cause) => failure = cause,
        }
    }
    Err(failure)
}

/// Returns the command's name with its subcommand, and none of its arguments.
fn name_of(command: &Cmd) -> String {
    let mut words = command.args_iter().map(|word| match word {
        Arg::Simple(word) => key_text(word),
        _ => String::new(),
    });
    let name = words.next().unwrap_or_default();
    match words.next() {
        Some(subcommand) if ["CLUSTER", "COMMAND", "MEMORY"].contains(&name.as_str()) => {
            format!("{name} {subcommand}")
        }
        _ => name,
    }
}
