//! Chooses the front end for each kind of input, and the back end for each kind of output.

use anyhow::{Context, Result, bail};
use vkiln::shader::{
    Asker, Code, Dialect, Error, Glsl, Interface, Maxwell, Options, Spirv, SpirvLift, Translation, Translator, Units,
};

use crate::capture::{Form, Shader};

/// The containers that hold a shader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Container {
    Dksh,
    Cubin,
    Spirv,
}

impl Container {
    /// The container that begins with these bytes.
    pub fn of(start: &[u8]) -> Option<Self> {
        match start.first_chunk()? {
            b"DKSH" => Some(Self::Dksh),
            b"\x7fELF" => Some(Self::Cubin),
            [3, 2, 0x23, 7] | [7, 0x23, 2, 3] => Some(Self::Spirv),
            _ => None,
        }
    }

    /// The shader in `bytes`. Only a cubin with several kernels needs a `kernel`.
    pub fn code(self, bytes: &[u8], kernel: Option<&str>, route: Route) -> Result<Code> {
        match self {
            Self::Spirv if route == Route::Direct => Ok(Spirv::code(bytes)?),
            Self::Spirv => Ok(SpirvLift::code(bytes)?),
            Self::Dksh => Ok(Maxwell::dksh(bytes)?),
            Self::Cubin => match (kernel, &Maxwell::kernels(bytes)?[..]) {
                (Some(kernel), _) => Ok(Maxwell::cubin(bytes, kernel)?),
                (None, [only]) => Ok(Maxwell::cubin(bytes, only)?),
                (None, all) => bail!("choose one of the cubin's kernels with --kernel: {}", all.join(", ")),
            },
        }
    }
}

/// The way that a shader takes to the driver.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Route {
    /// Reflect SPIR-V and pass it on
    #[default]
    Direct,
    /// Lift SPIR-V into the IR and write it again
    Ir,
    /// Write either form as GLSL, and compile that with the glslangValidator on the path
    Glsl,
}

/// One form of a capture's shader.
pub fn shader_code(shader: &Shader, form: Form, route: Route) -> Result<Code> {
    let (container, member, bytes) = match (form, &shader.dksh) {
        (Form::Maxwell, None) if shader.cubin.is_some() => (Container::Cubin, "cubin", &shader.cubin),
        (Form::Maxwell, _) => (Container::Dksh, "dksh", &shader.dksh),
        (Form::Spirv, _) => (Container::Spirv, "spirv", &shader.spirv),
    };
    let bytes = bytes.as_ref().with_context(|| format!("the shader has no `{member}`"))?;
    let bytes = bytes.decode().with_context(|| format!("the shader's `{member}`"))?;
    let code = container.code(&bytes, shader.kernel.as_deref(), route)?;
    if code.stage != shader.stage {
        bail!("the code is for the {:?} stage, not the {:?} stage", code.stage, shader.stage);
    }
    Ok(code)
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Emit {
    /// A SPIR-V module for Vulkan
    Spirv,
    /// GLSL for Vulkan
    Glsl,
    /// GLSL for OpenGL 4.5
    Opengl,
    /// The text form of the IR
    Ir,
    /// The guest code, disassembled
    Asm,
}

impl Emit {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Spirv => "spv",
            Self::Glsl | Self::Opengl => "glsl",
            Self::Ir => "ir",
            Self::Asm => "asm",
        }
    }

    /// Translates for a current desktop GPU, after the stages that have the `earlier` interfaces.
    pub fn run(self, code: &Code, earlier: &[&Interface], asker: &mut Asker<'_>) -> Result<Emitted, Error> {
        let options = &Options::default();
        match self {
            Self::Asm if code.translator == Maxwell::NAME => return Ok(Maxwell::disassemble(code)?.into()),
            Self::Asm => return Err(Error::Unimplemented("disassembly of SPIR-V".into())),
            Self::Glsl => return glsl(code, options, asker, Dialect::Vulkan).map(Emitted::from),
            Self::Opengl => {
                let units = earlier.iter().fold(Units::default(), |units, stage| units.after(stage));
                return glsl(code, &Options::open_gl(), asker, Dialect::OpenGl(units)).map(Emitted::from);
            }
            Self::Spirv | Self::Ir => {}
        }
        let mut emitted = Emitted::from(translator(code)?.translate(code, options, asker)?);
        if self == Self::Ir {
            let program = match code.translator.as_str() {
                Maxwell::NAME => Maxwell.lift(code, options, asker)?,
                _ => SpirvLift.lift(code, options, asker)?,
            };
            emitted.output = Output::Text(program.lower()?.to_string());
        }
        Ok(emitted)
    }
}

/// The GLSL of Maxwell code, or of SPIR-V that takes a route through the IR.
pub fn glsl(code: &Code, options: &Options, asker: &mut Asker<'_>, dialect: Dialect) -> Result<Glsl, Error> {
    match code.translator.as_str() {
        Maxwell::NAME => Maxwell.glsl(code, options, asker, dialect),
        _ => SpirvLift.glsl(code, options, asker, dialect),
    }
}

fn translator(code: &Code) -> Result<&'static dyn Translator, Error> {
    match code.translator.as_str() {
        Maxwell::NAME => Ok(&Maxwell),
        Spirv::NAME => Ok(&Spirv),
        SpirvLift::NAME => Ok(&SpirvLift),
        other => Err(Error::Unimplemented(format!("the translator {other}"))),
    }
}

/// What a back end made of one shader.
pub struct Emitted {
    pub output: Output,
    pub interface: Interface,
    pub instructions: u32,
    pub approximations: Vec<String>,
}

impl From<Translation> for Emitted {
    fn from(Translation { mut modules, approximations, instructions, .. }: Translation) -> Self {
        let module = modules.pop().expect("a built-in translator gives one module");
        Self { output: Output::Words(module.words), interface: module.interface, instructions, approximations }
    }
}

impl From<Glsl> for Emitted {
    fn from(Glsl { text, interface, approximations, instructions, .. }: Glsl) -> Self {
        Self { output: Output::Text(text), interface, instructions, approximations }
    }
}

impl From<String> for Emitted {
    fn from(text: String) -> Self {
        Self {
            output: Output::Text(text),
            interface: Interface::default(),
            instructions: 0,
            approximations: Vec::new(),
        }
    }
}

pub enum Output {
    Words(Vec<u32>),
    Text(String),
}

impl Output {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Words(words) => bytemuck::cast_slice(words),
            Self::Text(text) => text.as_bytes(),
        }
    }
}
