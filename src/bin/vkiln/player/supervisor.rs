//! Plays cases in a child process, so that a driver that crashes, hangs or loses its device costs one case.
//!
//! The child is this program with the same arguments and [`ROLE`] set. For each case it is sent a line with the stem of
//! its files and a line with its JSON, and an empty line to finish; it answers each with a [`Reply`]. If its input ends
//! otherwise, the parent has died, and it exits at once.

use std::{
    env,
    io::{self, BufRead, BufReader, Write},
    process::{self, Child, ChildStdin, Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use crossbeam::channel::{self, Receiver, RecvTimeoutError};
use serde::{Deserialize, Serialize};
use vkiln::Config;

use super::{Outcome, PlayOptions, Player};
use crate::{
    capture::Line,
    console,
    counts::Counts,
    front_ends::Route,
    glslang,
    gpu::{Gpu, GpuOptions},
};

const ROLE: &str = "VKILN_PLAYER_CHILD";
/// Begins each reply. Drivers and layers print to the same stream.
const MARK: &str = "\u{1}vkiln ";

#[derive(Serialize, Deserialize)]
enum Reply {
    Ready {
        device: String,
    },
    /// With `last`, the device is lost, and the child goes on as if it had been told to finish.
    Played {
        outcome: Outcome,
        counts: Counts,
        last: bool,
    },
    Finished {
        counts: Counts,
        problem: Option<String>,
    },
    Error(String),
}

impl Reply {
    fn send(&self) -> Result<()> {
        Ok(writeln!(io::stdout(), "{MARK}{}", serde_json::to_string(self)?)?)
    }
}

/// Whether this process is the child.
pub fn is_child() -> bool {
    env::var_os(ROLE).is_some()
}

/// The whole life of the child.
pub fn serve(gpu: &GpuOptions, config: Config, options: &PlayOptions) -> ! {
    let (sender, cases) = channel::unbounded();
    thread::spawn(move || {
        for line in io::stdin().lock().split(b'\n').map_while(Result::ok) {
            let _ = sender.send(line);
        }
        process::exit(1);
    });
    let last = play_all(gpu, config, options, &cases).unwrap_or_else(|error| Reply::Error(format!("{error:#}")));
    process::exit(last.send().is_err().into())
}

fn play_all(gpu: &GpuOptions, config: Config, options: &PlayOptions, cases: &Receiver<Vec<u8>>) -> Result<Reply> {
    let gpu = Gpu::open(gpu)?;
    let translators = if options.via == Route::Glsl { glslang::translators()? } else { Vec::new() };
    let counts = gpu.with_translators(config, translators, |cache| {
        let mut player = Player::new(&gpu, cache, options)?;
        Reply::Ready { device: gpu.name() }.send()?;
        for file_stem in cases.iter().take_while(|line| !line.is_empty()) {
            let outcome = player.play(&cases.recv()?, str::from_utf8(&file_stem)?);
            Reply::Played { outcome, counts: Counts::of(cache), last: gpu.is_lost() }.send()?;
            if gpu.is_lost() {
                break;
            }
        }
        if gpu.is_lost() {
            cache.device_lost();
        } else {
            cache.wait_idle();
        }
        Ok(Counts::after_saving(cache))
    })?;
    drop(gpu);
    Ok(Reply::Finished { counts, problem: Gpu::check_validation().err().map(|error| error.to_string()) })
}

struct Process {
    child: Child,
    input: ChildStdin,
    replies: Receiver<Reply>,
    counts: Counts,
}

impl Process {
    fn spawn() -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.args(env::args_os().skip(1)).env(ROLE, "1").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().context("cannot start the player's process")?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both streams are piped");
        let (sender, replies) = channel::unbounded();
        thread::spawn(move || {
            for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line);
                match line.split_once(MARK).and_then(|(_, json)| serde_json::from_str(json).ok()) {
                    Some(reply) => drop(sender.send(reply)),
                    None => console::remark(line),
                }
            }
        });
        Ok(Self { child, input, replies, counts: Counts::default() })
    }

    /// Sends `lines`, and waits for the next reply.
    fn ask(&mut self, lines: &[&[u8]], patience: Duration) -> Result<Reply> {
        for line in lines {
            // A child that cannot be written to has died, and the wait below says how.
            let _ = self.input.write_all(line).and_then(|()| self.input.write_all(b"\n"));
        }
        match self.replies.recv_timeout(patience) {
            Ok(Reply::Error(message)) => Err(anyhow!(message)),
            Ok(reply) => Ok(reply),
            Err(RecvTimeoutError::Timeout) => bail!("the player's process hung for {patience:?}"),
            Err(RecvTimeoutError::Disconnected) => bail!("the player's process died ({})", self.child.wait()?),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Either fails only if the child is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The parent's side. It starts a child for the first case, and another after each that ends early.
pub struct Supervisor {
    process: Option<Process>,
    patience: Duration,
    /// The name of the GPU, once a child has opened it.
    pub device: String,
    /// The sum over the children that have ended.
    pub counts: Counts,
}

impl Supervisor {
    pub fn new(options: &PlayOptions) -> Self {
        // The child limits its own waits for the GPU. This longer limit catches a compiler that never returns.
        let patience = options.timeout * 2 + Duration::from_secs(120);
        Self { process: None, patience, device: String::new(), counts: Counts::default() }
    }

    /// Plays one case. An error means that no case can be played.
    pub fn play(&mut self, case: &Line) -> Result<Outcome> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => self.start()?,
        };
        let outcome = match process.ask(&[case.file_stem.as_bytes(), &case.json], self.patience) {
            Ok(Reply::Played { outcome, counts, last }) => {
                process.counts = counts;
                if !last {
                    self.process = Some(process);
                    return Ok(outcome);
                }
                // The child is saving its cache. The case has failed already, however that ends.
                let _ = process.ask(&[], self.patience);
                outcome
            }
            Ok(_) => bail!("the player's process answered out of turn"),
            Err(error) => Outcome::Failed(format!("{error:#}")),
        };
        self.counts += process.counts;
        Ok(outcome)
    }

    /// Lets background builds finish and be saved. An error is a failure that belongs to no case.
    pub fn finish(&mut self) -> Result<()> {
        let Some(mut process) = self.process.take() else { return Ok(()) };
        match process.ask(&[b""], Duration::MAX) {
            Ok(Reply::Finished { counts, problem }) => {
                self.counts += counts;
                process.child.wait()?;
                problem.map_or(Ok(()), |problem| Err(anyhow!(problem)))
            }
            other => {
                self.counts += process.counts;
                other.and(Err(anyhow!("the player's process answered out of turn")))
            }
        }
    }

    fn start(&mut self) -> Result<Process> {
        let mut process = Process::spawn()?;
        if let Reply::Ready { device } = process.ask(&[], self.patience)? {
            self.device = device;
        }
        Ok(process)
    }
}
