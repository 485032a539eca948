//! The capture that a title is made from.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use indicatif::ProgressBar;
use vkiln::Config;

use super::title::{Builder, Title};
use crate::{
    capture::{Case, Form, Reader, Selection},
    console::{self, Problem},
    gpu::Gpu,
};

#[derive(clap::Args)]
pub struct Source {
    /// A .jsonl or .jsonl.zst capture [default: variations of the built-in scene]
    capture: Option<PathBuf>,
    /// Which of each case's shaders to play
    #[arg(long, value_enum, default_value_t)]
    pub form: Form,
    #[command(flatten)]
    selection: Selection,
}

impl Source {
    pub fn lines(&self, bar: &ProgressBar) -> Result<Reader> {
        Reader::open_or_scene(self.capture.as_deref(), self.selection.clone(), bar)
    }

    /// The title, and the cases that are not in it.
    pub fn title(&self, gpu: &Gpu) -> Result<(Title, Vec<Problem>)> {
        let (bar, mut left_out) = (console::progress("reading", 0), Vec::new());
        let title = gpu.with_cache(Config::default(), |cache| {
            let mut builder = Builder::new(cache, self.form);
            for line in self.lines(&bar)? {
                let added = line.and_then(|line| {
                    let added = Case::parse(&line.json).and_then(|case| builder.add(&case));
                    added.map_err(|error| Problem::new(line.name, error))
                });
                left_out.extend(added.err());
            }
            builder.finish().map_err(|error| match left_out.first() {
                Some(problem) => anyhow!("{error}; {problem}"),
                None => error,
            })
        })?;
        Ok((if self.capture.is_some() { title } else { title.grown_from_scene()? }, left_out))
    }
}
