//! A guest program as it is stored: what every container is reduced to.

use serde::{Deserialize, Serialize};

use super::{Maxwell, header::Header};
use crate::shader::{Code, Error, Stage};

/// The most bytes of code in one program: 98,304 instructions.
pub const MAX_CODE_BYTES: usize = 1 << 20;
/// The size of a constant bank.
pub const BANK_BYTES: u32 = 0x1_0000;
/// How many constant banks a stage has.
pub const BANKS: u8 = 18;
/// The most shared memory of a workgroup.
const MAX_SHARED_BYTES: u32 = 0x1_0000;
/// The most local memory of a thread.
const MAX_LOCAL_BYTES: u32 = 0x8_0000;

/// The guest driver that a program was compiled for. It decides where handles and buffer addresses are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GuestDriver {
    /// The homebrew driver, whose compiler is uam.
    Deko3d,
    /// The driver of commercial titles.
    Nvn,
    /// NVIDIA's compute driver, whose kernels take bare pointers.
    Cuda,
}

/// What the tessellator subdivides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TessellationDomain {
    /// A square, into lines.
    Isolines,
    /// A triangle.
    Triangles,
    /// A square.
    Quads,
}

/// How the tessellator divides an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TessellationSpacing {
    /// Into equal parts.
    Equal,
    /// Into an odd number of parts, two of them shorter.
    FractionalOdd,
    /// Into an even number of parts, two of them shorter.
    FractionalEven,
}

/// The state of a stage that the guest keeps in GPU registers or in its container, outside the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StageSetup {
    /// A vertex, tessellation control or geometry program, whose header says everything.
    HeaderOnly,
    /// A tessellation evaluation program.
    TessEval {
        /// What is subdivided.
        domain: TessellationDomain,
        /// How its edges are divided.
        spacing: TessellationSpacing,
        /// Whether triangles wind clockwise.
        clockwise: bool,
        /// Whether the tessellator makes points in place of lines or triangles.
        points: bool,
    },
    /// A fragment program.
    Fragment {
        /// Whether the depth and stencil tests come before it.
        early_tests: bool,
        /// Whether its coverage mask holds only the samples that passed those tests.
        post_depth_coverage: bool,
        /// Whether it runs for each sample.
        per_sample: bool,
    },
    /// A compute program, which has no header.
    Compute {
        /// The size of a workgroup, or `None` to ask [`BlockSize`](crate::shader::GuestQuestion::BlockSize).
        block: Option<[u32; 3]>,
        /// The shared memory of a workgroup.
        shared_bytes: u32,
        /// The local memory of a thread.
        local_bytes: u32,
    },
}

/// A run of code that is entered at its start.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Part<'a> {
    /// Whole groups of words, without the padding after the last.
    pub code: &'a [u8],
    /// Where the guest keeps the first word. It is 0 unless a jump is absolute, so that copies of a program are equal.
    pub origin: u32,
}

/// All that translation reads.
///
/// Its encoding is stored for ever. Never change this type or those in it, save to add variants at the end of an enum:
/// add a variant to [`Stored`] and convert the old one.
#[derive(Serialize, Deserialize)]
pub struct Program<'a> {
    pub driver: GuestDriver,
    pub setup: StageSetup,
    /// All zeros for a compute program.
    pub header: Header,
    /// One part, or the two that a vertex stage runs in turn.
    #[serde(borrow)]
    pub parts: Vec<Part<'a>>,
    /// The constant banks whose contents come with the code, by number.
    #[serde(borrow)]
    pub banks: Vec<(u8, &'a [u8])>,
}

#[derive(Serialize, Deserialize)]
enum Stored<P> {
    V1(P),
}

impl<'a> Program<'a> {
    pub fn encode(&self) -> Result<Code, Error> {
        let stage = self.checked_stage()?;
        let bytes = postcard::to_stdvec(&Stored::V1(self)).map_err(|error| Error::Malformed(error.to_string()))?;
        Ok(Code { translator: Maxwell::NAME.into(), stage, bytes })
    }

    pub fn decode(code: &'a Code) -> Result<Self, Error> {
        let Stored::V1(program) = postcard::from_bytes::<Stored<Self>>(&code.bytes)
            .map_err(|error| Error::Malformed(format!("not a stored Maxwell program: {error}")))?;
        match program.checked_stage()? {
            stage if stage == code.stage => Ok(program),
            stage => Err(Error::Malformed(format!("a {stage:?} program is given as {:?}", code.stage))),
        }
    }

    /// The contents of a bank that came with the code.
    pub fn bank(&self, number: u8) -> Option<&'a [u8]> {
        self.banks.iter().find(|(bank, _)| *bank == number).map(|(_, bytes)| *bytes)
    }

    /// The word at `offset` of a bank's contents. Past their end a bank reads as zeros.
    pub fn word(contents: &[u8], offset: u32) -> u32 {
        let bytes = contents.iter().skip(offset as usize).take(4);
        bytes.rev().fold(0, |word, &byte| word << 8 | u32::from(byte))
    }

    pub fn local_bytes(&self) -> u32 {
        match self.setup {
            StageSetup::Compute { local_bytes, .. } => local_bytes,
            _ => self.header.local_bytes(),
        }
    }

    pub fn shared_bytes(&self) -> u32 {
        match self.setup {
            StageSetup::Compute { shared_bytes, .. } => shared_bytes,
            _ => 0,
        }
    }

    /// The stage, once the pieces are known to agree and to be within the limits.
    fn checked_stage(&self) -> Result<Stage, Error> {
        let stage = match (self.setup, self.header.stage()) {
            (StageSetup::Compute { .. }, _) => Stage::Compute,
            (StageSetup::HeaderOnly, Some(stage @ (Stage::Vertex | Stage::TessControl | Stage::Geometry)))
            | (StageSetup::TessEval { .. }, Some(stage @ Stage::TessEval))
            | (StageSetup::Fragment { .. }, Some(stage @ Stage::Fragment)) => stage,
            (_, None) => return Err(Error::Malformed("the program header names no stage".into())),
            (setup, Some(stage)) => {
                return Err(Error::Malformed(format!(
                    "the header is that of a {stage:?} program, set up as {setup:?}"
                )));
            }
        };
        let most_parts = if stage == Stage::Vertex { 2 } else { 1 };
        if !(1..=most_parts).contains(&self.parts.len()) {
            return Err(Error::Malformed(format!("a {stage:?} program cannot have {} parts", self.parts.len())));
        }
        if self.parts.iter().any(|part| part.code.is_empty() || part.code.len() % 32 != 0) {
            return Err(Error::Malformed("the code is not whole groups of 32 bytes".into()));
        }
        let largest_bank = self.banks.iter().map(|(_, bytes)| bytes.len()).max().unwrap_or(0);
        [
            (self.parts.iter().map(|part| part.code.len()).sum(), MAX_CODE_BYTES, "bytes of code"),
            (largest_bank, BANK_BYTES as usize, "bytes in a constant bank"),
            (self.banks.len(), BANKS.into(), "constant banks"),
            (self.shared_bytes() as usize, MAX_SHARED_BYTES as usize, "bytes of shared memory"),
            (self.local_bytes() as usize, MAX_LOCAL_BYTES as usize, "bytes of local memory"),
        ]
        .into_iter()
        .find(|(size, limit, _)| size > limit)
        .map_or(Ok(stage), |(_, limit, what)| Err(Error::Limit { what, limit }))
    }
}
