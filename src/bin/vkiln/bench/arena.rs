//! The folder in which trials find their titles and leave their caches, and the starting of their processes.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, ensure};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    chart::Curve,
    title::{Scale, Style, Title},
    trial::{self, Order, Played, Trial},
};

/// Mesa, NVIDIA and AMD's own driver would otherwise answer from their caches on disk.
const NO_DRIVER_CACHE: [(&str, &str); 3] =
    [("MESA_SHADER_CACHE_DISABLE", "true"), ("__GL_SHADER_DISK_CACHE", "0"), ("AMD_VK_USE_PIPELINE_CACHE", "false")];
/// A short trial is repeated for this long, up to [`MOST_REPEATS`] times.
const REPEAT_FOR: Duration = Duration::from_millis(600);
const MOST_REPEATS: usize = 7;

/// Which title is played, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    pub scale: Scale,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Contestant {
    Vkiln,
    Emulator,
}

pub struct Arena {
    folder: PathBuf,
    capture: Title,
    /// Tells apart the caches of other devices and settings in a folder that is kept.
    salt: u64,
    /// The file of each title that has been made.
    titles: FxHashMap<Scale, PathBuf>,
    /// The emulator's first play is the baseline of several measures.
    emulator_plays: FxHashMap<Setting, Played>,
    pub is_nvidia: bool,
    pub curves: Vec<(Setting, Curve)>,
}

impl Arena {
    pub fn new(folder: &Path, capture: Title, salt: u64, is_nvidia: bool) -> Result<Self> {
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let (titles, emulator_plays, curves) = Default::default();
        Ok(Self { folder: folder.into(), capture, salt, titles, emulator_plays, is_nvidia, curves })
    }

    fn title(&mut self, scale: Scale) -> Result<PathBuf> {
        if let Some(path) = self.titles.get(&scale) {
            return Ok(path.clone());
        }
        let bytes = postcard::to_stdvec(&self.capture.clone().scaled(scale)?)?;
        let path = self.folder.join(format!("{scale}-{:016x}", xxh3_64_with_seed(&bytes, self.salt)));
        fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(self.titles.entry(scale).or_insert(path).clone())
    }

    /// Where a contestant's cache of the whole title is kept. It exists only when it is complete.
    fn cache_path(&mut self, setting: Setting, contestant: Contestant) -> Result<PathBuf> {
        Ok(self.title(setting.scale)?.with_extension(format!("{}.{contestant:?}", setting.style).to_lowercase()))
    }

    /// The contestant's cache of the whole title, which is filled now unless an earlier trial left one.
    pub fn filled(&mut self, setting: Setting, contestant: Contestant) -> Result<PathBuf> {
        let path = self.cache_path(setting, contestant)?;
        if !path.exists() {
            self.keep::<()>(setting, contestant, Trial::Fill(contestant))?;
        }
        Ok(path)
    }

    /// Runs a trial that starts with no cache and ends with a complete one.
    pub fn keep<T: DeserializeOwned>(&mut self, setting: Setting, contestant: Contestant, trial: Trial) -> Result<T> {
        let (scratch, path) = (tempfile::tempdir_in(&self.folder)?, self.cache_path(setting, contestant)?);
        let outcome = self.run(setting, trial, scratch.path())?;
        if path.exists() {
            fs::remove_dir_all(&path)?;
        }
        fs::rename(scratch.keep(), path)?;
        Ok(outcome)
    }

    pub fn emulator_play(&mut self, setting: Setting) -> Result<Played> {
        if !self.emulator_plays.contains_key(&setting) {
            let played: Played = self.keep(setting, Contestant::Emulator, Trial::EmulatorPlay)?;
            self.curves.push((setting, Curve::new("emulator-style cache, first play", &played)));
            self.emulator_plays.insert(setting, played);
        }
        Ok(self.emulator_plays[&setting].clone())
    }

    /// Runs a trial that starts with no cache.
    pub fn cold<T: DeserializeOwned>(&mut self, setting: Setting, trial: Trial) -> Result<T> {
        self.run(setting, trial, tempfile::tempdir_in(&self.folder)?.path())
    }

    /// Runs a trial on the contestant's cache of the whole title.
    pub fn warm<T: DeserializeOwned>(&mut self, setting: Setting, contestant: Contestant, trial: Trial) -> Result<T> {
        let cache = self.filled(setting, contestant)?;
        self.run(setting, trial, &cache)
    }

    /// The run with the median time, of as many as begin within [`REPEAT_FOR`].
    pub fn median(&mut self, setting: Setting, contestant: Contestant, trial: Trial) -> Result<Played> {
        let (cache, mut runs) = (self.filled(setting, contestant)?, Vec::<Played>::new());
        let start = Instant::now();
        while runs.len() < MOST_REPEATS && start.elapsed() < REPEAT_FOR {
            runs.push(self.run(setting, trial, &cache)?);
        }
        runs.sort_by_key(Played::total);
        Ok(runs.swap_remove(runs.len() / 2))
    }

    fn run<T: DeserializeOwned>(&mut self, setting: Setting, trial: Trial, cache: &Path) -> Result<T> {
        let (title, outcome) = (self.title(setting.scale)?, NamedTempFile::new_in(&self.folder)?);
        let order = Order { trial, style: setting.style, title, cache: cache.into(), outcome: outcome.path().into() };
        let mut command = Command::new(env::current_exe()?);
        command.args(env::args_os().skip(1)).envs(NO_DRIVER_CACHE).env(trial::ORDER, serde_json::to_string(&order)?);
        // Drivers and layers print to standard output, which is the report's.
        let status = command.stdin(Stdio::null()).stdout(io::stderr()).status().context("cannot start a trial")?;
        ensure!(status.success(), "the process of the trial {trial:?} died ({status})");
        serde_json::from_slice::<Result<T, String>>(&fs::read(outcome.path())?)?.map_err(|message| anyhow!(message))
    }
}
