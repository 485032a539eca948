//! Records one case's commands, and checks its results once the GPU has finished.
#![allow(unsafe_code, reason = "this module records Vulkan commands")]

use std::{path::Path, time::Duration};

use anyhow::{Context as _, Result, bail, ensure};
use ash::vk;
use vkiln::{Context, Miss, PipelineCache};

use super::{
    binder::Binder,
    expect, picture,
    resources::{Resources, Span, Texels},
};
use crate::{
    capture::{Binding, Case, Draw, ExpectRect, Format, GuestState, Step, Surface},
    gpu::{DescriptorWriter, Gpu, Image, RenderTarget, Staged, Stream, Timer, Unsupported},
};

/// What lasts from one case to the next.
pub struct Renderer<'gpu> {
    stream: Stream<'gpu>,
    descriptors: DescriptorWriter<'gpu>,
    cache: &'gpu PipelineCache,
    /// Times each draw, if there is one.
    pub timer: Option<Timer<'gpu>>,
}

impl<'gpu> Renderer<'gpu> {
    pub fn new(gpu: &'gpu Gpu, cache: &'gpu PipelineCache, time_limit: Duration) -> Result<Self> {
        Ok(Self { stream: Stream::new(gpu, time_limit)?, descriptors: DescriptorWriter::new(gpu), cache, timer: None })
    }

    pub fn start_timing(&mut self) -> Result<()> {
        self.timer = Some(Timer::new(self.stream.gpu)?);
        Ok(())
    }

    fn restart(&mut self, draws: &mut Context) -> Result<()> {
        self.cache.completed(self.stream.submission);
        self.stream.restart()?;
        draws.begin(self.stream.submission);
        // SAFETY: the stream waits for each submission.
        unsafe { self.descriptors.reset() }
    }

    /// Uploads what `case` begins with. `declared` is its list of bindings, for the SPIR-V form.
    pub fn load<'a>(
        &'a mut self,
        case: &'a Case,
        declared: Vec<Binding>,
        render_pass: bool,
        draws: &mut Context,
    ) -> Result<Playback<'a, 'gpu>> {
        self.restart(draws)?;
        let resources = Resources::new(&mut self.stream, case)?;
        let target =
            case.target.as_ref().map(|target| RenderTarget::new(&self.stream, target, render_pass)).transpose()?;
        if let Some(target) = &target {
            target.clear(&self.stream, Some([0.0; 4]), Some(1.0));
        }
        self.stream.barrier();
        Ok(Playback { renderer: self, case, declared, resources, target, results: Vec::new(), written: Vec::new() })
    }
}

/// The format and the width of an image that is read back.
type Layout = (Format, u32);

/// Texels on their way back from the GPU.
struct Readback {
    staged: Staged,
    format: Format,
    width: u32,
}

/// A case whose resources are on the GPU. [`Playback::finish`] ends it, also after an error.
pub struct Playback<'a, 'gpu> {
    renderer: &'a mut Renderer<'gpu>,
    case: &'a Case,
    declared: Vec<Binding>,
    resources: Resources<'gpu, 'a>,
    target: Option<RenderTarget<'gpu>>,
    /// The expectations that wait for the GPU, by the number of their step. Only images have a layout.
    results: Vec<(usize, Staged, Option<Layout>)>,
    /// The buffers that shaders may have written since the guest last saw them.
    written: Vec<usize>,
}

impl Playback<'_, '_> {
    /// Brings `guest` up to date with what shaders wrote to its banks, and keeps staging memory small.
    pub fn prepare(&mut self, guest: &mut GuestState, draws: &mut Context) -> Result<()> {
        self.written.retain(|&buffer| guest.is_bank(buffer));
        if self.written.is_empty() && !self.renderer.stream.is_full() {
            return Ok(());
        }
        let mut banks = Vec::new();
        for buffer in std::mem::take(&mut self.written) {
            banks.push((buffer, self.read(self.resources.buffers[buffer])?));
        }
        let checked = self.renderer.stream.flush().and_then(|()| self.check_results());
        if !self.renderer.stream.gpu.is_lost() {
            for (buffer, staged) in banks {
                guest.write(buffer, 0, self.renderer.stream.bytes(staged))?;
            }
            self.renderer.restart(draws)?;
        }
        checked
    }

