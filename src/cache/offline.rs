//! Writing recipes and turning them into pipelines with no device, for other formats to be built on.

use std::{path::Path, sync::Arc};

use serde::de::DeserializeOwned;
use smallvec::SmallVec;

use super::{
    debug::ShaderFolders,
    family::{FamilyStage, specialize},
    recipes::{
        Answers, code_record, part_record, program_record, read_program, recipe_record, recorded, split, stored,
    },
    shaders::{Reach, Shaders},
    stages::{Surroundings, interfaces},
    variant::Origin,
};
use crate::{
    model::{
        Blend, DepthStencil, Error, Id, Layout, ProgramOptions, Raster, ShaderRecipe, Target, VertexInput, decode,
        ensure,
    },
    shader::{self, Asker, Code, Options, Stage, Translation, Translator},
    store::{Kind, Record, Store, StoreError},
};

/// All of a graphics recipe but its program, in the order of its parts.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct DrawState {
    pub target: Target,
    pub vertex_input: VertexInput,
    pub raster: Raster,
    pub depth_stencil: DepthStencil,
    pub blend: Blend,
}

fn put(store: &Store, record: Record) -> Id {
    let key = record.key;
    store.put(record, None);
    key
}

pub(crate) fn put_code(store: &Store, code: &Code) -> Id {
    put(store, code_record(code))
}

/// Puts the parts of a recipe, and gives the recipe. `shaders` are in pipeline order, and ask the guest nothing.
pub(crate) fn recipe(
    store: &Store,
    translator: &str,
    shaders: &[(Stage, Id)],
    options: ProgramOptions,
    state: Option<DrawState>,
) -> Result<Record, Error> {
    let (stages, code): (Vec<_>, Vec<_>) = shaders.iter().copied().unzip();
    let first = if state.is_some() { Stage::Vertex } else { Stage::Compute };
    let ordered = stages.is_sorted_by(|a, b| a < b && *b != Stage::Compute);
    ensure!(stages.first() == Some(&first) && ordered, "the stages {stages:?} do not make a pipeline");
    let shaders =
        stages.into_iter().map(|stage| ShaderRecipe { translator: translator.into(), stage, answers: Vec::new() });
    let groups = state.map(|DrawState { target, vertex_input, raster, depth_stencil, blend }| {
        [
            part_record(&target),
            part_record(&vertex_input.canonical()),
            part_record(&raster.canonical()),
            part_record(&depth_stencil.canonical()),
            part_record(&blend.canonical()),
        ]
    });
    let parts = [program_record(&code, shaders.collect(), options)].into_iter().chain(groups.into_iter().flatten());
    Ok(recipe_record(&parts.map(|part| put(store, part)).collect::<Vec<_>>(), false))
}

/// A recipe as a driver would be given it, were no state dynamic.
pub(crate) struct Resolved {
    pub stages: SmallVec<[FamilyStage; 2]>,
    pub layout: Layout,
    pub state: Option<DrawState>,
}

/// A cache folder, seen as by the device that last translated into it. Nothing is written to it.
pub(crate) struct Offline {
    store: Arc<Store>,
    shaders: Shaders,
}

/// Stands in for a host's translator, so that what it stored is found.
impl Translator for Origin {
    fn name(&self) -> &str {
        &self.translator
    }

    fn version(&self) -> &str {
        &self.version
    }

    fn translate(&self, _: &Code, _: &Options, _: &mut Asker<'_>) -> Result<Translation, shader::Error> {
        Err(shader::Error::Host(format!("its SPIR-V is not stored, and only the host has \"{}\"", self.translator)))
    }
}

impl Offline {
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let store = Arc::new(Store::open_to_read(folder)?);
        let records = store.get_all(Kind::Translation, Origin::KEY);
        let mut origins: Vec<Origin> = records.iter().filter_map(|it| decode(&it.payload, "origin").ok()).collect();
        let options = origins.first().map(|latest| latest.options.clone()).unwrap_or_default();
        let built_in = shader::built_in();
        origins.retain(|origin| origin.options == options && built_in.iter().all(|it| it.name() != origin.translator));
        let hosts = origins.into_iter().map(|origin| Arc::new(origin) as _);
        let shaders = Shaders::new(options, hosts, Some(store.clone()), Arc::default(), ShaderFolders::default());
        Ok(Self { store, shaders })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The ids of a recipe's shaders.
    pub fn shaders_of(&self, recipe: &Record) -> Vec<Id> {
        let program = recipe.refs.first().and_then(|&key| self.store.get(Kind::Part, key));
        program.map(|program| program.refs.to_vec()).unwrap_or_default()
    }

    pub fn resolve(&self, recipe: &Record) -> Result<Resolved, Error> {
        let (program, groups, alpha_test) = split(recipe)?;
        let state = groups.map(|groups| self.state(groups)).transpose()?;
        let (shaders, answers, options): (Vec<_>, Answers, _) = read_program(&self.store, &self.shaders, program)?;
        let around = Surroundings {
            vertex_input: state.as_ref().map(|state| &state.vertex_input),
            raster: state.as_ref().map(|state| &state.raster),
            blend: state.as_ref().map(|state| &state.blend),
            target: state.as_ref().map(|state| &state.target),
            program: Some(&options),
        };
        let guest = |position, _, question| recorded(&answers, position, question);
        let shaders: Vec<_> = shaders.into_iter().map(|shader| shader.0).collect();
        let variants = self.shaders.variants(&shaders, around, &guest, Reach::Translate)?.unwrap_or_default();
        let mut stages = specialize(&variants, &options, alpha_test, |_, _| false);
        stages.retain(|stage| state.as_ref().is_none_or(|state| state.raster.reaches(stage.module().stage)));
        let first = if state.is_some() { Stage::Vertex } else { Stage::Compute };
        ensure!(stages.first().is_some_and(|it| it.module().stage == first), "it lacks a {first:?} shader");
        let interfaces = interfaces(&variants);
        let layout = match options.layout {
            Some(given) => given,
            None if Layout::can_split(&interfaces) => Layout::derive(&interfaces)?.rounded_up(),
            None => Layout::derive(&interfaces)?,
        };
        Ok(Resolved { stages, layout, state })
    }

    /// The state that is in effect, given the target.
    fn state(&self, [target, vertex_input, raster, depth_stencil, blend]: [Id; 5]) -> Result<DrawState, Error> {
        let target: Target = self.part(target)?;
        Ok(DrawState {
            vertex_input: self.part(vertex_input)?,
            raster: self.part::<Raster>(raster)?.against(&target.attachments),
            depth_stencil: self.part::<DepthStencil>(depth_stencil)?.against(&target.attachments),
            blend: self.part::<Blend>(blend)?.against(&target.attachments),
            target,
        })
    }

    fn part<T: DeserializeOwned>(&self, key: Id) -> Result<T, Error> {
        decode(&stored(&self.store, Kind::Part, key)?.payload, "state")
    }

    pub fn words(&self, stage: &FamilyStage) -> Result<Arc<[u32]>, Error> {
        self.shaders.words(&stage.variant, stage.index)
    }
}
