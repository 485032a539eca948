//! Says why a draw needed a new pipeline: what differs from the nearest one that its program already had.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{
    Shared,
    key::{Field, Key},
    plan::{Plan, ProgramEntry},
    statistics::subject,
};
use crate::model::{Blend, DepthStencil, Raster, Target, VertexInput};

/// How many of a program's pipelines are remembered for comparison.
const REMEMBERED: usize = 16;

type Differences = SmallVec<[&'static str; 8]>;

impl Shared {
    /// Remembers a new pipeline of `program`, and counts its causes if a draw `missed` it.
    pub fn explain(&self, program: &ProgramEntry, plan: &Arc<Plan>, fixed: Key, missed: bool) {
        let mut seen = program.seen.lock();
        if missed {
            let differences = seen.iter().map(|(known, key)| self.differences((known, *key), (plan, fixed)));
            let nearest = differences.min_by_key(SmallVec::len).unwrap_or_else(|| ["program"][..].into());
            nearest.into_iter().for_each(|cause| self.counters.note_miss(cause));
        }
        if seen.len() == REMEMBERED {
            seen.remove(0);
        }
        seen.push((plan.clone(), fixed));
    }

    fn differences(&self, (old_plan, old): (&Plan, Key), (new_plan, new): (&Plan, Key)) -> Differences {
        let mut found = Differences::new();
        for (old, new) in old_plan.variants.iter().zip(&new_plan.variants) {
            found.extend(old.asked.iter().zip(&new.asked).find(|(old, new)| old != new).map(|(old, _)| subject(old.0)));
        }
        if old.get(Field::ALPHA_TEST) != new.get(Field::ALPHA_TEST) {
            found.push("alpha test");
        }
        macro_rules! compare {
            ($($group:ident: $($($field:ident).+),+;)*) => {$(
                let (was, is) = (self.states.get::<$group>(old), self.states.get::<$group>(new));
                $(if was.$($field).+ != is.$($field).+ {
                    found.push(concat!(stringify!($group), $(".", stringify!($field)),+));
                })+
            )*};
        }
        compare! {
            Target: attachments.colors, attachments.depth, attachments.stencil, attachments.samples,
                attachments.view_mask, subpass;
            VertexInput: bindings, attributes;
            Raster: topology, primitive_restart, patch_size, domain_origin, viewports, negative_one_to_one, discard,
                stream, polygon_mode, cull, front_face, depth_clamp, depth_clip, depth_bias, provoking_vertex,
                line_mode, line_stipple, conservative, extra_overestimation, multisample;
            DepthStencil: depth_test, depth_write, depth_compare, depth_bounds, stencil_test, front, back;
            Blend: attachments, logic_op;
        }
        found
    }
}
