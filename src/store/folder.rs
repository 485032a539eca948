//! The names of the files in a cache folder, and how one comes into being.
//!
//! Whatever must outlive a flipped byte (the format, a pack's order and its owner) is in a file's name.

use std::{
    fs::{self, File, TryLockError},
    hash::{BuildHasher, RandomState},
    io::Write,
    path::{Path, PathBuf},
};

use super::{
    FORMAT,
    error::{Context, Result, StoreError},
    record::{Owner, Tier, short},
};

/// An [`Owner`] as a file name holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct OwnerTag {
    pub family: u64,
    pub version: u64,
}

impl From<Owner> for OwnerTag {
    fn from(owner: Owner) -> Self {
        Self { family: short(owner.family), version: short(owner.version) }
    }
}

/// What a pack's path says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct PackName {
    pub tier: Tier,
    /// Orders the packs of a tier, oldest first.
    pub sequence: u32,
    /// Makes the name unique, and names the pack's table.
    pub nonce: u64,
    pub owner: Option<OwnerTag>,
}

impl PackName {
    pub fn new(tier: Tier, sequence: u32, owner: Option<OwnerTag>) -> Self {
        Self { tier, sequence, nonce: nonce(), owner }
    }

    pub fn order(&self) -> (u32, u64) {
        (self.sequence, self.nonce)
    }

    fn file_name(&self) -> String {
        let owner = self.owner.map(|owner| format!("-{:016x}-{:016x}", owner.family, owner.version));
        format!("{:06}-{:016x}{}.pack", self.sequence, self.nonce, owner.unwrap_or_default())
    }

    fn parse(tier: Tier, file_name: &str) -> Option<Self> {
        let mut fields = file_name.strip_suffix(".pack")?.split('-');
        let sequence = fields.next()?.parse().ok()?;
        let mut hex = || u64::from_str_radix(fields.next()?, 16).ok();
        let nonce = hex()?;
        let owner = hex().zip(hex()).map(|(family, version)| OwnerTag { family, version });
        Some(Self { tier, sequence, nonce, owner }).filter(|name| name.file_name() == file_name)
    }
}

fn nonce() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

/// Files that are named by a nonce alone.
#[derive(Clone, Copy)]
pub(super) enum Loose {
    Table,
    Scratch,
    Crumbs,
}

impl Loose {
    fn folder_and_suffix(self) -> (&'static str, &'static str) {
        match self {
            Self::Table => ("index", ".table"),
            Self::Scratch => ("scratch", ".new"),
            Self::Crumbs => ("crashes", ".crumbs"),
        }
    }
}

/// A cache folder, which need not exist.
#[derive(Clone, Debug)]
pub(super) struct Folder(PathBuf);

impl Folder {
    /// Refuses a folder that a newer release has written.
    pub fn open(path: &Path) -> Result<Self> {
        // The host may change its working directory while the store is open.
        let folder = Self(std::path::absolute(path).unwrap_or_else(|_| path.to_owned()));
        folder.check_format()?;
        Ok(folder)
    }

