//! Translation with no cache and no GPU: gathers the distinct shaders of a capture with the answers that it gives.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicUsize, Ordering},
};

use anyhow::{Context, Result};
use ash::vk;
use rustc_hash::FxHashMap;
use vkiln::Guest;
use vkiln::shader::{
    Answer, Asker, Code, Error, GuestQuestion, Interface, Numeric, Primitive, Question, Stage, StateQuestion,
};

use crate::{
    capture::{Case, Form, GuestState, Step, stage_name},
    front_ends::{self, Emit, Emitted, Route},
};

/// What a case shows its shaders at its first draw or dispatch.
struct Scene {
    guest: GuestState,
    attributes: Vec<(u8, Numeric)>,
    colors: Vec<Numeric>,
    dual_source: bool,
    primitive: Primitive,
    patch_size: Option<u32>,
    last_before_raster: Option<Stage>,
}

impl Scene {
    fn of(case: &Case) -> Result<Self> {
        let mut scene = Self {
            guest: GuestState::new(case)?,
            attributes: Vec::new(),
            colors: case.target.iter().flat_map(|target| &target.colors).map(|format| format.numeric()).collect(),
            dual_source: false,
            primitive: Primitive::Triangles,
            patch_size: None,
            last_before_raster: case.shaders.iter().map(|shader| shader.stage).rfind(|&stage| stage < Stage::Fragment),
        };
        for step in &case.steps {
            match step {
                Step::Write { buffer, offset, data } => scene.guest.write(case.buffer_index(buffer)?, *offset, data)?,
                Step::Dispatch { block, .. } => {
                    scene.guest.block = *block;
                    break;
                }
                Step::Draw(draw) => {
                    scene.attributes = draw.attributes.iter().map(|a| (a.location, a.format.numeric())).collect();
                    scene.dual_source = draw.state.blend.iter().flatten().any(|blend| {
                        let factors = [blend.src_color, blend.dst_color, blend.src_alpha, blend.dst_alpha];
                        factors.iter().any(|&factor| factor >= vk::BlendFactor::SRC1_COLOR)
                    });
                    scene.primitive = primitive(draw.topology);
                    scene.patch_size = draw.patch_size.map(u32::from);
                    break;
                }
                _ => {}
            }
        }
        Ok(scene)
    }

    /// `earlier` holds the interfaces of the stages before `stage`, the nearest first.
    fn answer(&self, stage: Stage, earlier: &[&Interface], question: StateQuestion) -> Option<Answer> {
        Some(match question {
            StateQuestion::Attribute(location) => {
                self.attributes.iter().find(|(bound, _)| *bound == location).map(|&(_, numeric)| numeric).into()
            }
            StateQuestion::ColorType(attachment) => (*self.colors.get(usize::from(attachment))?).into(),
            StateQuestion::DualSource => self.dual_source.into(),
            StateQuestion::Varying(slot) => {
                earlier.first()?.outputs.iter().find(|output| output.slot == slot).map(|output| output.answer).into()
            }
            StateQuestion::InputPrimitive => earlier.first()?.output_primitive.unwrap_or(self.primitive).into(),
            StateQuestion::PatchSize if earlier.len() == 1 => self.patch_size?.into(),
            StateQuestion::LastBeforeRaster => (self.last_before_raster == Some(stage)).into(),
            StateQuestion::TransformFeedback => false.into(),
            StateQuestion::FirstBinding if stage != Stage::Fragment => {
                let bindings = earlier.iter().flat_map(|interface| &interface.resources);
                bindings.map(|resource| resource.binding + 1).max().unwrap_or(0).into()
            }
            _ => return None,
        })
    }
}

fn primitive(topology: vk::PrimitiveTopology) -> Primitive {
    use vk::PrimitiveTopology as Topology;
    match topology {
        Topology::POINT_LIST => Primitive::Points,
        Topology::LINE_LIST | Topology::LINE_STRIP => Primitive::Lines,
        Topology::LINE_LIST_WITH_ADJACENCY | Topology::LINE_STRIP_WITH_ADJACENCY => Primitive::LinesAdjacency,
        Topology::TRIANGLE_LIST_WITH_ADJACENCY | Topology::TRIANGLE_STRIP_WITH_ADJACENCY => {
            Primitive::TrianglesAdjacency
        }
        _ => Primitive::Triangles,
    }
}

