//! A miss as yuzu handles it: translate on the draw thread, compile one monolithic pipeline on a worker, and wait for
//! it when the frame is submitted.

use std::{fs, path::Path, thread};

use anyhow::Result;
use crossbeam::channel::{self, Receiver, Sender};
use rustc_hash::FxHashSet;

use super::{
    driver::{Driver, PipelineKey, Stages},
    usual_threads,
    warm::{BLOB_FILE, PIPELINES_FILE, Stored},
};
use crate::{
    bench::{
        play::Renderer,
        script::{Dirty, Draw},
        threads,
        title::{Recipe, Title, Translators},
    },
    gpu::Gpu,
};

pub struct Emulator<'a> {
    driver: &'a Driver<'a>,
    translators: &'a Translators,
    /// Cheaper than any real lookup, which is measured apart.
    known: FxHashSet<PipelineKey>,
    /// One recipe for each pipeline, in order of creation.
    created: Vec<Recipe>,
    jobs: Sender<(Recipe, Stages)>,
    results: Receiver<Result<()>>,
    pending: usize,
}

impl Emulator<'_> {
    /// Runs `work` with an emulator whose caches are empty.
    pub fn with<T>(
        gpu: &Gpu,
        title: &Title,
        translators: &Translators,
        work: impl FnOnce(&mut Emulator<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut driver = Driver::new(gpu, title)?;
        driver.open_cache(&[])?;
        let (driver, (jobs, queue), (done, results)) = (&driver, channel::unbounded(), channel::unbounded());
        thread::scope(|scope| {
            let (known, created) = Default::default();
            let mut emulator = Emulator { driver, translators, known, created, jobs, results, pending: 0 };
            for _ in 0..usual_threads() {
                threads::worker().spawn_scoped(scope, || {
                    queue.iter().try_for_each(|(recipe, stages)| done.send(driver.create(recipe, &stages).map(drop)))
                })?;
            }
            work(&mut emulator)
        })
    }

    /// Writes what an emulator keeps: each pipeline's guest code and state, and the driver's one blob.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let stored = self.created.iter().map(|&recipe| Stored::of(self.driver.title, recipe));
        fs::create_dir_all(folder)?;
        fs::write(folder.join(PIPELINES_FILE), postcard::to_stdvec(&stored.collect::<Vec<_>>())?)?;
        Ok(fs::write(folder.join(BLOB_FILE), self.driver.blob()?)?)
    }

    pub fn pipelines(&self) -> usize {
        self.created.len()
    }
}

impl Renderer for Emulator<'_> {
    fn draw(&mut self, Draw { recipe, dirty }: Draw) -> Result<()> {
        if !(dirty - Dirty::TEXTURES).is_empty() && self.known.insert(self.driver.key(recipe)) {
            let title = self.driver.title;
            let modules = self.translators.recipe(title, recipe, title.codes(recipe))?;
            self.jobs.send((recipe, self.driver.stages(&modules)?))?;
            self.created.push(recipe);
            self.pending += 1;
        }
        Ok(())
    }

    fn end_frame(&mut self) -> Result<()> {
        self.results.iter().take(std::mem::take(&mut self.pending)).collect()
    }

    fn works_between_frames(&self) -> bool {
        false
    }
}