    /// Records step `number`. The context already holds its program and its state.
    pub fn record(&mut self, number: usize, guest: &GuestState, draws: &mut Context) -> Result<()> {
        let case = self.case;
        match &case.steps[number] {
            Step::Write { buffer, offset, data } => {
                let span = self.span(buffer)?.part(*offset, data.len())?;
                self.renderer.stream.write_buffer(&self.resources.memory, span.offset, data)?;
            }
            Step::Clear { color, depth } => self.target()?.clear(&self.renderer.stream, *color, depth.map(f64::from)),
            Step::Draw(draw) => self.draw(draw, guest, draws)?,
            Step::Dispatch { groups, .. } => self.dispatch(*groups, guest, draws)?,
            Step::ExpectRect(ExpectRect { surface, rect, .. }) => self.expect(number, surface, Some(*rect))?,
            Step::ExpectImage(expect) => self.expect(number, &expect.surface, None)?,
            Step::ExpectBuffer(expect) => {
                let staged = self.read(self.span(&expect.buffer)?.part(expect.offset, expect.data.len())?)?;
                self.results.push((number, staged, None));
            }
        }
        // Expectations only read, so a run of them needs one barrier, at its end.
        if !case.steps[number].is_expectation() || !case.steps.get(number + 1).is_some_and(Step::is_expectation) {
            self.renderer.stream.barrier();
        }
        Ok(())
    }

    /// Runs what is recorded and checks its results. Given the stem of their paths, it also saves `pictures`.
    pub fn finish(mut self, pictures: Option<&Path>) -> Result<()> {
        if self.renderer.stream.gpu.is_lost() {
            return Ok(());
        }
        let attachments = self.target.as_ref().filter(|_| pictures.is_some()).map_or(0, |target| target.colors.len());
        let surfaces = (0..attachments).map(|attachment| Surface { attachment, texture: None });
        self.renderer.stream.barrier();
        let readbacks: Result<Vec<_>> = surfaces.map(|surface| self.read_surface(&surface, None)).collect();
        self.renderer.stream.flush()?;
        for (attachment, (Readback { staged, format, width }, stem)) in
            readbacks?.into_iter().zip(pictures.into_iter().cycle()).enumerate()
        {
            let path = picture::path(stem, attachment);
            picture::save(&path, &format, width, self.renderer.stream.bytes(staged))?;
        }
        self.check_results()
    }

    fn check_results(&mut self) -> Result<()> {
        for (number, staged, layout) in self.results.drain(..) {
            let bytes = self.renderer.stream.bytes(staged);
            match (&self.case.steps[number], layout) {
                (Step::ExpectRect(rect), Some((format, _))) => expect::rect(rect, &format, bytes),
                (Step::ExpectImage(image), Some((format, width))) => {
                    expect::image(image, &format, width as usize, bytes)
                }
                (Step::ExpectBuffer(buffer), _) => expect::buffer(buffer, bytes),
                _ => unreachable!("only expectations have results"),
            }
            .with_context(|| format!("step {number}"))?;
        }
        Ok(())
    }

