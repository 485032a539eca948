//! A folder that outlives many releases of its emulator.

use std::sync::Arc;

use vkiln::{
    Config,
    shader::{Asker, Code, Error, Options, Spirv, Translation, Translator},
};

use super::title::{Title, on_radv, warmed};

/// Passes SPIR-V through, under a version and a generator's number of its own.
struct Release {
    version: String,
    generator: u32,
}

impl Translator for Release {
    fn name(&self) -> &str {
        Spirv::NAME
    }

    fn version(&self) -> &str {
        &self.version
    }

    fn translate(&self, code: &Code, options: &Options, asker: &mut Asker<'_>) -> Result<Translation, Error> {
        let mut translation = Spirv.translate(code, options, asker)?;
        translation.modules[0].words[2] = self.generator;
        Ok(translation)
    }
}

#[test]
fn driver_data_outlives_a_translator_only_while_its_spirv_does() {
    on_radv(|| {
        let (title, folder) = (Title::new(), tempfile::tempdir().unwrap());
        for (version, (generator, is_new)) in [(1, true), (1, false), (2, true), (3, true)].into_iter().enumerate() {
            let release = Arc::new(Release { version: version.to_string(), generator });
            let cache = title.rig.open_with(Config::at(folder.path()), release);
            warmed(&cache);
            title.play(&cache, 0..4);
            cache.wait_idle();
            assert_eq!(cache.statistics().compiled > 0, is_new, "version {version}");
            drop(cache);
            assert_eq!(vkiln::store::stats(folder.path()).unwrap().drivers, 1, "version {version}");
        }
    });
}
