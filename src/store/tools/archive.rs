//! One portable file of recipes and guest code, to share between players.
//!
//! ```text
//! header:  "vkilnarc"  format:u32  records:u32  expanded size:u64  XXH3-64 of the rest:u64  XXH3-64 of these 32 bytes
//! rest:    one zstd frame of records
//! record:  kind:u8  references:u8  length:u32  for each reference, how many records back:u32  payload
//! ```
//!
//! An archive is untrusted. It holds no keys, so it cannot put one thing under the name of another, and no derived
//! data. All of it is checked before any is stored.

use std::{
    fs::{self, File},
    io::{self, BufReader, Read, Write},
    path::Path,
};

use rustc_hash::FxHashMap;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::open_existing;
use crate::{
    model::Id,
    store::{
        FORMAT, Store,
        catalog::Catalog,
        error::{Context, Result, StoreError},
        order,
        record::{Kind, Record, Refs, Tier},
    },
};

const MAGIC: [u8; 8] = *b"vkilnarc";
const HEADER: usize = 40;

const MAX_FILE: u64 = 512 << 20;
const MAX_RECORDS: u32 = 1 << 23;
const MAX_RECORD: usize = 16 << 20;
const WINDOW_LOG: u32 = 25;

/// The most that a file may expand to: a small one cannot fill a disk.
fn max_expanded(file: usize) -> u64 {
    (file as u64 * 256).clamp(64 << 20, 2 << 30)
}

/// What [`export`] or [`import`] moved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Transferred {
    /// Recipes in the archive or the source.
    pub recipes: usize,
    /// Pieces of guest code that they use.
    pub shaders: usize,
    /// How many of the recipes the destination did not have.
    pub added: usize,
    /// Recipes left out because something that they need is lost, or is too large for an archive.
    pub skipped: usize,
}

impl Transferred {
    fn count(&mut self, kind: Kind, new: bool) {
        self.recipes += usize::from(kind == Kind::Recipe);
        self.added += usize::from(kind == Kind::Recipe && new);
        self.shaders += usize::from(kind == Kind::Code);
    }
}

/// Writes the recipes of a cache folder, in order of first use and with the guest code that they need, to an archive.
///
/// # Errors
/// The folder is missing or of a newer format, it holds more than an archive may, or the file cannot be written.
pub fn export(folder: impl AsRef<Path>, archive: impl AsRef<Path>) -> Result<Transferred> {
    let archive = archive.as_ref();
    let (bytes, transferred) = archive_of(folder.as_ref())?;
    Header::parse(&bytes).map_err(|refusal| refusal.of(archive))?;
    fs::write(archive, bytes).context("write", archive)?;
    Ok(transferred)
}

/// Adds the recipes and guest code of `source`, an archive or another cache folder, to a cache folder, which is
/// made if need be. The cache checks each recipe against the device before the driver sees it.
///
/// # Errors
/// The source is damaged, past the limits or of a newer format, and then nothing is added; or the folder is of a
/// newer format or cannot be written.
pub fn import(source: impl AsRef<Path>, folder: impl AsRef<Path>) -> Result<Transferred> {
    let source = source.as_ref();
    let (bytes, skipped) = match source.is_dir() {
        true => archive_of(source).map(|(bytes, transferred)| (bytes, transferred.skipped))?,
        false => (read_file(source)?, 0),
    };
    let records = || Reader::new(&bytes).map_err(|refusal| refusal.of(source));
    records()?.try_for_each(|record| record.map(drop)).map_err(|refusal| refusal.of(source))?;

    let store = Store::open(folder, drop)?;
    let mut transferred = Transferred { skipped, ..Transferred::default() };
    for record in records()?.flatten() {
        let new = !store.contains(record.kind, record.key);
        transferred.count(record.kind, new);
        if new {
            store.put_in_bulk(record)?;
        }
    }
    store.flush().map(|()| transferred)
}

/// Reads no more than the header of what is not an archive, or is too large.
fn read_file(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path).context("read", path)?;
    if file.metadata().context("read", path)?.len() > MAX_FILE {
        return Err(Refusal::Invalid("it is larger than 512 MiB").of(path));
    }
    let mut bytes = Vec::new();
    (&file).take(HEADER as u64).read_to_end(&mut bytes).context("read", path)?;
    if bytes.starts_with(&MAGIC) {
        file.take(MAX_FILE).read_to_end(&mut bytes).context("read", path)?;
    }
    Ok(bytes)
}

