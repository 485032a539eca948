//! Cubins: the little-endian ELF64 files of NVIDIA's assembler. Only the section table is needed.

use super::{Reader, raw::delimit};
use crate::shader::{
    Error,
    front::maxwell::{
        header::Header,
        program::{GuestDriver, Program, StageSetup},
    },
};

const CODE_PREFIX: &str = ".text.";
/// The record of `.nv.info` that gives a symbol's stack size.
const STACK_SIZE: u8 = 0x12;
/// The format of a record that is followed by data.
const WITH_DATA: u8 = 4;
/// The bytes of a section's name that are read.
const MAX_NAME_BYTES: usize = 4096;

/// The file, and the name and header of each of its sections.
struct Elf<'a> {
    file: Reader<'a>,
    sections: Vec<(&'a [u8], Reader<'a>)>,
}

impl<'a> Elf<'a> {
    fn read(bytes: &'a [u8]) -> Result<Self, Error> {
        let file = Reader { bytes, name: "cubin" };
        if !bytes.starts_with(b"\x7fELF\x02\x01") || file.u16(0x12)? != 190 {
            return Err(Error::Malformed("a cubin is a little-endian ELF64 file for CUDA".into()));
        }
        if let version @ (..50 | 54..) = file.u32(0x30)? & 0xff {
            return Err(Error::Unimplemented(format!("the cubin is for sm_{version}, not for Maxwell")));
        }
        let table = file.from(file.u64(0x28)?)?;
        let header = |index: u16| table.slice(u32::from(index) * 64, 64_u32);
        let mut elf = Self { file, sections: Vec::new() };
        let names = elf.contents(header(file.u16(0x3e)?)?)?;
        for index in 0..file.u16(0x3c)? {
            let name = names.from(header(index)?.u32(0)?)?.bytes;
            let length = name.iter().take(MAX_NAME_BYTES).take_while(|&&byte| byte != 0).count();
            elf.sections.push((&name[..length], header(index)?));
        }
        Ok(elf)
    }

    fn header(&self, name: &str) -> Option<Reader<'a>> {
        self.sections.iter().find(|section| section.0 == name.as_bytes()).map(|section| section.1)
    }

    fn contents(&self, header: Reader<'a>) -> Result<Reader<'a>, Error> {
        self.file.slice(header.u64(0x18)?, header.u64(0x20)?)
    }

    /// The bytes of a section; none if it is absent.
    fn bytes(&self, name: &str) -> Result<&'a [u8], Error> {
        self.header(name).map_or(Ok(&[]), |header| Ok(self.contents(header)?.bytes))
    }

    fn kernels(&self) -> Vec<String> {
        let names = self.sections.iter().filter_map(|section| section.0.strip_prefix(CODE_PREFIX.as_bytes()));
        names.map(|name| String::from_utf8_lossy(name).into_owned()).collect()
    }

    fn stack_bytes(&self, symbol: u32) -> Result<u32, Error> {
        let mut records = Reader { bytes: self.bytes(".nv.info")?, ..self.file };
        while !records.bytes.is_empty() {
            let [format, attribute] = records.array(0)?;
            if (format, attribute) == (WITH_DATA, STACK_SIZE) && records.u32(4)? == symbol {
                return records.u32(8);
            }
            records = records.from(4 + if format == WITH_DATA { u32::from(records.u16(2)?) } else { 0 })?;
        }
        Ok(0)
    }
}

pub fn kernels(bytes: &[u8]) -> Result<Vec<String>, Error> {
    Ok(Elf::read(bytes)?.kernels())
}

pub fn read<'a>(bytes: &'a [u8], kernel: &str) -> Result<Program<'a>, Error> {
    let elf = Elf::read(bytes)?;
    let Some(text) = elf.header(&format!("{CODE_PREFIX}{kernel}")) else {
        return Err(Error::Malformed(format!("the cubin has no kernel {kernel:?}, only {:?}", elf.kernels())));
    };
    let shared_bytes = elf.header(&format!(".nv.shared.{kernel}")).map_or(Ok(0), |header| header.u64(0x20))?;
    let setup = StageSetup::Compute {
        block: None,
        shared_bytes: shared_bytes.try_into().unwrap_or(u32::MAX),
        // The low 24 bits of the code section's `sh_info` are its symbol.
        local_bytes: elf.stack_bytes(text.u32(0x2c)? & 0xff_ffff)?,
    };
    Ok(Program {
        driver: GuestDriver::Cuda,
        setup,
        header: Header::default(),
        parts: vec![delimit(elf.contents(text)?.bytes, 0)?],
        banks: vec![(2, elf.bytes(&format!(".nv.constant2.{kernel}"))?), (3, elf.bytes(".nv.constant3")?)],
    })
}
