//! Fetches a model from Hugging Face. The hub's own client would bring a second HTTP stack and the Xet protocol
//! along, for what is a few plain downloads.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::http::{Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder};
use xxhash_rust::xxh3::Xxh3;

use super::model::{PARTS, Part, Recipe, WEIGHTS};
use super::{Model, invalid};
use crate::whole_file::{already_gone, digest_of};

/// Written last, with the hashes of all the other files.
const SEAL: &str = "checksum";
const MAX_TRIES: usize = 3;

/// Is told how many bytes of the weights have come, and of how many.
pub type Progress<'a> = dyn Fn(u64, u64) + 'a;

/// As `owner/model`.
pub fn is_name(typed: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    let is_step = |step: &str| step.starts_with(|c: char| c.is_ascii_alphanumeric()) && step.chars().all(is_plain);
    typed.split_once('/').is_some_and(|(owner, model)| is_step(owner) && is_step(model))
}

/// A folder with the model. It asks the network only if there is no sound copy, and goes on where it was stopped.
pub fn fetch(name: &str, progress: &Progress) -> io::Result<PathBuf> {
    let folder = crate::cache::base()?.join("models").join(name.replace('/', "--"));
    if let Some(shared) = shared_copy(name).filter(|_| !folder.join(SEAL).exists()) {
        return Ok(shared);
    }
    fs::create_dir_all(&folder)?;
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    if let Ok(seal) = fs::read(folder.join(SEAL)) {
        if seal == checksum(&folder)?.as_bytes() {
            return Ok(folder);
        }
        let names = PARTS.iter().map(|part| part.name).chain([SEAL]);
        names.into_iter().try_for_each(|name| fs::remove_file(folder.join(name)).or_else(already_gone))?;
    }
    let hub = Hub::from_environment(name)?;
    for part in PARTS {
        if part.name == WEIGHTS.name {
            Recipe::read(&folder, &mut Xxh3::new())?;
        }
        hub.download(part, &folder.join(part.name), progress)?;
    }
    // Small files have no checksum on the hub, so only one that loads is believed.
    Model::load(&folder)?;
    fs::write(folder.join(SEAL), checksum(&folder)?)?;
    Ok(folder)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn hub_home() -> Option<PathBuf> {
    let cache = || variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")));
    variable("HF_HOME").map(PathBuf::from).or_else(|| Some(cache()?.join("huggingface")))
}

/// What sentence-transformers has fetched before. Other libraries leave out the files that say how to pool.
fn shared_copy(name: &str) -> Option<PathBuf> {
    let cache = variable("HF_HUB_CACHE").map(PathBuf::from).or_else(|| Some(hub_home()?.join("hub")))?;
    let repository = std::path::absolute(cache).ok()?.join(format!("models--{}", name.replace('/', "--")));
    let folder = repository.join("snapshots").join(fs::read_to_string(repository.join("refs/main")).ok()?.trim());
    (folder.join("1_Pooling").is_dir() && Model::load(&folder).is_ok()).then_some(folder)
}

fn checksum(folder: &Path) -> io::Result<String> {
    let files = PARTS.iter().map(|part| folder.join(part.name)).filter(|file| file.exists());
    files.map(|file| digest_of(&file)).collect()
}

fn sha256(path: &Path) -> io::Result<String> {
    let mut digest = Sha256::new();
    each_block(File::open(path)?, |block| {
        digest.update(block);
        Ok(())
    })?;
    Ok(hex::encode(digest.finalize()))
}

fn each_block(mut source: impl Read, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let mut block = vec![0; 256 << 10];
    loop {
        match source.read(&mut block)? {
            0 => return Ok(()),
            length => take(&block[..length])?,
        }
    }
}

struct Hub {
    agent: Agent,
    /// The address that a file's name is added to.
    base: String,
    token: Option<String>,
}

impl Hub {
    fn from_environment(name: &str) -> io::Result<Hub> {
        let is_true = |value: String| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str());
        if variable("HF_HUB_OFFLINE").is_some_and(is_true) {
            return Err(io::Error::other("HF_HUB_OFFLINE is set, and there is no copy on this machine"));
        }
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok());
        let patience = Some(Duration::from_secs(seconds.unwrap_or(30_u64).clamp(1, 86_400)));
        #[expect(deprecated, reason = "the other provider needs CMake and NASM to build, for a public download")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(provider));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("notefold/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .timeout_connect(patience)
            .timeout_per_read(patience);
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        Ok(Hub {
            agent: config.build().into(),
            base: format!("{}/{name}/resolve/main/", endpoint.trim_end_matches('/')),
            token: variable("HF_TOKEN"),
        })
    }

    /// The token does not follow a redirect.
    fn send(&self, request: RequestBuilder<WithoutBody>) -> io::Result<Response<Body>> {
        let request = match &self.token {
            Some(token) => request.header("authorization", format!("Bearer {token}")),
            None => request,
        };
        request.call().map_err(ureq::Error::into_io)
    }

    /// Only the weights are large enough to be resumed, and to be kept from an earlier try.
    fn download(&self, part: Part, target: &Path, progress: &Progress) -> io::Result<()> {
        let (url, partial) = (format!("{}{}", self.base, part.name), target.with_added_extension("part"));
        let is_weights = part.name == WEIGHTS.name;
        fs::create_dir_all(target.parent().unwrap_or(target))?;
        let expected = if is_weights { self.stated_sha256(&url)? } else { None };
        if !is_weights {
            fs::remove_file(&partial).or_else(already_gone)?;
        }
        let progress: &Progress = if is_weights { progress } else { &|_, _| {} };
        let mut status = self.append(&url, &partial, progress);
        for _ in 1..MAX_TRIES {
            status = status.or_else(|_| self.append(&url, &partial, progress));
        }
        match status.map_err(|error| io::Error::new(error.kind(), format!("{url} did not arrive: {error}")))? {
            status if status.is_success() => {}
            StatusCode::NOT_FOUND if !part.is_required => return fs::remove_file(&partial),
            status => return Err(io::Error::other(format!("{url} answered {status}"))),
        }
        if expected.is_some() && expected != Some(sha256(&partial)?) {
            fs::remove_file(&partial)?;
            return Err(invalid(format!("{url} arrived damaged, with a wrong checksum")));
        }
        fs::rename(partial, target)
    }

    /// The hub states it before it redirects. Where the file then lies, the tag is another hash of the same length.
    fn stated_sha256(&self, url: &str) -> io::Result<Option<String>> {
        let response = self.send(self.agent.head(url).config().max_redirects(0).build())?;
        let own_tag = || response.headers().get("etag").filter(|_| response.status().is_success());
        let tag = response.headers().get("x-linked-etag").or_else(own_tag).and_then(|tag| tag.to_str().ok());
        let tag = tag.map(|tag| tag.trim_start_matches("W/").trim_matches('"').to_ascii_lowercase());
        Ok(tag.filter(|tag| tag.len() == 64))
    }

    /// Adds what `partial` lacks.
    fn append(&self, url: &str, partial: &Path, progress: &Progress) -> io::Result<StatusCode> {
        let mut have = partial.metadata().map_or(0, |metadata| metadata.len());
        let request = self.agent.get(url);
        let response = self.send(if have > 0 { request.header("range", format!("bytes={have}-")) } else { request })?;
        let status = response.status();
        match status {
            StatusCode::RANGE_NOT_SATISFIABLE => return Ok(StatusCode::OK),
            StatusCode::OK => have = File::create(partial).map(|_| 0)?,
            _ => {}
        }
        let mut file = File::options().create(true).append(true).open(partial)?;
        if status.is_success() {
            let total = have + response.body().content_length().unwrap_or(0);
            each_block(response.into_body().into_reader(), |block| {
                have += block.len() as u64;
                progress(have, total.max(have));
                file.write_all(block)
            })?;
        }
        Ok(status)
    }
}
