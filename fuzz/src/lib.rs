//! What the targets share.

use std::path::PathBuf;

use tempfile::TempDir;
use vkiln::shader::{Asker, Code, Options, Translator};

/// A folder that lasts for one input.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }
}

/// Translates with the likeliest answers, and again with answers that `seed` chooses.
pub fn translate(translator: &dyn Translator, code: &Code, seed: usize) {
    let mut number = seed as u32;
    let mut chosen = |_| {
        number = number.wrapping_mul(0x9e37_79b1).wrapping_add(1);
        Some(if number >> 29 == 0 { u32::MAX } else { number >> 26 & 7 }.into())
    };
    let _ = translator.translate(code, &Options::default(), &mut Asker::new(&mut |_| None));
    let _ = translator.translate(code, &Options::default(), &mut Asker::new(&mut chosen));
}
