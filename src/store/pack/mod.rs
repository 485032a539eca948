//! One append-only file of records: an 8-byte header, then frames.
//!
//! A pack needs no other file to be read. Its bytes never change and it never shrinks, so it is read through a
//! mapping, which outlives the file if a merge deletes it.

mod body;
mod builder;
mod compress;
mod frame;
mod locator;
mod mapping;
mod spirv;
mod table;

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use memmap2::Mmap;
use parking_lot::RwLock;

use self::{
    body::Body,
    compress::{Decoder, Dictionaries},
    locator::Locator,
    mapping::Mapping,
    table::{Entry, Table},
};
pub(super) use self::{builder::Builder, frame::Frame};
use super::{
    FORMAT,
    error::{Context, Reporter, Result, StoreError},
    folder::{Folder, Loose, PackName},
    record::{Kind, Record, short},
};
use crate::model::Id;

/// Says what the file is. Readers skip it, so damage to it loses nothing.
pub(super) const HEADER: [u8; 8] = [b'v', b'k', b'i', b'l', b'n', b'p', b'k', FORMAT as u8];

/// A pack takes no more records once it has this many bytes, which keeps offsets within 32 bits.
pub(super) const FULL: usize = 1 << 30;

/// The pages of a frame of this size are given back once it has been read.
const BULKY: usize = 64 << 10;

/// A pack as long as it was when it was mapped.
pub(super) struct Pack {
    pub name: PackName,
    bytes: Mapping,
    state: Arc<State>,
}

/// What every mapping of one pack shares.
struct State {
    folder: Folder,
    report: Reporter,
    locator: RwLock<Locator>,
    dictionaries: Dictionaries,
    /// Whether it was shorter than its table says when it was opened.
    cut: bool,
    damaged: AtomicBool,
    used: AtomicBool,
}

