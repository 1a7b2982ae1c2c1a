//! Godot from Debian's own archive, which may be all that a Debian machine can reach.
//!
//! Only Debian 14 has a recent Godot, and that needs Debian 14's libc. So its packages are unpacked
//! with all they depend on, by a private apt that needs no root rights.

use std::{env::consts::ARCH, fs, path::Path};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

const SUITE: &str = "forky";
const ARCHIVE: &str = "http://deb.debian.org/debian/";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
pub const EXECUTABLE: &str = "usr/bin/godot";
pub const TEMPLATE: &str = "godot-template-release";

pub fn is_host() -> bool {
    fs::read_to_string("/etc/os-release").is_ok_and(|it| it.lines().any(|line| line == "ID=debian"))
}

/// Fills `staging` with a Godot that runs once that folder is renamed to `home`.
pub fn unpack(staging: &Path, home: &Path) -> Result<()> {
    let shell = Shell::new()?;
    let apt = staging.join("apt");
    download(&shell, &apt)?;
    eprintln!("Unpacking");
    for file in shell.read_dir(apt.join("archives"))? {
        if file.extension().is_some_and(|it| it == "deb") {
            cmd!(shell, "dpkg-deb --extract {file} {staging}")
                .quiet()
                .run()?;
        }
    }
    shell.remove_path(apt)?;
    relocate(&shell, staging, home)
}

fn download(shell: &Shell, apt: &Path) -> Result<()> {
    let format = "$(COMPONENT) $(REPO_URI)";
    let sources = cmd!(
        shell,
        "apt-get indextargets --no-release-info --format {format}"
    )
    .read()?;
    let mut outcome = Ok(());
    for mirror in mirrors(&sources) {
        outcome = download_from(shell, apt, mirror);
        match &outcome {
            Ok(()) => break,
            Err(error) => eprintln!("{error}"),
        }
    }
    outcome
}

/// The sources that may be Debian's main archive, the likeliest first. Only its signature tells.
fn mirrors(sources: &str) -> Vec<&str> {
    let mut mirrors = Vec::new();
    for uri in sources.lines().filter_map(|it| it.strip_prefix("main ")) {
        if !mirrors.contains(&uri) && !uri.contains("security") {
            mirrors.push(uri);
        }
    }
    mirrors.sort_by_key(|it| !it.contains("debian"));
    mirrors.extend((!mirrors.contains(&ARCHIVE)).then_some(ARCHIVE));
    mirrors
}

fn download_from(shell: &Shell, apt: &Path, mirror: &str) -> Result<()> {
    shell.write_file(
        apt.join("sources.list"),
        format!("deb [signed-by={KEYRING}] {mirror} {SUITE} main\n"),
    )?;
    // With nothing installed, apt fetches every dependency.
    shell.write_file(apt.join("status"), "")?;
    for folder in ["lists/partial", "archives/partial", "none"] {
        shell.create_dir(apt.join(folder))?;
    }
    let paths = [
        ("Dir::Cache", ""),
        ("Dir::Etc::SourceList", "sources.list"),
        ("Dir::Etc::SourceParts", "none"),
        ("Dir::Etc::PreferencesParts", "none"),
        ("Dir::State", ""),
        ("Dir::State::status", "status"),
    ];
    let user = cmd!(shell, "id -un").read()?;
    let options: &Vec<_> = &(paths.iter())
        .map(|(key, path)| format!("-o{key}={}", apt.join(path).display()))
        .chain([
            format!("-oAPT::Sandbox::User={user}"),
            "-oDebug::NoLocking=true".into(),
        ])
        .collect();

    let update = cmd!(shell, "apt-get {options...} update --error-on=any");
    update
        .quiet()
        .run()
        .ok()
        .with_context(|| format!("apt could not read {mirror}"))?;
    let install = cmd!(
        shell,
        "apt-get {options...} install --yes --download-only --no-install-recommends godot {TEMPLATE} patchelf"
    );
    install
        .quiet()
        .run()
        .ok()
        .with_context(|| format!("apt could not download from {mirror}"))
}

/// Points the executables at their own loader and libraries. A wrapper script would not do, because
/// the editor starts games by running its own executable.
fn relocate(shell: &Shell, staging: &Path, home: &Path) -> Result<()> {
    let libraries = format!("usr/lib/{ARCH}-linux-gnu");
    let (staged, installed) = (staging.join(&libraries), home.join(&libraries));
    let files = shell.read_dir(&staged)?;
    let mut names = files.iter().filter_map(|file| file.file_name()?.to_str());
    let loader = names
        .find(|name| name.starts_with("ld-linux"))
        .context("libc came without a loader")?;

    let (staged_loader, patchelf) = (staged.join(loader), staging.join("usr/bin/patchelf"));
    let patch = || cmd!(shell, "{staged_loader} --library-path {staged} {patchelf}").quiet();
    patch()
        .arg("--set-interpreter")
        .arg(installed.join(loader))
        // Unlike a RUNPATH, an RPATH also serves the libraries' own dependencies.
        .args(["--force-rpath", "--set-rpath"])
        .arg(format!("{0}:{0}/pulseaudio", installed.display()))
        .arg(staging.join(EXECUTABLE))
        .arg(staging.join(EXECUTABLE).with_file_name(TEMPLATE))
        .run()?;
    // Its own search path would hide that one.
    Ok(patch()
        .arg("--remove-rpath")
        .arg(staged.join("libpulse.so.0"))
        .run()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_source_that_may_be_debians_is_tried() {
        let list = "mirror+file:/etc/apt/mirrors/debian.list/";
        let sources = format!(
            "stable https://a.example/linux/debian/\nmain https://b.example/apt/\n\
             main https://c.example/debian/\nmain {list}\nmain {list}\n\
             main https://d.example/debian-security/\n"
        );
        let expected = [
            "https://c.example/debian/",
            list,
            "https://b.example/apt/",
            ARCHIVE,
        ];
        assert_eq!(mirrors(&sources), expected);
    }
}
