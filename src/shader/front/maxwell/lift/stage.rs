//! How each stage starts and ends.

use super::{Lifted, Lifter, attribute::*, input::MAX_PATCH_VERTICES};
use crate::shader::{
    Answer, Error, GuestQuestion, Primitive, Stage, StateQuestion,
    front::maxwell::{
        decode::{Field, Instruction, Op, RZ},
        program::{StageSetup, TessellationDomain, TessellationSpacing},
        scan::Scan,
    },
    ir::{Mode, Type},
};

/// The most threads of a workgroup.
const MAX_BLOCK_THREADS: u32 = 1024;

/// The words of a vertex that an `AST` stores, unless it computes their address.
pub fn stored_words(i: &Instruction) -> Option<std::ops::Range<u32>> {
    let first = i.get(Field::Offset) / 4;
    (i.get(Field::A) == RZ).then_some(first..first + i.get(Field::Words) + 1)
}

fn words_stored_by(code: &[Instruction]) -> impl Iterator<Item = u32> {
    code.iter().filter(|i| i.op() == Op::Ast).filter_map(stored_words).flatten().map(|word| word % (SLOTS * 4))
}

fn within(count: u32, most: u32, what: &str) -> Lifted<u32> {
    if (1..=most).contains(&count) {
        Ok(count)
    } else {
        Err(Error::Malformed(format!("the program has {count} {what}")))
    }
}

impl Lifter<'_, '_> {
    /// Declares the stage's modes and outputs.
    pub fn begin_stage(&mut self, scan: &Scan) -> Lifted {
        let header = &self.program.header;
        let mut written: [u8; SLOTS as usize] = std::array::from_fn(|slot| header.outputs(slot as u32) as u8);
        match (self.program.setup, self.stage) {
            (StageSetup::Compute { block, .. }, _) => return self.begin_compute(block),
            (StageSetup::Fragment { early_tests, post_depth_coverage, .. }, _) => {
                self.declare_results(early_tests, post_depth_coverage);
                return Ok(());
            }
            (StageSetup::TessEval { domain, spacing, clockwise, points }, _) => {
                self.begin_tessellation(domain, spacing, clockwise, points)
            }
            (_, Stage::TessControl) => {
                self.b.mode(Mode::OutputVertices(within(
                    header.threads(),
                    MAX_PATCH_VERTICES,
                    "vertices in its patch",
                )?));
                self.lockstep.is_needed = scan.instructions.iter().any(|i| i.op() == Op::Ald && i.has(Field::Output));
            }
            (_, Stage::Geometry) => self.begin_geometry(scan, &mut written)?,
            _ => {
                let mut words: Vec<_> = words_stored_by(&scan.instructions[..scan.last_part])
                    .filter(|word| GENERICS.contains(&(word / 4)))
                    .collect();
                words.sort_unstable();
                words.dedup();
                self.handed_over = words.into_iter().map(|word| (word, self.b.register(Type::F32))).collect();
            }
        }
        self.declare_outputs(&written)
    }

    fn begin_compute(&mut self, block: Option<[u32; 3]>) -> Lifted {
        let block = match block {
            Some(block) => block,
            None => {
                let answers = self.asker.require((0..3).map(GuestQuestion::BlockSize))?;
                if answers.contains(&Answer::UNKNOWN) {
                    return Err(Error::Malformed("neither the program nor the host gives a workgroup's size".into()));
                }
                [0, 1, 2].map(|axis| answers[axis].0)
            }
        };
        let threads = block.into_iter().fold(1, u32::saturating_mul);
        self.block_threads = Some(within(threads, MAX_BLOCK_THREADS, "threads in a workgroup")?);
        let size = block.map(|extent| self.b.u32(extent));
        self.b.mode(Mode::LocalSize(size));
        Ok(())
    }

    fn begin_tessellation(
        &mut self,
        domain: TessellationDomain,
        spacing: TessellationSpacing,
        clockwise: bool,
        points: bool,
    ) {
        self.b.mode([Mode::Isolines, Mode::Triangles, Mode::Quads][domain as usize]);
        self.b.mode([Mode::SpacingEqual, Mode::SpacingFractionalOdd, Mode::SpacingFractionalEven][spacing as usize]);
        self.b.mode(if clockwise { Mode::VertexOrderCw } else { Mode::VertexOrderCcw });
        if points {
            self.b.mode(Mode::PointMode);
        }
    }

    /// The primitive that a tessellation or geometry stage makes.
    pub fn output_primitive(&mut self) -> Option<Primitive> {
        match self.program.setup {
            StageSetup::TessEval { points, .. } => points.then_some(Primitive::Points),
            _ if self.program.header.passes_through() => Some(match self.input_primitive() {
                Primitive::LinesAdjacency => Primitive::Lines,
                Primitive::TrianglesAdjacency => Primitive::Triangles,
                plain => plain,
            }),
            _ => self.program.header.output_topology(),
        }
    }

    /// The vertices of the input that make the primitive itself.
    fn own_vertices(&mut self) -> &'static [u32] {
        [&[0][..], &[0, 1], &[1, 2], &[0, 1, 2], &[0, 2, 4]][self.input_primitive() as usize]
    }

    fn begin_geometry(&mut self, scan: &Scan, written: &mut [u8; SLOTS as usize]) -> Lifted {
        let (header, input) = (&self.program.header, self.input_primitive());
        let output =
            self.output_primitive().ok_or_else(|| Error::Malformed("the header names no output topology".into()))?;
        let (mut invocations, mut vertices) = (header.threads().max(1), header.max_output_vertices().max(1));
        if header.passes_through() {
            (invocations, vertices) = (1, self.own_vertices().len() as u32);
            let mut own = [0; SLOTS as usize];
            words_stored_by(&scan.instructions).for_each(|word| own[word as usize / 4] |= 1 << (word % 4));
            for slot in PRIMITIVE..VIEWPORT_MASK {
                let passed = match slot {
                    POSITION => 15,
                    IDENTITY => 0,
                    _ if self.asker.ask(StateQuestion::Varying(slot as u16), None::<u32>).known().is_none() => 0,
                    PRIMITIVE => u8::from(output == Primitive::Points) << 3,
                    _ => 15,
                } & !own[slot as usize];
                self.passed.extend((0..4).filter(|lane| passed >> lane & 1 != 0).map(|lane| slot * 4 + lane));
                own[slot as usize] |= passed;
            }
            *written = own;
        }
        let invocations = Mode::Invocations(within(invocations, 32, "invocations")?);
        let vertices = Mode::OutputVertices(within(vertices, 1024, "output vertices")?);
        [Mode::Input(input), Mode::Output(output), invocations, vertices]
            .into_iter()
            .for_each(|mode| self.b.mode(mode));
        Ok(())
    }

    /// Emits the primitive that the stage was given, with the words that the program has set.
    fn pass_through(&mut self) -> Lifted {
        let stream = self.b.u32(0);
        for &vertex in self.own_vertices() {
            let vertex = self.b.u32(vertex);
            for word in self.passed.clone() {
                let value = self.read_vertex(word, vertex);
                self.write_output(word, false, value, None)?;
            }
            self.store_vertex();
            self.b.emit_vertex(stream);
        }
        Ok(())
    }

    /// Puts the results in place, where a program ends.
    pub fn end_stage(&mut self) -> Lifted {
        match self.stage {
            Stage::Vertex | Stage::TessEval => self.store_vertex(),
            Stage::Geometry if self.program.header.passes_through() => self.pass_through()?,
            Stage::Fragment => self.store_results(),
            _ => {}
        }
        Ok(())
    }
}
