//! Compresses each record alone, with a zstd dictionary of what its kind has in common.
//!
//! A compressed payload is one byte that names the dictionary's generation (0 for none), then a zstd frame.

use std::{borrow::Cow, cell::RefCell, sync::OnceLock};

use zstd::zstd_safe::{self, CCtx, CDict, DCtx, DDict};

use super::spirv;
use crate::{
    model::Id,
    store::record::{Kind, MAX_PAYLOAD, Record},
};

/// The kinds that are compressed with dictionaries. Driver data is left plain: NVIDIA's shrinks by only a fifth, and
/// expanding RADV's would add a sixth to a warm start.
pub(super) const TRAINED: [Kind; 4] = [Kind::Code, Kind::Part, Kind::Spirv, Kind::Translation];

/// A pack that is written as a game runs trains anew after this many records of a kind.
const TRAINING_POINTS: [usize; 5] = [48, 192, 640, 2048, 8192];

const LEVEL: i32 = 9;
const LARGEST_DICTIONARY: usize = 96 << 10;
/// Bounds the time that training takes, during which nothing is written.
const SAMPLE_BYTES: usize = 1 << 20;
const LARGEST_SAMPLE: usize = 32 << 10;
/// Below this, a zstd frame and the key that it needs cost more than they could save.
const SMALLEST_PAYLOAD: usize = 64;

fn class(kind: Kind) -> Option<usize> {
    TRAINED.iter().position(|&trained| trained == kind)
}

/// The form of a payload that zstd sees, or `None` if it is to be stored plain.
fn prepared(record: &Record) -> Option<Cow<'_, [u8]>> {
    match record.kind {
        _ if record.payload.len() < SMALLEST_PAYLOAD => None,
        Kind::Code | Kind::Spirv => Some(Cow::Owned(spirv::pack(&record.payload))),
        Kind::Part | Kind::Translation | Kind::Dictionary => Some(Cow::Borrowed(&record.payload)),
        Kind::Recipe | Kind::Segment | Kind::Placement | Kind::Uses | Kind::Alias => None,
    }
}

/// An even sample of the records of one kind, and the dictionary last made from it.
#[derive(Default)]
struct Trainer {
    samples: Vec<Vec<u8>>,
    sample_bytes: usize,
    /// One record in `1 << thinning` is sampled.
    thinning: u32,
    seen: usize,
    generation: u8,
    dictionary: Option<CDict<'static>>,
}

impl Trainer {
    fn observe(&mut self, bytes: &[u8]) {
        if self.seen.trailing_zeros() >= self.thinning {
            let sample = &bytes[..bytes.len().min(LARGEST_SAMPLE)];
            self.sample_bytes += sample.len();
            self.samples.push(sample.to_vec());
        }
        self.seen += 1;
        if self.sample_bytes > SAMPLE_BYTES {
            self.samples = std::mem::take(&mut self.samples).into_iter().step_by(2).collect();
            self.sample_bytes = self.samples.iter().map(Vec::len).sum();
            self.thinning += 1;
        }
    }

    /// Fails, and keeps the last dictionary, if zstd finds too little to learn from.
    fn train(&mut self, kind: Kind) -> Option<Record> {
        let size = ((self.sample_bytes << self.thinning) / 12).clamp(512, LARGEST_DICTIONARY);
        let bytes = zstd::dict::from_samples(&self.samples, size).ok()?;
        self.dictionary = Some(CDict::try_create(&bytes, LEVEL)?);
        self.generation += 1;
        Some(Record::keyed(Kind::Dictionary, kind.auxiliary_key(self.generation.into()), &[], bytes))
    }
}

/// The writing side. Each dictionary that it returns must be stored before any record compressed after it.
#[derive(Default)]
pub(super) struct Compressor {
    context: CCtx<'static>,
    trainers: [Trainer; TRAINED.len()],
    /// Whether the dictionaries were made in advance, and so are final.
    settled: bool,
}

