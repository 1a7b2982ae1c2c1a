//! Finding Godot, or else installing it into a cache.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    path::{self, Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, anyhow, ensure};

use super::{Godot, debian, official};

/// The API level that gdext targets by default.
const OLDEST: (u32, u32) = (4, 6);

pub fn find() -> Result<Godot> {
    if let Some(chosen) = env::var_os("GODOT").filter(|it| !it.is_empty()) {
        return chosen_by_user(chosen);
    }
    if let Some(godot) = ["godot", "godot4"]
        .into_iter()
        .find_map(|it| check(it.into()).ok())
    {
        return Ok(godot);
    }
    from_cache().map_err(|cause| {
        anyhow!(
            "could not get Godot: {cause:#}.\nRun this again, or install Godot {}.{} or later from \
             https://godotengine.org/download and set GODOT to its executable",
            OLDEST.0,
            OLDEST.1
        )
    })
}

fn chosen_by_user(chosen: OsString) -> Result<Godot> {
    let mut program = PathBuf::from(chosen);
    if program.components().count() > 1 {
        program = path::absolute(program)?;
    }
    check(program).map_err(|cause| {
        anyhow!(
            "GODOT is wrong: {cause:#}.\nSet it to the executable of Godot {}.{} or later, or unset \
             it to have one downloaded",
            OLDEST.0,
            OLDEST.1
        )
    })
}

fn check(program: PathBuf) -> Result<Godot> {
    let name = program.display();
    let output = Command::new(&program).arg("--version").output();
    let output = output.with_context(|| format!("`{name}` cannot be run"))?;
    let version = String::from_utf8_lossy(&output.stdout)
        .lines()
        .find_map(parse_version);
    let (major, minor) =
        version.with_context(|| format!("`{name} --version` gives no Godot version"))?;
    ensure!(
        major == OLDEST.0 && minor >= OLDEST.1,
        "`{name}` is Godot {major}.{minor}"
    );
    Ok(Godot(program))
}

/// Reads a line such as `4.6.3.stable.official.7d41c59c4`.
fn parse_version(line: &str) -> Option<(u32, u32)> {
    let mut parts = line.split('.');
    Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?))
}

fn from_cache() -> Result<Godot> {
    let cache = dirs::cache_dir()
        .context("this user has no cache folder")?
        .join("godot_bevy");
    let executable = if debian::is_host() {
        let folder = cache.join("debian");
        install_once(&folder, |staging| debian::unpack(staging, &folder))?;
        folder.join(debian::EXECUTABLE)
    } else {
        let (build, folder) = (official::Build::for_host()?, cache.join(official::VERSION));
        install_once(&folder, |staging| build.unpack(official::RELEASES, staging))?;
        folder.join(build.executable())
    };
    check(executable).with_context(|| format!("`{}` is damaged, so delete it", cache.display()))
}

/// Has `unpack` fill a staging folder, which gets the name `folder` only once it is complete.
pub(super) fn install_once(folder: &Path, unpack: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    fs::create_dir_all(folder.parent().unwrap_or(folder))?;
    let lock = File::create(folder.with_added_extension("lock"))?;
    lock.lock()?;
    if folder.exists() {
        return Ok(());
    }
    eprintln!("Getting Godot, once, into {}", folder.display());
    let staging = folder.with_added_extension("partial");
    if staging.exists() {
        fs::remove_dir_all(&staging)?;
    }
    fs::create_dir(&staging)?;
    unpack(&staging)?;
    Ok(fs::rename(staging, folder)?)
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn refusal(program: &Path) -> String {
        chosen_by_user(program.into()).unwrap_err().to_string()
    }

    #[test]
    fn a_wrong_choice_is_named_with_the_remedy() {
        let missing = refusal(Path::new("/no/such/godot"));
        assert!(
            missing.contains("`/no/such/godot` cannot be run"),
            "{missing}"
        );
        assert!(missing.contains("unset it"), "{missing}");
        assert!(refusal(Path::new(env!("CARGO"))).contains("gives no Godot version"));
    }

    #[test]
    fn only_a_recent_godot_4_will_do() {
        let folder = tempfile::tempdir().unwrap();
        let script = crate::workspace::root().join("xtask/fixtures/print-own-name");
        let pretending = |version: &str| {
            symlink(&script, folder.path().join(version)).unwrap();
            folder.path().join(version)
        };
        assert!(refusal(&pretending("4.5.1.stable.official")).contains("is Godot 4.5"));
        assert!(refusal(&pretending("3.6.stable")).contains("is Godot 3.6"));
        assert!(chosen_by_user(pretending("4.10.stable with spaces").into()).is_ok());
    }
}
