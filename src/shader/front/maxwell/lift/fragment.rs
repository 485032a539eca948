//! The fragment stage: interpolated inputs, and the results that a program leaves in its registers.

use super::{Lifted, Lifter, attribute::*, emit};
use crate::shader::{
    Features, Numeric, RuntimeData, Stage, StateQuestion,
    front::maxwell::{
        decode::{Field, Instruction, PT},
        header::Variation,
        program::StageSetup,
    },
    ir::{BuiltIn, Decoration, Mode, Op, RuntimeField, Scalar, Storage, Type, Value, Variable},
};

const TARGETS: u32 = 8;
// Values of `Field::Interpolate` and of `Field::SampleAt`.
const MULTIPLY: u32 = 1;
const CENTROID: u32 = 1;
const OFFSET: u32 = 2;

/// The variables that a fragment's results go to.
#[derive(Default)]
pub struct Results {
    colors: [Option<Value>; TARGETS as usize],
    sample_mask: Option<Value>,
    depth: Option<Value>,
}

impl Lifter<'_, '_> {
    pub fn expect_fragment(&self, i: &Instruction) -> Lifted {
        if self.stage == Stage::Fragment { Ok(()) } else { Err(i.malformed("only a fragment program may have it")) }
    }

    fn runs_per_sample(&self) -> bool {
        matches!(self.program.setup, StageSetup::Fragment { per_sample: true, .. })
    }

    pub fn declare_results(&mut self, early_tests: bool, post_depth_coverage: bool) {
        let header = &self.program.header;
        let writes = |target| header.target_components(target) != 0;
        let dual = writes(0) && writes(1) && self.asker.ask(StateQuestion::DualSource, false).is_yes();
        for target in (0..if dual { 2 } else { TARGETS }).filter(|&target| writes(target)) {
            let location = if dual { 0 } else { target };
            let numeric = self.asker.ask(StateQuestion::ColorType(location as u8), Numeric::Float).numeric();
            let ty = Type::vector(numeric.unwrap_or(Numeric::Float).into(), 4);
            let mut variable = Variable::new(Storage::Output, ty).with(Decoration::Location(location));
            variable.decorations.extend(dual.then_some(Decoration::Index(target)));
            self.results.colors[target as usize] = Some(self.b.variable(variable));
        }
        if header.writes_sample_mask() {
            let ty = self.b.array_type(Type::U32, 1, 0);
            self.results.sample_mask = Some(self.b.built_in(Storage::Output, BuiltIn::SampleMask, ty));
        }
        if header.writes_depth() {
            self.results.depth = Some(self.b.built_in(Storage::Output, BuiltIn::FragDepth, Type::F32));
        }
        if early_tests || post_depth_coverage {
            self.b.mode(Mode::EarlyFragmentTests);
        }
        if post_depth_coverage && self.b.options().features.contains(Features::POST_DEPTH_COVERAGE) {
            self.b.mode(Mode::PostDepthCoverage);
        } else if post_depth_coverage {
            self.approximations.push("the coverage mask is that from before the depth test".into());
        }
    }

    /// Discards the fragment unless `alpha` passes the run-time test. A NaN counts as both less and greater.
    fn test_alpha(&mut self, alpha: Value) {
        let on = self.b.bool(true);
        let enabled = self.b.spec_constant(RuntimeData::ALPHA_TEST_CONSTANT, on);
        let (accepted, reference) =
            (self.b.runtime_data(RuntimeField::AlphaCompare), self.b.runtime_data(RuntimeField::AlphaReference));
        let (less, greater) = (self.b.fltu(alpha, reference), self.b.fgtu(alpha, reference));
        let outcome = emit!(self, select(less, select(greater, 5, 1), select(greater, 4, 2)));
        let fails = emit!(self, land(enabled, ine(and(accepted, outcome), outcome)));
        self.b.begin_if(fails);
        self.b.kill();
        self.b.end_if();
    }

    /// Stores the registers: four for each target that is written, then the sample mask, then the depth.
    pub fn store_results(&mut self) {
        let header = &self.program.header;
        let mut first = 0;
        for (target, mask) in
            (0..TARGETS).map(|target| (target, header.target_components(target))).filter(|(_, mask)| *mask != 0)
        {
            if let Some(variable) = self.results.colors[target as usize] {
                let lane = self.b.type_of(variable).pointee().with_lanes(1);
                let color = self.vector(4, |lifter, channel| match mask >> channel & 1 {
                    0 if lane == Type::F32 => lifter.b.f32(default_of(channel as u32)),
                    0 => emit!(lifter, bitcast(lane, (u32::from(channel == 3)))),
                    _ => lifter.register(first + channel as u32, lane),
                });
                if target == 0 && lane.scalar() == Some(Scalar::F32) {
                    let alpha = self.b.extract(color, 3);
                    self.test_alpha(alpha);
                }
                self.b.store(variable, color);
            }
            first += 4;
        }
        if let Some(variable) = self.results.sample_mask {
            let (index, mask) = (self.b.u32(0), self.register(first, Type::U32));
            let pointer = self.b.access(variable, &[index]);
            self.b.store(pointer, mask);
        }
        if let Some(variable) = self.results.depth {
            let depth = self.register(first + 1, Type::F32);
            self.b.store(variable, depth);
        }
    }

