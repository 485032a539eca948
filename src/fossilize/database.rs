//! The container: a 16-byte header, then entries with no index.
//!
//! ```text
//! tag:24 hex digits  hash:16 hex digits  stored size:u32  1 (raw) or 2 (zlib):u32  CRC-32 or 0:u32  size:u32  payload
//! ```
//!
//! A payload is a JSON object that holds one description under its hash, and may go on with a NUL and binary data.

use std::{
    collections::hash_map::Entry,
    fmt,
    fs::File,
    io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write},
    path::Path,
};

use flate2::{Compression, read::ZlibDecoder, write::ZlibEncoder};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Map, Value, json};

use crate::model::{Error, ensure, within};

const MAGIC: [u8; 15] = *b"\x81FOSSILIZEDB\0\0\0";
const VERSION: u8 = 6;
const ENTRY_HEADER: usize = 56;
const RAW: u32 = 1;
const ZLIB: u32 = 2;

const MAX_MODULE: u32 = 64 << 20;
/// The JSON that one pipeline may take, with all that it refers to.
const MAX_DESCRIPTIONS: u32 = 8 << 20;
/// All reading together may expand to 64 MiB and this many times the size of the files.
const MAX_EXPANSION: u64 = 1024;

/// What an entry describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Tag {
    Application = 0,
    Sampler = 1,
    SetLayout = 2,
    PipelineLayout = 3,
    Module = 4,
    RenderPass = 5,
    Graphics = 6,
    Compute = 7,
    RayTracing = 9,
}

impl Tag {
    /// The members under which such an entry may hold its description.
    fn collections(self) -> &'static [&'static str] {
        match self {
            Self::Application => &[],
            Self::Sampler => &["samplers"],
            Self::SetLayout => &["setLayouts"],
            Self::PipelineLayout => &["pipelineLayouts"],
            Self::Module => &["shaderModules"],
            Self::RenderPass => &["renderPasses", "renderPasses2"],
            Self::Graphics => &["graphicsPipelines"],
            Self::Compute => &["computePipelines"],
            Self::RayTracing => &["raytracingPipelines"],
        }
    }
}

/// The name of an entry. 0 stands for a null handle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Hash(pub u64);

