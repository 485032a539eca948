//! DKSH, the container of the deko3d driver: a control section with a table of programs, then a code section.

use super::{
    Reader,
    raw::{self, RawProgram},
};
use crate::shader::{
    Error,
    front::maxwell::program::{GuestDriver, Program, StageSetup, TessellationDomain, TessellationSpacing},
};

/// The bank that holds the file's constant data.
const DATA_BANK: u8 = 1;

/// Reads the first program of the file.
pub fn read(bytes: &[u8]) -> Result<Program<'_>, Error> {
    let file = Reader { bytes, name: "DKSH file" };
    if !bytes.starts_with(b"DKSH") {
        return Err(Error::Malformed("a DKSH file starts with \"DKSH\"".into()));
    }
    if file.u32(20)? == 0 {
        return Err(Error::Malformed("the DKSH file holds no program".into()));
    }
    let section = file.slice(file.u32(8)?, file.u32(12)?)?;
    let entry = file.slice(file.u32(16)?, 64_u32)?;
    let (stage, details) = (entry.u32(0)?, entry.from(24_u32)?);
    let setup = match stage {
        0 | 2 | 3 => StageSetup::HeaderOnly,
        1 => {
            let [_, early_tests, post_depth_coverage, per_sample] = details.array(0)?.map(|flag: u8| flag != 0);
            StageSetup::Fragment { early_tests, post_depth_coverage, per_sample }
        }
        4 => tessellation(details.u32(0)?)?,
        5 => StageSetup::Compute {
            block: Some([details.u32(0)?, details.u32(4)?, details.u32(8)?]),
            shared_bytes: details.u32(12)?,
            local_bytes: details.u32(16)?.saturating_add(details.u32(20)?),
        },
        _ => return Err(Error::Malformed(format!("the DKSH file names stage {stage}"))),
    };
    let at = |offset: u32| Ok::<_, Error>(RawProgram { memory: section.from(offset)?.bytes, offset });
    let main = at(entry.u32(4)?)?;
    let mut program = match details.u32(0)? {
        first if stage == 0 && first != 0 => raw::read(&[at(first)?, main], GuestDriver::Deko3d, setup)?,
        _ => raw::read(&[main], GuestDriver::Deko3d, setup)?,
    };
    let data = match entry.u32(16)? {
        0 => &[],
        size => section.slice(entry.u32(12)?, size)?.bytes,
    };
    program.banks.push((DATA_BANK, data));
    Ok(program)
}

/// Reads the value of the GPU's tessellation mode register.
fn tessellation(mode: u32) -> Result<StageSetup, Error> {
    use {TessellationDomain::*, TessellationSpacing::*};
    let domain = [Isolines, Triangles, Quads].get(mode as usize & 3);
    let spacing = [Equal, FractionalOdd, FractionalEven].get(mode as usize >> 4 & 3);
    let (Some(&domain), Some(&spacing)) = (domain, spacing) else {
        return Err(Error::Malformed(format!("the DKSH file has tessellation mode {mode:#x}")));
    };
    let output = mode >> 8 & 3;
    Ok(StageSetup::TessEval { domain, spacing, clockwise: output == 3, points: output == 0 })
}