    /// `1 / w`.
    fn inverse_w(&mut self) -> Value {
        let position = self.system_value(BuiltIn::FragCoord, Type::F32X4);
        self.b.extract(position, 3)
    }

    /// A word that the rasterizer supplies, if `word` is one.
    fn rasterizer_word(&mut self, word: u32) -> Option<Value> {
        let lane = word % 4;
        let mut lane_of = |which, ty| {
            let vector = self.system_value(which, ty);
            Some(self.b.extract(vector, lane))
        };
        match (word / 4, lane) {
            (POSITION, _) => lane_of(BuiltIn::FragCoord, Type::F32X4),
            (POINT_AND_FOG, 0 | 1) => lane_of(BuiltIn::PointCoord, Type::F32X2),
            (PRIMITIVE, 0..3) => {
                let which = [BuiltIn::PrimitiveId, BuiltIn::Layer, BuiltIn::ViewportIndex][lane as usize];
                Some(self.system_value(which, Type::U32))
            }
            (CLIP | 0x2d, _) => {
                let (distance, written) =
                    (word - CLIP * 4, self.asker.ask(StateQuestion::Varying(CLIP as u16), 8).known());
                let index = self.b.u32(distance);
                Some(match written.filter(|&written| distance < written) {
                    Some(written) => self.system_element(BuiltIn::ClipDistance, (Type::F32, written.min(8)), index),
                    None => self.b.f32(0.0),
                })
            }
            _ if word == FRONT_FACING_WORD => {
                let front = self.system_value(BuiltIn::FrontFacing, Type::BOOL);
                Some(emit!(self, select(front, (u32::MAX), 0)))
            }
            _ => None,
        }
    }

    /// How a slot is interpolated. Vulkan has one way for each location, so its first word decides.
    fn variation(&self, slot: u32) -> Variation {
        (0..4).find_map(|lane| self.program.header.variation(slot, lane)).unwrap_or(Variation::Perspective)
    }

    /// A varying's word as a host interpolates it, at the place that the instruction asks for.
    fn interpolated(&mut self, i: &Instruction, word: u32) -> Lifted<Value> {
        let (slot, variation) = (word / 4, self.variation(word / 4));
        if self.program.header.variation(slot, word % 4).is_some_and(|own| own != variation) {
            self.approximate(i, "is interpolated like the first word of its slot");
        }
        let variable = self.input_slot(slot, |lifter| {
            let mut variable = lifter.varying(slot, Type::F32X4)?;
            match variation {
                Variation::Flat => variable.decorations.push(Decoration::Flat),
                Variation::ScreenLinear => variable.decorations.push(Decoration::NoPerspective),
                Variation::Perspective => {}
            }
            variable
                .decorations
                .extend((variation != Variation::Flat && lifter.runs_per_sample()).then_some(Decoration::Sample));
            Some(variable)
        });
        let (Some(variable), at @ 1..) = (variable.filter(|_| variation != Variation::Flat), i.get(Field::SampleAt))
        else {
            return Ok(self.lane_at(variable, word));
        };
        let vector = match at {
            CENTROID if !self.b.options().features.contains(Features::SAMPLE_SHADING) => {
                self.approximate(i, "is interpolated at the pixel's centre");
                self.b.load(variable)
            }
            CENTROID => self.b.at_centroid(variable),
            OFFSET => {
                // Two signed halves with 12 bits of fraction.
                let packed = self.operand(i.c(), Type::U32);
                let offset = self.vector(2, |lifter, axis| {
                    let fixed = lifter.field(packed, axis as u32 * 16, 16, true);
                    emit!(lifter, fmul(s_to_f((Type::F32), fixed), (1.0 / 4096.0)))
                });
                self.b.at_offset(variable, offset)
            }
            _ => return Err(i.invalid()),
        };
        Ok(self.b.extract(vector, word % 4))
    }