    pub fn check_format(&self) -> Result<()> {
        match names_in(&self.0).filter_map(|name| name.strip_prefix("vkiln-format-")?.parse().ok()).max() {
            Some(found) if found > FORMAT => Err(StoreError::Newer { path: self.0.clone(), found }),
            _ => Ok(()),
        }
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    fn marker(&self) -> PathBuf {
        self.0.join(format!("vkiln-format-{FORMAT}"))
    }

    /// Whether the folder has been made a cache folder, and is still there.
    pub fn is_marked(&self) -> bool {
        self.marker().exists()
    }

    /// Whether it is a cache folder that no newer release has taken over since it was opened.
    pub fn is_ours(&self) -> bool {
        self.is_marked() && self.check_format().is_ok()
    }

    /// Makes the folder if need be, and marks it with our format.
    pub fn mark(&self) -> Result<()> {
        self.check_format()?;
        fs::create_dir_all(&self.0).context("create", &self.0)?;
        File::create(self.marker()).context("write to", &self.0)?;
        sync_parent(&self.0);
        Ok(())
    }

    /// The folder of all that can be rebuilt from the packs.
    pub fn index(&self) -> PathBuf {
        self.0.join(Loose::Table.folder_and_suffix().0)
    }

    pub fn pack(&self, name: &PackName) -> PathBuf {
        self.0.join(name.tier.name()).join(name.file_name())
    }

    /// The packs of a tier, oldest first.
    pub fn packs(&self, tier: Tier) -> Vec<PackName> {
        let mut names: Vec<_> =
            names_in(&self.0.join(tier.name())).filter_map(|name| PackName::parse(tier, &name)).collect();
        names.sort_by_key(PackName::order);
        names
    }

    pub fn loose(&self, sort: Loose, nonce: u64) -> PathBuf {
        let (folder, suffix) = sort.folder_and_suffix();
        self.0.join(folder).join(format!("{nonce:016x}{suffix}"))
    }

    /// The nonces of the files of one sort.
    pub fn list(&self, sort: Loose) -> Vec<u64> {
        let (folder, suffix) = sort.folder_and_suffix();
        let parse = |name: String| u64::from_str_radix(name.strip_suffix(suffix)?, 16).ok();
        names_in(&self.0.join(folder)).filter_map(parse).collect()
    }

    /// Starts a file that no other process sees until it is [`Draft::publish`]ed.
    pub fn draft(&self) -> Result<Draft> {
        loop {
            let nonce = nonce();
            let path = self.loose(Loose::Scratch, nonce);
            create_parent(&path)?;
            let file = File::options().read(true).write(true).create_new(true).open(&path).context("create", &path)?;
            // Until it is locked it looks like a dead process's, and upkeep may claim and delete it. Where a file system
            // has no locks a claim fails too, so nothing is taken from under its writer there either.
            let is_claimed = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
            let draft = Draft { file, nonce, path, published: false };
            if !is_claimed && draft.path.try_exists().context("create", &draft.path)? {
                return Ok(draft);
            }
        }
    }

    /// Replaces a small file in one step, without waiting for the disk. Its readers check what they find.
    pub fn replace(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let mut draft = self.draft()?;
        draft.file.write_all(bytes).context("write", path)?;
        draft.publish(path)
    }
}

/// A file being written. It holds a lock for as long as it lives, and is deleted unless it was published.
pub(super) struct Draft {
    pub file: File,
    pub nonce: u64,
    path: PathBuf,
    published: bool,
}

impl Draft {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gives the file its real name. It may still be appended to.
    pub fn publish(&mut self, path: &Path) -> Result<()> {
        create_parent(path)?;
        fs::rename(&self.path, path).context("create", path)?;
        (self.path, self.published) = (path.to_owned(), true);
        Ok(())
    }

    /// Publishes it so that after a loss of power it is either whole or absent.
    pub fn publish_durably(&mut self, path: &Path) -> Result<()> {
        self.file.sync_data().context("sync", path)?;
        self.publish(path).map(|()| self.sync_name())
    }

    /// Makes the published name last through a loss of power.
    pub fn sync_name(&self) {
        self.path.ancestors().take(2).for_each(sync_parent);
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.published {
            let _ = fs::remove_file(&self.path);
        }
        // A child that the host has forked shares the descriptor, and would keep the lock.
        let _ = self.file.unlock();
    }
}

/// The sole right to replace or delete a file, which nobody gets while its writer lives.
pub(super) struct Claim(File);

impl Claim {
    pub fn of(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        file.try_lock().ok()?;
        // The last holder may have deleted it between our opening and our locking.
        Some(Self(file)).filter(|_| path.exists())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn names_in(path: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(path)
        .into_iter()
        .flatten()
        .map_while(Result::ok)
        .filter_map(|entry| entry.file_name().into_string().ok())
}

/// Makes a folder inside the cache folder, but never that folder itself, which must be marked first.
pub(super) fn create_parent(path: &Path) -> Result<()> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir(parent).or_else(|error| if parent.is_dir() { Ok(()) } else { Err(error) }).context("create", parent)
}

/// Windows cannot open a folder and some file systems cannot sync one; both journal their names instead.
fn sync_parent(path: &Path) {
    if let Some(Ok(parent)) = path.parent().map(File::open) {
        let _ = parent.sync_all();
    }
}
