//! Streams the lines of a capture, so that its size does not matter and a bad line spoils no other.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::console::Problem;

const SCENE: &[u8] = include_bytes!("../../../../shaders/scene.jsonl.zst");
const MAX_LINE_BYTES: u64 = 1 << 29;
const BUFFER_BYTES: usize = 1 << 17;
const ZSTD_MAGIC: [u8; 4] = zstd::zstd_safe::MAGICNUMBER.to_le_bytes();

/// Which cases of a capture to take.
#[derive(Clone, Default, clap::Args)]
pub struct Selection {
    /// Take only the cases whose name contains TEXT; may be repeated
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Leave out the cases whose name contains TEXT; may be repeated
    #[arg(long, value_name = "TEXT")]
    skip: Vec<String>,
}

impl Selection {
    fn takes(&self, name: &str) -> bool {
        let matches = |texts: &[String]| texts.iter().any(|text| name.contains(text));
        (self.only.is_empty() || matches(&self.only)) && !matches(&self.skip)
    }
}

/// A case that is not parsed yet.
pub struct Line {
    pub name: String,
    /// Begins the names of the files that are made of it. No other case has the same.
    pub file_stem: String,
    /// One JSON object, with no line break.
    pub json: Vec<u8>,
}

/// Yields each selected case, or the problem with a line that names none. Damage to the file itself is the last item.
pub struct Reader {
    input: Option<Box<dyn BufRead>>,
    selection: Selection,
    lines_read: usize,
    /// Those of all the cases so far, selected or not, in lower case.
    file_stems: FxHashSet<String>,
}

impl Reader {
    /// Opens a capture, compressed or not, and moves `bar` along as it is read.
    pub fn open(path: &Path, selection: Selection, bar: &ProgressBar) -> Result<Self> {
        let open = || {
            let file = File::open(path)?;
            bar.set_length(file.metadata()?.len());
            Self::new(bar.wrap_read(file), selection)
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Opens the capture at `path`, or with none the built-in scene.
    pub fn open_or_scene(path: Option<&Path>, selection: Selection, bar: &ProgressBar) -> Result<Self> {
        match path {
            Some(path) => Self::open(path, selection, bar),
            None => Self::new(SCENE, selection),
        }
    }

    pub fn new(input: impl Read + 'static, selection: Selection) -> Result<Self> {
        let mut input = BufReader::new(input);
        let input: Box<dyn BufRead> = if input.fill_buf()?.starts_with(&ZSTD_MAGIC) {
            Box::new(BufReader::with_capacity(BUFFER_BYTES, zstd::Decoder::with_buffer(input)?))
        } else {
            Box::new(input)
        };
        let mut reader = Self { input: Some(input), selection, lines_read: 0, file_stems: FxHashSet::default() };
        reader.check_start()?;
        Ok(reader)
    }

    /// Refuses another kind of file at once, where each of its lines would otherwise be reported.
    fn check_start(&mut self) -> Result<()> {
        let start = self.input.as_mut().map(|input| input.fill_buf()).transpose()?.unwrap_or_default();
        let is_binary = start.iter().take(64).any(|&byte| byte == 0);
        let begins_a_case = |line: &[u8]| {
            line.split(|&byte| byte == b'"')
                .next()
                .is_some_and(|head| head.len() < line.len() && head.trim_ascii_end().ends_with(b"{"))
        };
        let is_other_text =
            start.trim_ascii().contains(&b'\n') && !start.split(|&byte| byte == b'\n').any(begins_a_case);
        ensure!(!is_binary && !is_other_text, "it is not a capture, which has one JSON object a line, in UTF-8");
        Ok(())
    }

    /// `name`, made safe to begin a file's name. Where an earlier case came to the same, the line's number follows.
    fn file_stem(&mut self, name: &str) -> String {
        let safe = |letter: char| if letter.is_ascii_alphanumeric() || "-.+@".contains(letter) { letter } else { '_' };
        let stem: String = name.trim_start_matches('.').chars().take(200).map(safe).collect();
        let is_free = !stem.is_empty() && self.file_stems.insert(stem.to_ascii_lowercase());
        if is_free { stem } else { format!("{stem}~{}", self.lines_read) }
    }

    fn read_line(&mut self) -> Result<Option<Vec<u8>>> {
        let Some(mut input) = self.input.take() else { return Ok(None) };
        self.lines_read += 1;
        let mut line = Vec::new();
        let length = input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).context("cannot read on")?;
        ensure!((length as u64) < MAX_LINE_BYTES, "the line is longer than {MAX_LINE_BYTES} bytes");
        if length == 0 {
            return Ok(None);
        }
        self.input = Some(input);
        if line.starts_with("\u{feff}".as_bytes()) {
            line.drain(..3);
        }
        line.truncate(line.trim_ascii_end().len());
        Ok(Some(line))
    }

    fn next_case(&mut self) -> Result<Option<Line>> {
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }

        while let Some(json) = self.read_line()? {
            if json.is_empty() {
                continue;
            }
            let Named { name } = serde_json::from_slice(&json).context("not a case")?;
            let file_stem = self.file_stem(&name);
            if self.selection.takes(&name) {
                return Ok(Some(Line { name, file_stem, json }));
            }
        }
        Ok(None)
    }
}

impl Iterator for Reader {
    type Item = Result<Line, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_case().map_err(|error| Problem::new(format!("line {}", self.lines_read), error)).transpose()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    fn names(bytes: Vec<u8>) -> Vec<String> {
        let reader = Reader::new(Cursor::new(bytes), Selection::default()).unwrap();
        reader.map(|line| line.map_or_else(|problem| problem.name, |line| line.name)).collect()
    }

    #[test]
    fn a_bad_line_fails_alone() {
        let text = "\u{feff}{\"name\":\"a\"}\r\n\r\n{\"name\":\n[]\n{\"name\":\"b\"}";
        assert_eq!(names(text.into()), ["a", "line 3", "line 4", "b"]);
    }

    #[test]
    fn no_two_cases_share_their_files() {
        let text = ["a/b", "A_b", "水", "火", "", "../c"].map(|name| format!("{{\"name\":\"{name}\"}}\n")).concat();
        let lines = Reader::new(Cursor::new(text), Selection::default()).unwrap();
        assert_eq!(
            lines.map(|line| line.unwrap().file_stem).collect::<Vec<_>>(),
            ["a_b", "A_b~2", "_", "_~4", "~5", "_c"]
        );
    }

    #[test]
    fn a_torn_archive_ends_with_a_problem() {
        let mut bytes = zstd::encode_all(&b"{\"name\":\"a\"}\n"[..], 1).unwrap();
        bytes.extend(bytes[..bytes.len() - 3].to_vec());
        assert_eq!(names(bytes), ["a", "line 2"]);
    }
}
