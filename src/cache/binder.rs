//! Binding a draw: its pipeline, and whichever of its state differs from the last draw's.

use ash::vk;

use super::{
    Shared,
    draw::Draw,
    key::{Field, Key},
};
use crate::{
    model::{Target, Values},
    vulkan::Recorder,
};

/// Records draws, and remembers the effective state that it has set.
pub(super) struct Binder {
    recorder: Recorder,
    state: Key,
}

impl Default for Binder {
    fn default() -> Self {
        Self { recorder: Recorder::default(), state: Key::NONE }
    }
}

impl Binder {
    /// # Safety
    /// As for [`Context::bind`](super::Context::bind).
    #[allow(unsafe_code)]
    pub unsafe fn bind(
        &mut self,
        shared: &Shared,
        commands: vk::CommandBuffer,
        draw: &Draw,
        handle: vk::Pipeline,
        values: &Values,
    ) {
        if self.recorder.commands != commands {
            // SAFETY: the recorder is used only here, where the caller vouches for the command buffer each time.
            *self = Self { recorder: unsafe { Recorder::new(commands) }, state: Key::NONE };
        }
        let (gpu, states, recorder, new) = (&*shared.gpu, &shared.states, &mut self.recorder, draw.state);
        recorder.bind(gpu, draw.plan.bind_point(), handle);
        recorder.push(gpu, draw.plan.runtime.as_ref(), values);
        if draw.plan.bind_point() == vk::PipelineBindPoint::COMPUTE {
            return;
        }
        let old = std::mem::replace(&mut self.state, new);
        let changed = |field| old.get(field) != new.get(field);
        if changed(Field::VERTEX_INPUT) {
            recorder.vertex_input(gpu, states.get(new));
        }
        if changed(Field::RASTER) || changed(Field::TARGET) {
            recorder.raster(gpu, states.get(new), states.get::<Target>(new).attachments.samples);
        }
        if changed(Field::DEPTH_STENCIL) {
            recorder.depth_stencil(gpu, states.get(new));
        }
        if changed(Field::BLEND) {
            recorder.blend(gpu, states.get(new));
        }
        recorder.values(gpu, values);
    }
}
