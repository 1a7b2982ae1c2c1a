//! Godot's own builds, from its releases on GitHub.

use std::{
    env::consts::{ARCH, OS},
    io::{Cursor, Read},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use sha2::{Digest, Sha512};

pub const RELEASES: &str = "https://github.com/godotengine/godot/releases/download";
pub const VERSION: &str = "4.6.3-stable";

pub struct Build {
    platform: &'static str,
}

impl Build {
    pub fn for_host() -> Result<Self> {
        let platform = match (OS, ARCH) {
            ("linux", "x86_64") => "linux.x86_64",
            ("linux", "aarch64") => "linux.arm64",
            ("windows", "x86_64") => "win64.exe",
            ("macos", _) => "macos.universal",
            _ => bail!("no build is known for {OS} on {ARCH}"),
        };
        Ok(Self { platform })
    }

    /// Where the executable is in the archive.
    pub fn executable(&self) -> String {
        match self.platform {
            "macos.universal" => "Godot.app/Contents/MacOS/Godot".to_owned(),
            _ => self.name(),
        }
    }

    pub fn unpack(&self, releases: &str, folder: &Path) -> Result<()> {
        let archive_name = format!("{}.zip", self.name());
        let sums = download(&format!("{releases}/{VERSION}/SHA512-SUMS.txt"))?;
        let archive = download(&format!("{releases}/{VERSION}/{archive_name}"))?;
        let sum = format!("{:x}", Sha512::digest(&archive));
        let vouches = |line: &str| line.split_whitespace().eq([sum.as_str(), &archive_name]);
        ensure!(
            String::from_utf8_lossy(&sums).lines().any(vouches),
            "{archive_name} does not match its published checksum"
        );
        Ok(zip::ZipArchive::new(Cursor::new(archive))?.extract(folder)?)
    }

    fn name(&self) -> String {
        format!("Godot_v{VERSION}_{}", self.platform)
    }
}

fn download(url: &str) -> Result<Vec<u8>> {
    let fetch = || -> Result<Vec<u8>> {
        let patience = Some(Duration::from_secs(30));
        let request = ureq::get(url).config().timeout_connect(patience).build();
        let body = request.call()?.into_body();
        let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}")?;
        let progress = ProgressBar::new(body.content_length().unwrap_or(0)).with_style(style);
        let mut bytes = Vec::new();
        progress
            .wrap_read(body.into_reader())
            .read_to_end(&mut bytes)?;
        progress.finish_and_clear();
        Ok(bytes)
    };
    eprintln!("Downloading {url}");
    fetch().with_context(|| format!("downloading {url} failed"))
}

#[cfg(test)]
mod tests {
    use std::{
        fs,
        io::{BufRead, BufReader, Write},
        net::TcpListener,
        thread,
    };

    use zip::{ZipWriter, write::SimpleFileOptions};

    use super::*;
    use crate::godot::install::install_once;

    const BUILD: Build = Build {
        platform: "linux.x86_64",
    };

    fn archive() -> Vec<u8> {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        let options = SimpleFileOptions::default().unix_permissions(0o755);
        zip.start_file("Godot_v4.6.3-stable_linux.x86_64", options)
            .unwrap();
        zip.write_all(b"engine").unwrap();
        zip.finish().unwrap().into_inner()
    }

    /// Serves the true checksum, and then `body` as the archive while promising `length` bytes.
    fn serve(body: Vec<u8>, length: usize) -> String {
        let name = "Godot_v4.6.3-stable_linux.x86_64.zip";
        let sums = format!(
            "00  other.zip\r\n{:x}  {name}\r\n",
            Sha512::digest(archive())
        );
        let replies = [
            ("SHA512-SUMS.txt", sums.len(), sums.into_bytes()),
            (name, length, body),
        ];
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for ((name, length, body), stream) in replies.into_iter().zip(listener.incoming()) {
                let mut stream = stream.unwrap();
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                assert_eq!(request[0], format!("GET /4.6.3-stable/{name} HTTP/1.1"));
                write!(
                    stream,
                    "HTTP/1.1 200 OK\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
                )
                .unwrap();
                stream.write_all(&body).unwrap();
            }
        });
        url
    }

    #[test]
    fn only_a_whole_and_genuine_download_is_installed_and_only_once() {
        let cache = tempfile::tempdir().unwrap();
        let folder = cache.path().join("with späces").join(VERSION);
        let install = |url: String| install_once(&folder, |staging| BUILD.unpack(&url, staging));
        let (whole, length) = (archive(), archive().len());

        let cut_short = install(serve(whole[..length / 2].to_vec(), length)).unwrap_err();
        assert!(
            cut_short.to_string().contains("linux.x86_64.zip failed"),
            "{cut_short}"
        );
        let altered = install(serve(vec![0; length], length)).unwrap_err();
        assert!(altered.to_string().contains("checksum"), "{altered}");
        assert!(!folder.exists());

        install(serve(whole, length)).unwrap();
        let executable = folder.join(BUILD.executable());
        assert_eq!(fs::read(&executable).unwrap(), b"engine");
        #[cfg(unix)]
        assert_ne!(
            std::os::unix::fs::MetadataExt::mode(&executable.metadata().unwrap()) & 0o100,
            0
        );
        install_once(&folder, |_| bail!("it was unpacked again")).unwrap();
    }
}