fn archive_of(folder: &Path) -> Result<(Vec<u8>, Transferred)> {
    let catalog = open_existing(folder)?.catalog();
    let write = || {
        let mut writer = Writer::new()?;
        for recipe in order::first_use(catalog.clone(), 0, 0) {
            if !writer.add(&catalog, &recipe)? {
                writer.transferred.skipped += 1;
            }
        }
        writer.finish()
    };
    write().context("archive", folder)
}

struct Writer {
    stream: zstd::Encoder<'static, Vec<u8>>,
    /// The number of each record written.
    numbers: FxHashMap<Id, u32>,
    expanded: u64,
    transferred: Transferred,
}

impl Writer {
    fn new() -> io::Result<Self> {
        let mut stream = zstd::Encoder::new(Vec::new(), 12)?;
        stream.window_log(WINDOW_LOG)?;
        Ok(Self { stream, numbers: FxHashMap::default(), expanded: 0, transferred: Transferred::default() })
    }

    /// Writes a record after those that it needs, unless one of them cannot be had.
    fn add(&mut self, catalog: &Catalog, record: &Record) -> io::Result<bool> {
        for &key in &record.refs {
            let stored = || catalog.find(record.kind.dependency()?, key).next();
            if !self.numbers.contains_key(&key) && !stored().map_or(Ok(false), |it| self.add(catalog, &it))? {
                return Ok(false);
            }
        }
        if record.payload.len() > MAX_RECORD {
            return Ok(false);
        }
        let number = self.numbers.len() as u32;
        let mut bytes = vec![record.kind as u8, record.refs.len() as u8];
        bytes.extend((record.payload.len() as u32).to_le_bytes());
        bytes.extend(record.refs.iter().flat_map(|key| (number - self.numbers[key]).to_le_bytes()));
        bytes.extend(&record.payload);
        self.stream.write_all(&bytes)?;
        self.expanded += bytes.len() as u64;
        self.numbers.insert(record.key, number);
        self.transferred.count(record.kind, true);
        Ok(true)
    }

    fn finish(self) -> io::Result<(Vec<u8>, Transferred)> {
        let header = Header { records: self.numbers.len() as u32, expanded: self.expanded };
        Ok((header.followed_by(&self.stream.finish()?), self.transferred))
    }
}

#[derive(Debug, PartialEq)]
enum Refusal {
    Newer(u32),
    Invalid(&'static str),
}

impl Refusal {
    fn of(self, path: &Path) -> StoreError {
        match self {
            Self::Newer(found) => StoreError::Newer { path: path.to_owned(), found },
            Self::Invalid(reason) => StoreError::Refused { path: path.to_owned(), reason: reason.to_owned() },
        }
    }
}

fn require(holds: bool, reason: &'static str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::Invalid(reason)) }
}

struct Header {
    records: u32,
    expanded: u64,
}

impl Header {
    fn followed_by(&self, rest: &[u8]) -> Vec<u8> {
        let counts = u64::from(self.records) << 32 | u64::from(FORMAT);
        let mut bytes =
            [MAGIC, counts.to_le_bytes(), self.expanded.to_le_bytes(), xxh3_64(rest).to_le_bytes()].concat();
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        bytes.extend(rest);
        bytes
    }

    fn parse(archive: &[u8]) -> Result<Self, Refusal> {
        require(archive.starts_with(&MAGIC), "it is not a vkiln archive")?;
        let (header, rest) = archive.split_first_chunk::<HEADER>().ok_or(Refusal::Invalid("it is cut short"))?;
        let [_, counts, expanded, rest_check, check] =
            bytemuck::pod_read_unaligned::<[u64; 5]>(header).map(u64::from_le);
        require(check == xxh3_64(&header[..HEADER - 8]), "its header is damaged")?;
        let (format, records) = (counts as u32, (counts >> 32) as u32);
        if format > FORMAT {
            return Err(Refusal::Newer(format));
        }
        require(rest_check == xxh3_64(rest), "it is damaged or cut short")?;
        require(archive.len() as u64 <= MAX_FILE, "it is larger than 512 MiB")?;
        require(records <= MAX_RECORDS, "it has more than 8,388,608 records")?;
        require(expanded <= max_expanded(archive.len()), "it expands to more than 256 times its size, or past 2 GiB")?;
        Ok(Self { records, expanded })
    }
}

/// The records of an archive. It must be dropped at its first error.
struct Reader<'a> {
    stream: BufReader<zstd::Decoder<'static, &'a [u8]>>,
    /// What the header promises is still to come.
    left: Header,
    earlier: Vec<(Kind, Id)>,
}

const MISMATCH: &str = "its contents do not match its header";