/// One shader to translate.
pub struct Job {
    /// The case and the stage, or the file.
    pub name: String,
    /// The same, fit for a file's name.
    pub file_stem: String,
    code: Arc<Code>,
    scene: Option<Arc<Scene>>,
    /// The size of a workgroup, where there is no scene to give it.
    block: Vec<u32>,
    /// The jobs of the stages before it, the nearest first. They all come earlier in the batch.
    earlier: Vec<usize>,
}

impl Job {
    /// Where the capture has no answer, the translator takes the likeliest.
    fn run(&self, emit: Emit, earlier: &[&Interface]) -> Result<Emitted, Error> {
        let (stage, mut unknowable) = (self.code.stage, Vec::<GuestQuestion>::new());
        loop {
            let mut oracle = |question| match (question, &self.scene) {
                (Question::Guest(question), Some(scene)) => Some(scene.guest.answer(stage, question)),
                (Question::State(question), Some(scene)) => scene.answer(stage, earlier, question),
                (Question::Guest(GuestQuestion::BlockSize(axis)), None) => {
                    Some(self.block.get(usize::from(axis)).copied().into())
                }
                (Question::Guest(question), None) => unknowable.contains(&question).then_some(Answer::UNKNOWN),
                (Question::State(_), None) => None,
            };
            match emit.run(&self.code, earlier, &mut Asker::new(&mut oracle)) {
                Err(Error::Unanswered(open)) if !open.iter().all(|question| unknowable.contains(question)) => {
                    unknowable.extend(open);
                }
                result => return result,
            }
        }
    }
}

/// Distinct shaders, in order of first use.
#[derive(Default)]
pub struct Batch {
    pub jobs: Vec<Job>,
    positions: FxHashMap<Arc<Code>, usize>,
}

impl Batch {
    /// Adds a shader that comes with no guest.
    pub fn add_code(&mut self, name: String, code: Code, block: &[u32]) {
        let (file_stem, code) = (name.clone(), Arc::new(code));
        self.jobs.push(Job { name, file_stem, code, scene: None, block: block.into(), earlier: Vec::new() });
    }

    /// Adds those shaders of `case` that no earlier case had.
    pub fn add_case(&mut self, case: &Case, file_stem: &str, form: Form, route: Route) -> Result<()> {
        let (scene, mut earlier) = (Arc::new(Scene::of(case)?), Vec::new());
        for shader in &case.shaders {
            let stage = stage_name(shader.stage);
            let code = Arc::new(front_ends::shader_code(shader, form, route).context(stage)?);
            let position = *self.positions.entry(code.clone()).or_insert_with(|| {
                let (name, file_stem) = (format!("{} {stage}", case.name), format!("{file_stem}.{stage}"));
                let (scene, earlier) = (Some(scene.clone()), earlier.clone());
                self.jobs.push(Job { name, file_stem, code, scene, block: Vec::new(), earlier });
                self.jobs.len() - 1
            });
            earlier.insert(0, position);
        }
        Ok(())
    }

    /// Translates every job on `threads` threads, and gives what `finish` makes of each result and its CPU time.
    pub fn run<T: Send + Sync>(
        &self,
        emit: Emit,
        threads: usize,
        finish: impl Fn(&Job, &Result<Emitted, Error>, std::time::Duration) -> T + Sync,
    ) -> Vec<T> {
        let done: Vec<OnceLock<(Option<Interface>, T)>> = self.jobs.iter().map(|_| OnceLock::new()).collect();
        let next = AtomicUsize::new(0);
        let work = || {
            loop {
                let position = next.fetch_add(1, Ordering::Relaxed);
                let Some(job) = self.jobs.get(position) else { break };
                // Jobs start in order, so each earlier one is at least running, and this wait ends.
                let earlier: Vec<_> = job.earlier.iter().map_while(|&job| done[job].wait().0.as_ref()).collect();
                let start = cpu_time::ThreadTime::now();
                let result = std::panic::catch_unwind(|| job.run(emit, &earlier))
                    .unwrap_or_else(|_| Err(Error::Host("the translator panicked".into())));
                let finished = finish(job, &result, start.elapsed());
                done[position].get_or_init(|| (result.ok().map(|emitted| emitted.interface), finished));
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..threads.min(self.jobs.len()) {
                scope.spawn(work);
            }
            work();
        });
        done.into_iter().filter_map(OnceLock::into_inner).map(|(_, finished)| finished).collect()
    }
}