impl Hash {
    pub fn parse(hex: &[u8]) -> Option<Self> {
        u64::from_str_radix(str::from_utf8(hex).ok()?, 16).ok().map(Self)
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// Whether the file starts as a Fossilize archive does.
pub fn is_archive(path: impl AsRef<Path>) -> bool {
    let mut magic = [0; MAGIC.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == MAGIC
}

pub(super) fn io_error(cause: io::Error) -> Error {
    Error::Storage(cause.to_string())
}

#[derive(Clone, Copy)]
struct Location {
    file: usize,
    offset: u64,
    /// Stored size, encoding, CRC and size.
    header: [u32; 4],
}

/// The entries of some files, read as one archive: Fossilize spreads one capture over a file for each writer.
#[derive(Default)]
pub(super) struct Reader {
    files: Vec<File>,
    entries: FxHashMap<(u64, Hash), Location>,
    /// In file order.
    pub pipelines: Vec<(Tag, Hash)>,
    /// How many files end in part of an entry.
    pub torn: usize,
    file_bytes: u64,
    expanded: u64,
    /// The part of `expanded` that the current pipeline's descriptions took.
    described: u64,
}

impl Reader {
    pub fn add(&mut self, path: &Path) -> Result<(), Error> {
        let file = File::open(path).map_err(io_error)?;
        let length = file.metadata().map_err(io_error)?.len();
        let mut file = BufReader::new(file);
        let mut start = [0; MAGIC.len() + 1];
        ensure!(file.read_exact(&mut start).is_ok() && start.starts_with(&MAGIC), "it is not a Fossilize archive");
        let version = start[MAGIC.len()];
        ensure!((5..=VERSION).contains(&version), "it has version {version} of the format, and 5 and 6 are known");

        let (mut offset, mut header, mut damaged) = (start.len() as u64, [0; ENTRY_HEADER], false);
        while file.read_exact(&mut header).is_ok() {
            let numbers = bytemuck::pod_read_unaligned::<[u32; 4]>(&header[40..]).map(u32::from_le);
            let location = Location { file: self.files.len(), offset: offset + ENTRY_HEADER as u64, header: numbers };
            let name = Hash::parse(&header[8..24]).zip(Hash::parse(&header[24..40]));
            let end = location.offset + u64::from(numbers[0]);
            damaged = name.is_none();
            let Some((Hash(tag), hash)) = name.filter(|_| end <= length) else { break };
            if let Entry::Vacant(entry) = self.entries.entry((tag, hash)) {
                entry.insert(location);
                let kind = [Tag::Graphics, Tag::Compute, Tag::RayTracing].into_iter().find(|&kind| kind as u64 == tag);
                self.pipelines.extend(kind.map(|kind| (kind, hash)));
            }
            offset = end;
            damaged = file.seek_relative(numbers[0].into()).is_err();
        }
        self.files.push(file.into_inner());
        self.file_bytes += offset;
        ensure!(!damaged, "it is damaged at byte {offset}, and only what comes before was read");
        self.torn += usize::from(offset < length);
        Ok(())
    }

    pub fn begin_pipeline(&mut self) {
        self.described = 0;
    }

    /// An entry's description, and the binary data after it.
    pub fn read(&mut self, tag: Tag, hash: Hash) -> Result<(Map<String, Value>, Vec<u8>), Error> {
        let fault = |what: &str| Error::Invalid(format!("{tag:?} {hash} {what}"));
        let location = *self.entries.get(&(tag as u64, hash)).ok_or_else(|| fault("is not in the archive"))?;
        let [stored_size, encoding, crc, size] = location.header;
        let cost = u64::from(stored_size.max(size));
        if tag == Tag::Module {
            within("the size of a module in bytes", cost, MAX_MODULE)?;
        } else {
            self.described += cost;
            within("the size of a pipeline's descriptions in bytes", self.described, MAX_DESCRIPTIONS)?;
        }
        self.expanded += cost;
        within("what the archive may expand to in bytes", self.expanded, (64 << 20) + MAX_EXPANSION * self.file_bytes)?;

        let (mut file, mut stored) = (&self.files[location.file], vec![0; stored_size as usize]);
        file.seek(SeekFrom::Start(location.offset)).and_then(|_| file.read_exact(&mut stored)).map_err(io_error)?;
        if crc != 0 && crc != crc32fast::hash(&stored) {
            return Err(fault("fails its checksum"));
        }
        let mut payload = Vec::new();
        match encoding {
            RAW => payload = stored,
            ZLIB if ZlibDecoder::new(&stored[..]).take(size.into()).read_to_end(&mut payload).is_ok() => {}
            _ => return Err(fault("does not decompress")),
        }
        let text = payload.split(|&byte| byte == 0).next().unwrap_or_default();
        let mut json: Value = serde_json::from_slice(text).map_err(|cause| fault(&format!("is not JSON: {cause}")))?;
        let mut describe =
            |collection: &&str| Some(json.get_mut(collection)?.as_object_mut()?.values_mut().next()?.take());
        match tag.collections().iter().find_map(&mut describe) {
            Some(Value::Object(description)) => {
                Ok((description, payload.get(text.len() + 1..).unwrap_or_default().to_vec()))
            }
            _ => Err(fault("holds no description")),
        }
    }
}

pub(super) struct Writer {
    file: BufWriter<File>,
    written: FxHashSet<(Tag, Hash)>,
}

impl Writer {
    pub fn create(path: &Path) -> io::Result<Self> {
        let mut writer = Self { file: BufWriter::new(File::create(path)?), written: FxHashSet::default() };
        writer.file.write_all(&[&MAGIC[..], &[VERSION]].concat())?;
        let application = json!({
            "version": VERSION,
            "applicationInfo": {
                "applicationName": "vkiln",
                "engineName": "vkiln",
                "applicationVersion": 0,
                "engineVersion": 0,
                "apiVersion": ash::vk::API_VERSION_1_3,
            },
            "physicalDeviceFeatures": { "robustBufferAccess": 0 },
        });
        writer.write_entry(Tag::Application, Hash(0), application.to_string().as_bytes())?;
        Ok(writer)
    }

    pub fn has(&self, tag: Tag, hash: Hash) -> bool {
        self.written.contains(&(tag, hash))
    }

    /// Adds an entry, unless it is there.
    pub fn write(&mut self, tag: Tag, hash: Hash, description: Map<String, Value>, binary: &[u8]) -> Result<(), Error> {
        if !self.written.insert((tag, hash)) {
            return Ok(());
        }
        let mut payload = json!({ "version": VERSION, tag.collections()[0]: { hash.to_string(): description } })
            .to_string()
            .into_bytes();
        if !binary.is_empty() {
            payload.push(0);
            payload.extend(binary);
        }
        self.write_entry(tag, hash, &payload).map_err(io_error)
    }

    fn write_entry(&mut self, tag: Tag, hash: Hash, payload: &[u8]) -> io::Result<()> {
        let mut stored = ZlibEncoder::new(Vec::new(), Compression::default());
        stored.write_all(payload)?;
        let stored = stored.finish()?;
        write!(self.file, "{:024x}{hash}", tag as u32)?;
        let numbers = [stored.len() as u32, ZLIB, crc32fast::hash(&stored), payload.len() as u32];
        self.file.write_all(numbers.map(u32::to_le_bytes).as_flattened())?;
        self.file.write_all(&stored)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.file.flush()
    }
}