impl<'a> Reader<'a> {
    fn new(archive: &'a [u8]) -> Result<Self, Refusal> {
        let left = Header::parse(archive)?;
        let stream = zstd::Decoder::with_buffer(&archive[HEADER..]);
        let stream = stream.and_then(|mut stream| stream.window_log_max(WINDOW_LOG).map(|()| stream));
        Ok(Self { stream: BufReader::new(stream.map_err(|_| Refusal::Invalid(MISMATCH))?), left, earlier: Vec::new() })
    }

    fn fill<B: AsMut<[u8]>>(&mut self, length: usize, buffer: impl FnOnce() -> B) -> Result<B, Refusal> {
        self.left.expanded = self.left.expanded.checked_sub(length as u64).ok_or(Refusal::Invalid(MISMATCH))?;
        let mut buffer = buffer();
        require(self.stream.read_exact(buffer.as_mut()).is_ok(), MISMATCH).map(|()| buffer)
    }

    fn record(&mut self) -> Result<Record, Refusal> {
        let [kind, count, length @ ..] = self.fill(6, || [0; 6])?;
        let kind = Kind::from_number(kind).filter(|kind| kind.tier() == Tier::Guest);
        let kind = kind.ok_or(Refusal::Invalid("it holds something other than recipes and guest code"))?;
        let length = u32::from_le_bytes(length) as usize;
        require(length <= MAX_RECORD, "it has a record larger than 16 MiB")?;
        let mut refs = Refs::new();
        for _ in 0..count {
            let back = u32::from_le_bytes(self.fill(4, || [0; 4])?) as usize;
            let target = self.earlier.len().checked_sub(back).and_then(|number| self.earlier.get(number));
            let target = target.filter(|(target, _)| kind.dependency() == Some(*target));
            refs.push(target.ok_or(Refusal::Invalid("one of its records refers to nothing that it could use"))?.1);
        }
        let record = Record::content(kind, &refs, self.fill(length, || vec![0; length])?);
        self.earlier.push((kind, record.key));
        Ok(record)
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Record, Refusal>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.earlier.len() < self.left.records as usize {
            return Some(self.record());
        }
        require(self.left.expanded == 0 && self.stream.read(&mut [0]).is_ok_and(|read| read == 0), MISMATCH)
            .err()
            .map(Err)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(records: u32, expanded: u64, body: &[u8]) -> Option<Refusal> {
        let archive = Header { records, expanded }.followed_by(&zstd::encode_all(body, 1).unwrap());
        Reader::new(&archive).and_then(|mut reader| reader.try_for_each(|record| record.map(drop))).err()
    }

    #[test]
    fn a_well_signed_archive_is_still_checked() {
        let code = [1, 0, 1, 0, 0, 0, 42];
        let then = |record: &[u8]| [&code, record].concat();
        assert_eq!(refusal(2, 17, &then(&[2, 1, 0, 0, 0, 0, 1, 0, 0, 0])), None);
        for (records, expanded, body, reason) in [
            (1, 7, vec![Kind::Segment as u8, 0, 1, 0, 0, 0, 42], "something other"),
            (1, 7, vec![Kind::Spirv as u8, 0, 1, 0, 0, 0, 42], "something other"),
            (1, 60 << 20, vec![1, 0, 0, 0, 0, 2], "larger than 16 MiB"),
            (1, 65 << 20, code.to_vec(), "expands"),
            (MAX_RECORDS + 1, 7, code.to_vec(), "records"),
            (1, 6, code.to_vec(), "do not match"),
            (1, 8, code.to_vec(), "do not match"),
            (2, 14, code.to_vec(), "do not match"),
            (1, 7, then(&[0]), "do not match"),
            (2, 17, then(&[2, 1, 0, 0, 0, 0, 0, 0, 0, 0]), "refers to nothing"),
            (2, 17, then(&[2, 1, 0, 0, 0, 0, 2, 0, 0, 0]), "refers to nothing"),
            (2, 17, then(&[3, 1, 0, 0, 0, 0, 1, 0, 0, 0]), "refers to nothing"),
        ] {
            let refusal = refusal(records, expanded, &body);
            assert!(matches!(refusal, Some(Refusal::Invalid(text)) if text.contains(reason)), "{refusal:?}: {reason}");
        }
    }

    #[test]
    fn a_newer_format_is_named_as_such() {
        let mut archive = Header { records: 0, expanded: 0 }.followed_by(&[]);
        archive[8] += 1;
        let check = xxh3_64(&archive[..HEADER - 8]);
        archive[HEADER - 8..].copy_from_slice(&check.to_le_bytes());
        assert_eq!(Header::parse(&archive).err(), Some(Refusal::Newer(FORMAT + 1)));
    }
}