#[allow(unsafe_code)]
fn map(path: &Path) -> io::Result<Mmap> {
    let file = File::open(path)?;
    if file.metadata()?.len() > u64::from(u32::MAX) {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    // SAFETY: packs are only appended to, and tables are only replaced by renaming, so mapped bytes never change.
    unsafe { Mmap::map(&file) }
}

fn open_table(folder: &Folder, name: &PackName) -> Option<Table> {
    Table::open(map(&folder.loose(Loose::Table, name.nonce)).ok()?, name.nonce)
}

impl Pack {
    pub fn open(folder: &Folder, name: PackName, report: &Reporter) -> Result<Self> {
        // In this order a table never covers more than the mapping, unless the pack has been cut.
        let mut table = open_table(folder, &name);
        let path = folder.pack(&name);
        let bytes = map(&path).map(Mapping::new).context("read", &path)?;
        let cut = table.take_if(|table| table.summary.end > bytes.len()).is_some();
        let state = State {
            folder: folder.clone(),
            report: report.clone(),
            locator: RwLock::new(Locator::new(table)),
            dictionaries: Dictionaries::default(),
            cut,
            damaged: AtomicBool::new(false),
            used: AtomicBool::new(false),
        };
        let pack = Self { name, bytes, state: Arc::new(state) };
        if cut || !pack.bytes.starts_with(&HEADER) {
            pack.note_damage();
        }
        Ok(pack)
    }

    /// The same pack, with all that has been appended since.
    pub fn grown(&self) -> Result<Self> {
        let path = self.path();
        Ok(Self {
            name: self.name,
            bytes: map(&path).map(Mapping::new).context("read", &path)?,
            state: self.state.clone(),
        })
    }

    pub fn path(&self) -> PathBuf {
        self.state.folder.pack(&self.name)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn note_damage(&self) {
        if !self.state.damaged.swap(true, Relaxed) {
            (self.state.report)(StoreError::Damaged { path: self.path() });
        }
    }

    /// Whether any read so far has met damage.
    pub fn is_damaged(&self) -> bool {
        self.state.damaged.load(Relaxed)
    }

    pub fn is_cut(&self) -> bool {
        self.state.cut
    }

    /// Whether it ends in something other than a whole frame.
    pub fn is_torn(&self) -> bool {
        self.located(|locator| Some(locator.summary.end)) != self.bytes.len()
    }

    /// Whether an interrupted write explains all that follows a last frame that ends at `end`.
    pub fn may_end_at(&self, end: usize) -> bool {
        end >= self.bytes.len()
            || self.located(|locator| Some(locator.summary.end)) <= end && frame::is_unfinished(&self.bytes, end)
    }

    pub fn note_use(&self) {
        if !self.was_used() {
            self.state.used.store(true, Relaxed);
        }
    }

    pub fn was_used(&self) -> bool {
        self.state.used.load(Relaxed)
    }

    /// Asks a locator that covers the whole mapping. `ask` fails if the table is damaged, and a scan then replaces it.
    fn located<T>(&self, ask: impl Fn(&Locator) -> Option<T>) -> T {
        if let Some(answer) =
            Some(self.state.locator.read()).filter(|it| it.covers(&self.bytes)).and_then(|it| ask(&it))
        {
            return answer;
        }
        let mut locator = self.state.locator.write();
        let mut sound = locator.catch_up(&self.bytes);
        let answer = ask(&locator).unwrap_or_else(|| {
            *locator = Locator::new(None);
            sound = locator.catch_up(&self.bytes);
            ask(&locator).expect("only a table can be damaged")
        });
        drop(locator);
        if !sound {
            self.note_damage();
        }
        answer
    }

    pub fn record_count(&self) -> usize {
        self.located(|locator| Some(locator.summary.records))
    }

    pub fn recipe_count(&self) -> usize {
        self.located(|locator| Some(locator.summary.recipes))
    }

    /// How many records its table lacks.
    pub fn untabled(&self) -> usize {
        self.located(|locator| Some(locator.unsaved()))
    }

    /// Writes its table, and frees the memory that stood in for one.
    pub fn save_table(&self) -> Result<()> {
        let folder = &self.state.folder;
        let bytes = self.located(|locator| locator.build_table(self.name.nonce));
        folder.replace(&folder.loose(Loose::Table, self.name.nonce), &bytes)?;
        if let Some(table) = open_table(folder, &self.name).filter(|table| table.summary.end <= self.bytes.len()) {
            *self.state.locator.write() = Locator::new(Some(table));
        }
        Ok(())
    }

    /// Whether the table on disk passes all its checks. Having none is no fault.
    pub fn table_is_sound(&self) -> bool {
        let folder = &self.state.folder;
        open_table(folder, &self.name).is_some_and(|table| table.entries().is_some())
            || !folder.loose(Loose::Table, self.name.nonce).exists()
    }

    /// The first frame at `from` or after it.
    fn next_frame(&self, from: usize) -> Option<Frame<'_>> {
        let from = from.max(HEADER.len());
        frame::next(&self.bytes, from).inspect(|frame| {
            if frame.offset != from {
                self.note_damage();
            }
        })
    }

    pub fn frames(&self, from: usize) -> impl Iterator<Item = Frame<'_>> {
        std::iter::successors(self.next_frame(from), |frame| self.next_frame(frame.range().end))
    }

    /// Every readable record but the auxiliary ones, in file order.
    pub fn records(&self) -> impl Iterator<Item = Record> {
        self.records_where(|kind| !kind.is_auxiliary())
    }

    pub fn records_where(&self, wanted: fn(Kind) -> bool) -> impl Iterator<Item = Record> {
        self.frames(0).filter(move |frame| wanted(frame.tag.kind)).filter_map(|frame| self.read(&frame))
    }

    pub fn key(&self, frame: &Frame<'_>) -> Option<Id> {
        body::key(&self.bytes, frame)
    }

    /// The frames that may have a key that starts with `short_key`, in file order.
    pub fn candidates(&self, kind: Kind, short_key: u64) -> impl Iterator<Item = Frame<'_>> {
        let offsets = self.located(|locator| locator.find(Entry::hash_of(kind, short_key)));
        // A later mapping may have told the locator of frames that this one does not reach.
        let offsets = offsets.into_iter().map(|offset| offset as usize).filter(|&offset| offset < self.bytes.len());
        offsets
            .filter_map(|offset| self.or_damaged(Frame::at(&self.bytes, offset)))
            .filter(move |it| it.tag.kind == kind)
    }

    /// The readable records under a key, in file order.
    pub fn find(&self, kind: Kind, key: Id) -> impl Iterator<Item = Record> {
        self.candidates(kind, short(key)).filter_map(|frame| self.read(&frame)).filter(move |record| record.key == key)
    }

    /// The record in a frame, unless the frame or one that it needs is damaged.
    pub fn read(&self, frame: &Frame<'_>) -> Option<Record> {
        let record = self.or_damaged(self.decode(frame));
        if frame.body.len() >= BULKY {
            self.release(frame);
        }
        record
    }

    fn decode(&self, frame: &Frame<'_>) -> Option<Record> {
        let kind = frame.tag.kind;
        let Body { key, refs, payload } = frame.is_intact().then(|| Body::parse(&self.bytes, frame))??;
        let payload = match frame.tag.compressed {
            true => compress::expand(kind, payload, |generation| self.dictionary(kind, generation))?,
            false => payload.to_vec(),
        };
        Some(Record { kind, key, refs, payload })
    }

    fn dictionary(&self, kind: Kind, generation: u8) -> Option<&Decoder> {
        self.state.dictionaries.get_or_load(kind, generation, |key| self.find(Kind::Dictionary, key).next())
    }

    fn or_damaged<T>(&self, value: Option<T>) -> Option<T> {
        if value.is_none() {
            self.note_damage();
        }
        value
    }

    /// Keeps driver data that has been copied out from counting against the process twice.
    #[cfg_attr(not(unix), expect(unused_variables, reason = "other systems trim mapped pages themselves"))]
    #[allow(unsafe_code)]
    fn release(&self, frame: &Frame<'_>) {
        #[cfg(unix)]
        // SAFETY: the mapping is shared and read-only, so a page that is touched again comes back the same.
        let _ = unsafe {
            self.bytes.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, frame.offset, frame.range().len())
        };
    }
}