    /// The hardware interpolates a perspective varying divided by `w`, and programs multiply it by the reciprocal of
    /// the interpolated `1 / w`. A host does both, so the two cancel.
    pub fn ipa(&mut self, i: &Instruction) -> Lifted {
        self.expect_fragment(i)?;
        if i.get(Field::Pc) != PT {
            self.approximate(i, "ignores its last predicate, which no reference explains");
        }
        let factor = (i.get(Field::Interpolate) == MULTIPLY).then(|| self.operand(i.b(), Type::F32));
        let cancels = factor.is_some_and(|factor| self.is_w(factor));
        // The register takes the place of the immediate, and is not added to it.
        let (offset, plus) = match i.has(Field::Indexed) {
            true => (0, self.operand(i.a(), Type::U32)),
            false => (i.get(Field::Imm), self.b.u32(0)),
        };
        let header = &self.program.header;
        let mapped = |slot| (0..4).map(|lane| u32::from(header.variation(slot, lane).is_some()) << lane).sum::<u32>();
        let candidates = self.candidates(offset, plus, |slot| mapped(slot) | header.clip_inputs(slot));
        let value = self.chosen(candidates, |lifter, word| {
            let (mut value, is_divided) = match lifter.rasterizer_word(word) {
                Some(value) => (value, matches!(word / 4, CLIP | 0x2d)),
                None => (lifter.interpolated(i, word)?, lifter.variation(word / 4) == Variation::Perspective),
            };
            if is_divided && cancels || i.get(Field::Interpolate) > MULTIPLY {
                return Ok(value);
            }
            for factor in is_divided.then(|| lifter.inverse_w()).into_iter().chain(factor) {
                value = emit!(lifter, fmul(bitcast((Type::F32), value), factor));
            }
            Ok(value)
        })?;
        let value = if i.has(Field::Sat) { emit!(self, bitcast((Type::F32), value)) } else { value };
        let value = self.saturated(i, value);
        self.set(i.get(Field::D), value);
        Ok(())
    }

    fn is_inverse_w(&self, value: Value) -> bool {
        let built_in = || {
            let [position] = self.made_by(Op::Extract, value).filter(|_| self.b.inst(value).immediate == 3)?;
            self.b.declaration(self.made_by::<1>(Op::Load, position)?[0])?.built_in()
        };
        built_in() == Some(BuiltIn::FragCoord)
    }

    /// Whether `value` is the reciprocal of the fragment's `1 / w`.
    #[inline]
    fn is_w(&self, value: Value) -> bool {
        self.made_by(Op::FDiv, value).is_some_and(|[_, inverse]| self.is_inverse_w(inverse))
    }

    /// The varying whose division by `w` the product `a * b` undoes. NVIDIA's compiler often follows `IPA.PASS` with
    /// such an `FMUL`, and the two roundings would spoil a varying that is the same at every vertex.
    #[inline]
    pub fn undivided(&self, a: Value, b: Value) -> Option<Value> {
        let divided = if self.is_w(b) { a } else { self.is_w(a).then_some(b)? };
        self.made_by(Op::FMul, divided).filter(|&[_, inverse]| self.is_inverse_w(inverse)).map(|[varying, _]| varying)
    }

    pub fn pixld(&mut self, i: &Instruction) -> Lifted {
        const COVERAGE: u32 = 1;
        const COVERED: u32 = 2;
        const OWN_SAMPLE: u32 = 5;
        self.expect_fragment(i)?;
        let zero = self.b.u32(0);
        let (value, holds) = match i.get(Field::Pixel) {
            COVERAGE => (self.system_element(BuiltIn::SampleMask, (Type::U32, 1), zero), self.b.bool(true)),
            COVERED => {
                let (mask, base) =
                    (self.system_element(BuiltIn::SampleMask, (Type::U32, 1), zero), self.operand(i.a(), Type::U32));
                let bit = emit!(self, and(ushr(mask, and(iadd(base, (i.get(Field::Offset))), 31)), 1));
                (bit, emit!(self, ine(bit, 0)))
            }
            OWN_SAMPLE if self.runs_per_sample() => {
                (self.system_value(BuiltIn::SampleId, Type::U32), self.b.bool(true))
            }
            OWN_SAMPLE => (zero, self.b.bool(false)),
            _ => return Err(i.unimplemented("Vulkan does not give this fact about the pixel")),
        };
        self.set_predicate(i.get(Field::Pd), holds);
        self.set_integer(i, value)
    }

    /// A `KIL` after which a neighbour may still need this fragment's registers.
    pub fn kil(&mut self, i: &Instruction) -> Lifted {
        self.expect_fragment(i)?;
        let holds = self.condition(i);
        self.when(Some(holds), |lifter| _ = lifter.b.demote());
        Ok(())
    }
}
