//! `fheather committee`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use fheather_committee::{Address, Change, Line, Member, Record, init, read_lines};
use fheather_core::limits::MAX_FILE_BYTES;
use fheather_core::{Part, Result};
use fheather_io::files::{self, blame};
use fheather_io::terminal;

use crate::values;

/// No list of members, and no record, comes near this.
const MAX_LIST_BYTES: usize = 1 << 20;

/// What every run takes.
#[derive(clap::Args)]
pub struct Run {
    /// The member's folder
    #[arg(long, value_name = "DIR")]
    dir: PathBuf,
    /// How long to wait for the other members to come, and for each of their messages
    #[arg(long, value_name = "SECONDS", default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
}

impl Run {
    fn open(&self, absent: Vec<Address>) -> Result<Member> {
        let mut member = Member::open(&self.dir, Duration::from_secs(self.timeout.into()))?;
        member.absent = absent;
        Ok(member)
    }
}

/// The commands of one member. All members give the same one, each for its own folder.
#[derive(clap::Subcommand)]
pub enum Committee {
    /// Make a member, and print its public line
    Init {
        /// The member's folder; no key in it is overwritten
        #[arg(long, value_name = "DIR")]
        dir: PathBuf,
        /// Where the other members reach it
        #[arg(long, value_name = "HOST:PORT")]
        listen: Address,
        /// Where it listens, if that differs, as it does in a container
        #[arg(long, value_name = "HOST:PORT")]
        bind: Option<Address>,
    },
    /// Make a key with the other members, write public.key and server.key, and print the key's id
    Keygen {
        #[command(flatten)]
        run: Run,
        /// Every member's line
        #[arg(long, value_name = "FILE")]
        members: PathBuf,
        /// The most members that may cheat; a decryption needs twice as many, and one more
        #[arg(long, value_name = "T")]
        corrupt: usize,
        /// The parts of the server key, to which none can be added later [default: all the classic ones]
        #[arg(long, value_name = "A,B", value_delimiter = ',')]
        parts: Vec<Part>,
    },
    /// Print the values of a result, as JSON, once a quorum asks for the same file
    Decrypt {
        #[command(flatten)]
        run: Run,
        /// A member to do without
        #[arg(long, value_name = "HOST:PORT")]
        absent: Vec<Address>,
        /// A result that this member computed or checked itself
        result: PathBuf,
    },
    /// Replace all shares of the key, for the same members or others
    Refresh {
        #[command(flatten)]
        run: Run,
        /// The lines of the next members [default: the present ones]
        #[arg(long, value_name = "FILE")]
        members: Option<PathBuf>,
        /// The most of them that may cheat [default: as now]
        #[arg(long, value_name = "T")]
        corrupt: Option<usize>,
        /// For a new member: the present committee.json, which T + 1 of its members have confirmed
        #[arg(long, value_name = "FILE", requires = "members")]
        join: Option<PathBuf>,
        /// A member that leaves without taking part
        #[arg(long, value_name = "HOST:PORT")]
        absent: Vec<Address>,
    },
    /// Decrypt on the orders of this member's key holder, which has DIR/service.token
    Serve {
        /// The member's folder
        #[arg(long, value_name = "DIR")]
        dir: PathBuf,
        /// Where the key holder reaches it, over plain HTTP; port 0 takes any free port
        #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8422")]
        listen: String,
    },
}

fn read<T>(path: &Path, parse: fn(&[u8]) -> Result<T>) -> Result<T> {
    parse(&files::read(path, MAX_LIST_BYTES)?).map_err(blame(path.display()))
}

impl Committee {
    /// Runs the command.
    pub fn execute(self) -> Result<()> {
        match self {
            Self::Init { dir, listen, bind } => {
                terminal::print(init(&dir, listen.clone(), bind.unwrap_or(listen))?.to_string())
            }
            Self::Keygen { run, members, corrupt, mut parts } => {
                if parts.is_empty() {
                    parts.extend(Part::ALL.iter().filter(|part| part.is_classic()));
                }
                let members: Vec<Line> = read(&members, read_lines)?;
                let id = run.open(Vec::new())?.keygen(&members, corrupt, &parts, &terminal::steps("making the key"))?;
                terminal::print(id.to_string())
            }
            Self::Decrypt { run, absent, result } => {
                let bytes = files::read(&result, MAX_FILE_BYTES)?;
                fheather_core::inspect(&bytes).map_err(blame(result.display()))?;
                let values = run.open(absent)?.decrypt(&bytes, &terminal::steps("decrypting"))?;
                terminal::print(values::format(&values).map_err(blame(result.display()))?.as_bytes())
            }
            Self::Refresh { run, members, corrupt, join, absent } => {
                let members = members.map(|path| read(&path, read_lines)).transpose()?;
                let join = join.map(|path| read(&path, Record::from_bytes)).transpose()?;
                let Record { key_id, epoch, members, .. } =
                    run.open(absent)?.refresh(Change { members, corrupt, join })?;
                terminal::print(format!("key {key_id} is in epoch {epoch}, shared by {} members", members.len()))
            }
            Self::Serve { dir, listen } => Member::open(&dir, Duration::ZERO)?.serve(&listen),
        }
    }
}
