//! Translators that go by way of GLSL and the `glslangValidator` on the path, to check the GLSL back end by drawing.

use std::{fs, process::Command, sync::Arc};

use anyhow::{Context, Result, ensure};
use vkiln::shader::{
    Asker, Code, Dialect, Error, Glsl, Maxwell, Module, Options, SpirvLift, Translation, Translator, VERSION,
};

use crate::{capture::stage_name, front_ends};

const PROGRAM: &str = "glslangValidator";

/// Stands in for the built-in translator of the same name.
struct ThroughGlsl {
    name: &'static str,
    version: String,
}

/// One for each front end that writes the IR.
pub fn translators() -> Result<Vec<Arc<dyn Translator>>> {
    let version = format!("{VERSION} {}", run(Command::new(PROGRAM).arg("--version"))?);
    let stand_in = |name| Arc::new(ThroughGlsl { name, version: version.clone() }) as _;
    Ok([Maxwell::NAME, SpirvLift::NAME].map(stand_in).into())
}

/// What `command` prints.
fn run(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {PROGRAM}"))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned();
    ensure!(output.status.success(), "{PROGRAM} ended with {}: {printed}", output.status);
    Ok(printed)
}

fn compile(glsl: &Glsl) -> Result<Vec<u32>> {
    let (folder, source) = (tempfile::tempdir()?, format!("shader.{}", stage_name(glsl.stage)));
    fs::write(folder.path().join(&source), &glsl.text)?;
    // Every device takes this version, and in it a discard and a workgroup's size need no further feature.
    let target = ["--target-env", "vulkan1.1"];
    run(Command::new(PROGRAM).current_dir(&folder).args(target).args(["--quiet", "-o", "shader.spv", &source]))?;
    Ok(bytemuck::pod_collect_to_vec(&fs::read(folder.path().join("shader.spv"))?))
}

impl Translator for ThroughGlsl {
    fn name(&self) -> &str {
        self.name
    }

    fn version(&self) -> &str {
        &self.version
    }

    fn translate(&self, code: &Code, options: &Options, asker: &mut Asker<'_>) -> Result<Translation, Error> {
        let glsl = front_ends::glsl(code, options, asker, Dialect::Vulkan)?;
        let words = compile(&glsl).map_err(|error| Error::Host(format!("{error:#}")))?;
        let Glsl { stage, interface, approximations, instructions, .. } = glsl;
        let modules = vec![Module { stage, entry_point: "main".to_owned(), words, interface }];
        Ok(Translation { modules, approximations, instructions, metadata: Vec::new() })
    }
}
