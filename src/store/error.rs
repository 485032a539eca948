//! What can go wrong with a cache folder or an archive.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

/// A problem with a cache folder or an archive.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// A later release wrote it. It has been left untouched.
    #[error("{} has format {found}, from a newer release of vkiln; this one reads format {}", path.display(), super::FORMAT)]
    Newer {
        /// The folder or archive.
        path: PathBuf,
        /// Its format.
        found: u32,
    },
    /// The operating system refused something, as it does when a disk is full or read-only.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        /// What was tried.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: Arc<io::Error>,
    },
    /// A file fails its checksums. Only the damaged records and those that depend on them are lost.
    #[error("{} is damaged", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
    },
    /// A file to import is not what it should be, or is past the limits. Nothing of it was stored.
    #[error("{} is refused: {reason}", path.display())]
    Refused {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// A record is past the store's limits, and was not stored.
    #[error("a {kind} record of {bytes} bytes with {references} references is too large to store")]
    TooLarge {
        /// The kind of record.
        kind: &'static str,
        /// The size of its payload.
        bytes: usize,
        /// How many records it depends on.
        references: usize,
    },
}

pub(super) type Result<T, E = StoreError> = std::result::Result<T, E>;

/// Told of each problem that no call returns. It may be called on any thread.
pub(super) type Reporter = Arc<dyn Fn(StoreError) + Send + Sync>;

/// Names the action and the path behind an I/O error.
pub(crate) trait Context<T> {
    fn context(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn context(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| StoreError::Io { action, path: path.to_owned(), cause: Arc::new(cause) })
    }
}