    fn target(&self) -> Result<&RenderTarget<'_>> {
        self.target.as_ref().context("the case has no target")
    }

    fn span(&self, buffer: &str) -> Result<Span> {
        Ok(self.resources.buffers[self.case.buffer_index(buffer)?])
    }

    fn read(&mut self, span: Span) -> Result<Staged> {
        self.renderer.stream.read_buffer(&self.resources.memory, span.offset, span.bytes)
    }

    fn expect(&mut self, number: usize, surface: &Surface, rect: Option<[u32; 4]>) -> Result<()> {
        let Readback { staged, format, width } = self.read_surface(surface, rect)?;
        self.results.push((number, staged, Some((format, width))));
        Ok(())
    }

    /// Reads a rectangle of the first layer, or else every layer.
    fn read_surface(&mut self, surface: &Surface, rect: Option<[u32; 4]>) -> Result<Readback> {
        let check = |[x, y, width, height]: [u32; 4], size: [u32; 3]| {
            let fits = |start: u32, length, whole| length > 0 && start.saturating_add(length) <= whole;
            ensure!(fits(x, width, size[0]) && fits(y, height, size[1]), "the rectangle is not inside the image");
            Ok([x, y, width, height])
        };
        let texture = surface.texture.as_ref().map(|name| self.case.texture_index(name)).transpose()?;
        let image: &Image<'_> = match texture.map(|texture| &self.resources.textures[texture]) {
            Some((_, Texels::Image(image))) => image,
            Some(&(texture, Texels::Buffer(span))) => {
                let [x, _, width, _] = check(rect.unwrap_or([0, 0, texture.size[0], 1]), texture.size)?;
                let (format, bytes) = (texture.format.clone(), texture.format.bytes);
                let staged = self.read(span.part(u64::from(x) * bytes as u64, width as usize * bytes)?)?;
                return Ok(Readback { staged, format, width });
            }
            None => (self.target.as_ref().and_then(|target| target.colors.get(surface.attachment)))
                .with_context(|| format!("the case has no attachment {}", surface.attachment))?,
        };
        let (origin, size, layers) = match rect.map(|rect| check(rect, image.spec.size)).transpose()? {
            Some([x, y, width, height]) => ([x, y], [width, height, 1], 1),
            None => ([0, 0], image.spec.size, image.spec.layers),
        };
        let staged = self.renderer.stream.read_image(image, origin, size, layers)?;
        Ok(Readback { staged, format: image.spec.format.clone(), width: size[0] })
    }

    fn draw(&mut self, draw: &Draw, guest: &GuestState, draws: &mut Context) -> Result<()> {
        let offsets =
            draw.vertex_buffers.iter().map(|bound| Ok(self.span(&bound.buffer)?.part(bound.offset, 0)?.offset));
        let offsets = offsets.collect::<Result<Vec<_>>>()?;
        self.bind(vk::PipelineBindPoint::GRAPHICS, guest, draws)?;
        let (stream, buffers) = (&self.renderer.stream, vec![self.resources.memory.raw(); offsets.len()]);
        // SAFETY: a pipeline for this target is bound with its descriptors, and robust access covers the vertices.
        let record = || unsafe {
            if !buffers.is_empty() {
                stream.gpu.device.cmd_bind_vertex_buffers(stream.cmd, 0, &buffers, &offsets);
            }
            stream.gpu.device.cmd_draw(stream.cmd, draw.count, draw.instances, draw.first, 0);
        };
        let target = self.target()?;
        match &self.renderer.timer {
            Some(timer) => timer.time(stream, || target.render(stream, record)),
            None => target.render(stream, record),
        }
        Ok(())
    }

    fn dispatch(&mut self, groups: [u32; 3], guest: &GuestState, draws: &mut Context) -> Result<()> {
        let most = self.renderer.stream.gpu.properties.limits.max_compute_work_group_count;
        if groups.iter().zip(most).any(|(&count, most)| count > most) {
            bail!(Unsupported(format!("a maxComputeWorkGroupCount of {groups:?}")));
        }
        self.bind(vk::PipelineBindPoint::COMPUTE, guest, draws)?;
        let (stream, [x, y, z]) = (&self.renderer.stream, groups);
        // SAFETY: a compute pipeline is bound with its descriptors, and the counts are within the limit.
        unsafe { stream.gpu.device.cmd_dispatch(stream.cmd, x, y, z) };
        Ok(())
    }

    /// Binds the pipeline and fills its descriptors. This is all that an emulator's draw has to do with the cache.
    fn bind(&mut self, point: vk::PipelineBindPoint, guest: &GuestState, draws: &mut Context) -> Result<()> {
        let Renderer { stream, descriptors, cache, .. } = &mut *self.renderer;
        // SAFETY: the command buffer is recording, as the submission that `draws.begin` named.
        let pipeline = unsafe { draws.bind(stream.cmd, guest, Miss::Wait) }?.context("the cache skipped the draw")?;
        let (case, declared, resources, written) = (self.case, &self.declared, &mut self.resources, &mut self.written);
        let mut binder = Binder { case, declared, guest, resources, written };
        for bindings in pipeline.bindings().chunk_by(|a, b| a.resource.set == b.resource.set) {
            let mut elements = Vec::new();
            for binding in bindings {
                for index in 0..binding.resource.count {
                    let descriptor = match binder.element(binding.stage, &binding.resource, index as usize)? {
                        Some(descriptor) => descriptor,
                        None => cache.placeholder(binding)?,
                    };
                    elements.push((binding.resource.binding, index, binding.descriptor_type, descriptor));
                }
            }
            let number = bindings[0].resource.set;
            // SAFETY: the elements follow the plan of this very layout, and live until the case has finished.
            unsafe {
                let layout =
                    (pipeline.set_layouts()[number as usize], &pipeline.layout_description().sets[number as usize]);
                let set = descriptors.write(layout, &elements)?;
                stream.gpu.device.cmd_bind_descriptor_sets(stream.cmd, point, pipeline.layout(), number, &[set], &[]);
            }
        }
        // SAFETY: no render pass has begun, and the draw that reads the placeholders comes later in this buffer.
        unsafe { cache.initialize_placeholders(stream.cmd) };
        Ok(())
    }
}
