//! What the guest runs: one triangle that covers the screen with the Mandelbrot set.

use crate::isa::Instruction::{self, *};

/// 1, the centre of the view, its half width and half height, the square of the escape radius, and a turn's shade.
pub const BANK: [f32; 6] = [1.0, -0.6, 1.6, 1.2, 4.0, 1.0 / 32.0];

pub const VERTICES: [[f32; 2]; 3] = [[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]];

/// Leaves the position as it came, and makes the varying the vertex's point `c` of the complex plane.
pub const VERTEX_SHADER: &[Instruction] =
    &[Load(8, 1), Load(9, 2), Load(10, 3), Multiply(4, 0, 9), Add(4, 4, 8), Multiply(5, 1, 10), End];

/// Repeats `z = z * z + c`, and makes the red channel brighter on each turn until `z` escapes.
pub const FRAGMENT_SHADER: &[Instruction] = &[
    Load(10, 0),
    Load(11, 4),
    Load(12, 5),
    // Instruction 3. `z` is in registers 4 and 5, and the shade in 9.
    Multiply(6, 4, 4),
    Multiply(7, 5, 5),
    Add(8, 6, 7),
    JumpIfLess(14, 11, 8),
    Multiply(5, 4, 5),
    Add(5, 5, 5),
    Add(5, 5, 1),
    Subtract(4, 6, 7),
    Add(4, 4, 0),
    Add(9, 9, 12),
    JumpIfLess(3, 9, 10),
    // Instruction 14.
    Multiply(0, 9, 10),
    End,
];
