//! A warm start as yuzu does it, and the floor under any warm start.

use std::{
    fs,
    path::Path,
    sync::OnceLock,
    time::{Duration, Instant},
};

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use vkiln::shader::Code;

use super::driver::{Driver, Stages};
use crate::{
    bench::{
        threads::{cores, for_each},
        title::{Recipe, Title, Translators},
    },
    gpu::Gpu,
};

pub(super) const PIPELINES_FILE: &str = "pipelines";
pub(super) const BLOB_FILE: &str = "blob";

/// One pipeline in an emulator's file, with its own copy of its guest code. Its state costs nothing to read.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored<'a> {
    recipe: Recipe,
    #[serde(borrow)]
    code: [&'a [u8]; 2],
}

impl<'a> Stored<'a> {
    pub fn of(title: &'a Title, recipe: Recipe) -> Self {
        Self { recipe, code: title.codes(recipe).map(|code| &code.bytes[..]) }
    }
}

/// Reads the whole file and the blob, then translates every stage of every pipeline again and creates it.
pub fn emulator_warm_up(
    gpu: &Gpu,
    title: &Title,
    translators: &Translators,
    folder: &Path,
    threads: usize,
) -> Result<(Duration, usize)> {
    let (mut driver, start) = (Driver::new(gpu, title)?, Instant::now());
    let file = fs::read(folder.join(PIPELINES_FILE))?;
    driver.open_cache(&fs::read(folder.join(BLOB_FILE))?)?;
    let pipelines: Vec<Stored<'_>> = postcard::from_bytes(&file)?;
    for_each(&pipelines, threads, |&Stored { recipe, code }| {
        let codes = [0, 1].map(|stage| {
            let Code { translator, stage: kind, .. } = title.codes(recipe)[stage];
            Code { translator: translator.clone(), stage: *kind, bytes: code[stage].to_vec() }
        });
        driver.create(recipe, &driver.stages(&translators.recipe(title, recipe, codes.each_ref())?)?).map(drop)
    })?;
    Ok((start.elapsed(), pipelines.len()))
}

/// Only the calls that create the emulator's pipeline cache, each distinct module and each pipeline, from SPIR-V and a
/// blob that are already in memory.
pub fn floor(
    gpu: &Gpu,
    title: &Title,
    translators: &Translators,
    folder: &Path,
    threads: usize,
) -> Result<(Duration, usize)> {
    let mut driver = Driver::new(gpu, title)?;
    let (file, blob) = (fs::read(folder.join(PIPELINES_FILE))?, fs::read(folder.join(BLOB_FILE))?);
    let recipes = postcard::from_bytes::<Vec<Stored<'_>>>(&file)?.into_iter().map(|stored| stored.recipe);
    let translated: Vec<_> = recipes.map(|recipe| (recipe, OnceLock::new())).collect();
    for_each(&translated, cores(), |(recipe, modules)| {
        let translated = translators.recipe(title, *recipe, title.codes(*recipe))?;
        modules.get_or_init(|| translated);
        Ok(())
    })?;
    let (mut distinct, mut pipelines) = (FxHashMap::default(), Vec::new());
    for (recipe, modules) in translated.iter().filter_map(|(recipe, modules)| Some((*recipe, modules.get()?))) {
        let numbered = modules.each_ref().map(|module| {
            let count = distinct.len();
            (*distinct.entry(&module.words).or_insert(count), &module.words)
        });
        pipelines.push((recipe, numbered, driver.describe(modules)?));
    }
    let handles: Vec<_> = (0..distinct.len()).map(|_| OnceLock::new()).collect();

    let start = Instant::now();
    driver.open_cache(&blob)?;
    for_each(&pipelines, threads, |(recipe, numbered, described)| {
        // Creating a module fails only for want of memory.
        let modules = numbered.map(|(number, words)| handles[number].get_or_init(|| driver.module(words).ok()));
        let [&Some(vertex), &Some(fragment)] = modules else { anyhow::bail!("cannot create a shader module") };
        let entry_points = described.entry_points.clone();
        driver
            .create(*recipe, &Stages { modules: [vertex, fragment], entry_points, layout: described.layout })
            .map(drop)
    })?;
    Ok((start.elapsed(), pipelines.len()))
}
