//! The cache's settings.

use std::{
    fs,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    thread,
};

use serde::{Deserialize, Serialize};
use sysinfo::{MemoryRefreshKind, System};

use crate::model::Error;

const MIB: u64 = 1 << 20;

/// The cache's settings. `config/vkiln.toml` lists the defaults in the form that [`Config::load`] reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// The folder of this title's cache. With `None`, nothing outlives the process.
    pub directory: Option<PathBuf>,
    /// How many cores the workers may keep busy. The default is all of them.
    pub threads: Option<NonZeroUsize>,
    /// The stack of each worker, in MiB. Drivers' compilers recurse deeply.
    pub stack_mib: u16,
    /// The memory for pipelines and driver data, in MiB. The default is an eighth of physical memory, at most 2,048.
    pub memory_budget_mib: Option<u32>,
    /// Whether stored pipelines are built in the background from the start.
    pub warm: bool,
    /// Whether registering a shader or a program starts compiling it.
    pub speculate: bool,
    /// Whether a miss links graphics pipeline libraries, where the device does that quickly.
    pub libraries: bool,
    /// Whether a linked pipeline is replaced by an optimised one in the background.
    pub optimize: bool,
    /// Whether the device's extended dynamic state is used.
    pub dynamic_state: bool,
    /// Whether pipelines get names for debuggers. The instance must have `VK_EXT_debug_utils`.
    pub name_objects: bool,
    /// A folder that gets the guest code and the SPIR-V of each shader in use.
    pub dump_shaders: Option<PathBuf>,
    /// A folder of SPIR-V that replaces the dumped modules of the same file names.
    pub replace_shaders: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            directory: None,
            threads: None,
            stack_mib: 8,
            memory_budget_mib: None,
            warm: true,
            speculate: true,
            libraries: true,
            optimize: true,
            dynamic_state: true,
            name_objects: false,
            dump_shaders: None,
            replace_shaders: None,
        }
    }
}

impl Config {
    /// The defaults, with the cache kept in `directory`.
    pub fn at(directory: impl Into<PathBuf>) -> Self {
        Self { directory: Some(directory.into()), ..Self::default() }
    }

    /// Reads settings from TOML text. Those that it leaves out keep their defaults.
    ///
    /// # Errors
    /// The text has an unknown key or a bad value. The message shows the line.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        toml::from_str(text).map_err(|cause| Error::Config(cause.to_string()))
    }

    /// Reads settings from a TOML file. Relative paths in it start from the file's folder.
    ///
    /// # Errors
    /// The file cannot be read, or as for [`Self::from_toml`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let in_file = |cause: String| Error::Config(format!("{}: {cause}", path.display()));
        let text = fs::read_to_string(path).map_err(|cause| in_file(cause.to_string()))?;
        let mut config = Self::from_toml(&text).map_err(|cause| in_file(cause.to_string()))?;
        for folder in
            [&mut config.directory, &mut config.dump_shaders, &mut config.replace_shaders].into_iter().flatten()
        {
            *folder = path.with_file_name("").join(&folder);
        }
        Ok(config)
    }

    pub(super) fn cores(&self) -> usize {
        self.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, |cores| cores.get().min(256))
    }

    pub(super) fn stack_bytes(&self) -> usize {
        usize::from(self.stack_mib.clamp(1, 1024)) << 20
    }

    pub(super) fn budget_bytes(&self) -> u64 {
        self.memory_budget_mib.map_or_else(default_budget, |mib| u64::from(mib) * MIB)
    }
}

fn default_budget() -> u64 {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    // The floor serves platforms that report no memory at all.
    (system.total_memory() / 8).clamp(64 * MIB, 2048 * MIB)
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEFAULTS: &str = include_str!("../../config/vkiln.toml");

    #[test]
    fn the_commented_file_holds_the_defaults_and_names_every_key() {
        assert_eq!(Config::from_toml(DEFAULTS), Ok(Config::default()));
        let all = Config::from_toml(&DEFAULTS.replace("\n#:", "\n")).unwrap();
        let keys = toml::Table::try_from(&all).unwrap();
        // TOML has no null, so a key is missing here if its example is missing there.
        assert_eq!(keys.len(), format!("{all:#?}").lines().filter(|line| line.contains(": ")).count());
        assert!(keys.keys().all(|key| DEFAULTS.contains(&format!("{key} = "))));
    }

    #[test]
    fn line_endings_and_a_byte_order_mark_change_nothing() {
        let text = "# mine\nwarm = false\ndirectory = \"Zoë's cache\"\n";
        let expected = Ok(Config { warm: false, ..Config::at("Zoë's cache") });
        for variant in [text.to_owned(), text.replace('\n', "\r\n"), format!("\u{feff}{text}")] {
            assert_eq!(Config::from_toml(&variant), expected);
        }
    }

    #[test]
    fn a_mistake_names_its_key_and_line() {
        for (text, key) in [("warm = true\nthreds = 2", "threds"), ("warm = true\nthreads = 0", "threads")] {
            let message = Config::from_toml(text).unwrap_err().to_string();
            assert!(message.contains(key) && message.contains("line 2"), "{message}");
        }
    }

    #[test]
    fn relative_paths_start_from_the_file() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("vkiln.toml"), "directory = 'title'").unwrap();
        assert_eq!(Config::load(folder.path().join("vkiln.toml")), Ok(Config::at(folder.path().join("title"))));
    }
}