impl Compressor {
    /// Makes the final dictionaries from a sample of all that will be compressed.
    pub fn settle(&mut self, sample: impl Iterator<Item = Record>) -> Vec<Record> {
        for record in sample {
            if let Some((class, bytes)) = class(record.kind).zip(prepared(&record)) {
                self.trainers[class].observe(&bytes);
            }
        }
        self.settled = true;
        let worthwhile = self.trainers.iter_mut().zip(TRAINED).filter(|(it, _)| it.seen >= TRAINING_POINTS[0]);
        worthwhile.filter_map(|(trainer, kind)| trainer.train(kind)).collect()
    }

    /// The compressed payload if that is worth having, and a new dictionary if it is time for one.
    pub fn compress(&mut self, record: &Record) -> (Option<Vec<u8>>, Option<Record>) {
        let Some(bytes) = prepared(record) else { return (None, None) };
        let mut trainer = class(record.kind).map(|class| &mut self.trainers[class]);
        let mut fresh = None;
        if let Some(trainer) = trainer.as_mut().filter(|_| !self.settled) {
            trainer.observe(&bytes);
            fresh = TRAINING_POINTS.contains(&trainer.seen).then(|| trainer.train(record.kind)).flatten();
        }
        let (generation, dictionary) = trainer.map_or((0, None), |it| (it.generation, it.dictionary.as_ref()));
        let compressed =
            squeeze(&mut self.context, &bytes, dictionary).map(|frame| [&[generation], &frame[..]].concat());
        (compressed.filter(|it| it.len() + size_of::<Id>() < record.payload.len()), fresh)
    }
}

fn squeeze(context: &mut CCtx<'static>, bytes: &[u8], dictionary: Option<&CDict<'static>>) -> Option<Vec<u8>> {
    let mut frame = Vec::with_capacity(zstd_safe::compress_bound(bytes.len()));
    match dictionary {
        Some(dictionary) => context.compress_using_cdict(&mut frame, bytes, dictionary),
        None => context.compress(&mut frame, bytes, LEVEL),
    }
    .ok()?;
    Some(frame)
}

pub(super) type Decoder = DDict<'static>;

/// The dictionaries of one pack, each loaded when it is first needed.
#[derive(Default)]
pub(super) struct Dictionaries([[OnceLock<Decoder>; TRAINING_POINTS.len()]; TRAINED.len()]);

impl Dictionaries {
    pub fn get_or_load(&self, kind: Kind, generation: u8, load: impl Fn(Id) -> Option<Record>) -> Option<&Decoder> {
        let slot = self.0[class(kind)?].get(usize::from(generation) - 1)?;
        slot.get().or_else(|| {
            let decoder = Decoder::try_create(&load(kind.auxiliary_key(generation.into()))?.payload)?;
            Some(slot.get_or_init(|| decoder))
        })
    }
}

/// Undoes [`Compressor::compress`].
pub(super) fn expand<'a>(kind: Kind, stored: &[u8], dictionary: impl Fn(u8) -> Option<&'a Decoder>) -> Option<Vec<u8>> {
    thread_local!(static CONTEXT: RefCell<DCtx<'static>> = RefCell::default());
    let (&generation, frame) = stored.split_first()?;
    let dictionary = if generation == 0 { None } else { Some(dictionary(generation)?) };
    let size = zstd_safe::get_frame_content_size(frame).ok()?.filter(|&size| size <= MAX_PAYLOAD as u64 + 1)?;
    let mut bytes = Vec::with_capacity(size as usize);
    CONTEXT
        .with_borrow_mut(|context| match dictionary {
            Some(dictionary) => context.decompress_using_ddict(&mut bytes, frame, dictionary),
            None => context.decompress(&mut bytes, frame),
        })
        .ok()?;
    if matches!(kind, Kind::Code | Kind::Spirv) { spirv::unpack(&bytes) } else { Some(bytes) }
}
