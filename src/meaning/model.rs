//! A sentence-transformers folder, loaded: text in, unit vectors out.

use std::num::NonZero;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io, thread};

use serde_json::Value;
use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};
use xxhash_rust::xxh3::Xxh3;

use super::bert::Bert;
use super::invalid;
use super::weights::Weights;

/// Enough that the weights are fetched from memory seldom, and few enough that the rest stays in the core's cache.
const BATCH_TOKENS: usize = 384;
const MIN_TOKENS: usize = 16;

/// A file of a model's folder.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub name: &'static str,
    pub is_required: bool,
}

const CONFIG: Part = Part { name: "config.json", is_required: true };
const MODULES: Part = Part { name: "modules.json", is_required: false };
const POOLING: Part = Part { name: "1_Pooling/config.json", is_required: false };
const LIMITS: Part = Part { name: "sentence_bert_config.json", is_required: false };
const PROMPTS: Part = Part { name: "config_sentence_transformers.json", is_required: false };
const TOKENIZER: Part = Part { name: "tokenizer.json", is_required: true };
pub(super) const WEIGHTS: Part = Part { name: "model.safetensors", is_required: true };
/// The weights come last.
pub(super) const PARTS: [Part; 7] = [CONFIG, MODULES, POOLING, LIMITS, PROMPTS, TOKENIZER, WEIGHTS];

/// How much of the machine embedding may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    AllCores,
    /// Half of the cores, and on Linux only what other threads leave of them.
    Background,
}

pub struct Model {
    recipe: Recipe,
    bert: Bert,
    tokenizer: Tokenizer,
    fingerprint: u64,
}

/// What the folder's JSON files say to do around the encoder.
pub(super) struct Recipe {
    max_tokens: usize,
    is_lowercase: bool,
    pools_first_token: bool,
    query_prompt: String,
    passage_prompt: String,
}

impl Part {
    fn blame(self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("{}: {error}", self.name))
    }

    /// An optional file that is missing reads as an empty object.
    fn read(self, folder: &Path, digest: &mut Xxh3) -> io::Result<Vec<u8>> {
        match fs::read(folder.join(self.name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !self.is_required => Ok(b"{}".into()),
            bytes => bytes.inspect(|bytes| digest.update(bytes)).map_err(|error| self.blame(error)),
        }
    }

    fn json(self, folder: &Path, digest: &mut Xxh3) -> io::Result<Value> {
        serde_json::from_slice(&self.read(folder, digest)?).map_err(|error| self.blame(invalid(error)))
    }
}

impl Recipe {
    /// Needs no weights, so that a model which cannot be run is refused before they are fetched.
    pub fn read(folder: &Path, digest: &mut Xxh3) -> io::Result<(Recipe, super::bert::Shape)> {
        let [config, modules, pooling, limits, prompts] =
            [CONFIG, MODULES, POOLING, LIMITS, PROMPTS].map(|part| part.json(folder, digest));
        let (config, modules, pooling, limits, prompts) = (config?, modules?, pooling?, limits?, prompts?);
        if config["model_type"] != "bert" {
            let kind = &config["model_type"];
            return Err(invalid(format!("its type is {kind}, and only \"bert\" is supported, as in MiniLM or BGE")));
        }
        let shape: super::bert::Shape = serde_json::from_value(config).map_err(|error| CONFIG.blame(invalid(error)))?;
        let mut steps = modules.as_array().into_iter().flatten().filter_map(|step| step["type"].as_str());
        let is_known = |step: &str| ["Transformer", "Pooling", "Normalize"].iter().any(|known| step.ends_with(known));
        if let Some(step) = steps.find(|step| !is_known(step)) {
            return Err(invalid(format!("its step {step} is not supported")));
        }
        let flagged = pooling.as_object().into_iter().flatten().filter(|(_, is_on)| **is_on == true);
        let modes = flagged.filter_map(|(key, _)| key.strip_prefix("pooling_mode_"));
        let pools_first_token = match modes.chain(pooling["pooling_mode"].as_str()).collect::<Vec<_>>()[..] {
            [] | ["mean" | "mean_tokens"] => false,
            ["cls" | "cls_token"] => true,
            _ => return Err(invalid("only pooling by the mean or by the first token is supported")),
        };
        let stated = limits["max_seq_length"].as_u64().map_or(usize::MAX, |tokens| tokens as usize);
        let max_tokens = stated.min(shape.max_position_embeddings);
        if max_tokens < MIN_TOKENS {
            return Err(invalid(format!("it reads only {max_tokens} tokens")));
        }
        let prompt = |names: &[&str]| {
            let mut given = names.iter().filter_map(|name| prompts["prompts"][name].as_str());
            given.find(|prompt| !prompt.is_empty()).unwrap_or_default().to_owned()
        };
        let recipe = Recipe {
            max_tokens,
            is_lowercase: limits["do_lower_case"] == true,
            pools_first_token,
            query_prompt: prompt(&["query"]),
            passage_prompt: prompt(&["document", "passage"]),
        };
        Ok((recipe, shape))
    }
}

impl Model {
    pub fn load(folder: &Path) -> io::Result<Model> {
        let mut digest = Xxh3::new();
        let (recipe, shape) = Recipe::read(folder, &mut digest)?;
        let tokenizer = TOKENIZER.read(folder, &mut digest)?;
        // Not on the shared pool, whose threads other calls need.
        let (tokenizer, bert) = thread::scope(|scope| {
            let tokenizer = scope.spawn(|| tokenizers::from_bytes(tokenizer).map_err(invalid));
            let weights = Weights::open(&folder.join(WEIGHTS.name));
            let bert = weights.and_then(|weights| Bert::load(shape, weights, &mut digest));
            (joined(tokenizer), bert)
        });
        Ok(Model {
            recipe,
            tokenizer: tokenizer.map_err(|error| TOKENIZER.blame(error))?,
            bert: bert.map_err(|error| WEIGHTS.blame(error))?,
            fingerprint: digest.digest(),
        })
    }

    /// A hash of all that was loaded. The table of word vectors, which is read as needed, is not in it.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    pub fn dimensions(&self) -> usize {
        self.bert.shape.hidden_size
    }

    /// What lies past this many tokens of a text is not read.
    pub fn max_tokens(&self) -> usize {
        self.recipe.max_tokens
    }

    /// At most [`Model::max_tokens`].
    pub fn count_tokens(&self, passage: &str) -> usize {
        self.tokens(&self.recipe.passage_prompt, passage).map_or(0, |tokens| tokens.len())
    }

    pub fn embed_query(&self, query: &str) -> io::Result<Vec<f32>> {
        Ok(self.embed_batch(&[self.tokens(&self.recipe.query_prompt, query)?])?.concat())
    }

    /// Each core takes whole batches, which spares the waiting that sharing out every product would cost.
    pub fn embed_passages(&self, passages: &[&str], pace: Pace) -> io::Result<Vec<Vec<f32>>> {
        let tokens = passages.iter().map(|passage| self.tokens(&self.recipe.passage_prompt, passage));
        let tokens = tokens.collect::<io::Result<Vec<_>>>()?;
        let mut filled = 0;
        let batches = tokens.chunk_by(|last, _| {
            filled = Some(filled + last.len()).filter(|filled| *filled < BATCH_TOKENS).unwrap_or(0);
            filled > 0
        });
        let (batches, next) = (batches.collect::<Vec<_>>(), AtomicUsize::new(0));
        let stream = || {
            let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build().map_err(io::Error::other)?;
            alone.install(|| {
                pace.apply_to_this_thread();
                let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                let taken = numbers.map_while(|number| Some((number, batches.get(number)?)));
                taken.map(|(number, batch)| Ok((number, self.embed_batch(batch)?))).collect::<io::Result<Vec<_>>>()
            })
        };
        let done = thread::scope(|scope| {
            let streams: Vec<_> = (0..pace.streams().min(batches.len())).map(|_| scope.spawn(stream)).collect();
            streams.into_iter().map(joined).collect::<io::Result<Vec<_>>>()
        });
        let mut done: Vec<_> = done?.into_iter().flatten().collect();
        done.sort_unstable_by_key(|(number, _)| *number);
        Ok(done.into_iter().flat_map(|(_, vectors)| vectors).collect())
    }

    fn tokens(&self, prompt: &str, text: &str) -> io::Result<Vec<u32>> {
        let text = format!("{prompt}{text}");
        let text = if self.recipe.is_lowercase { text.to_lowercase() } else { text };
        let options = EncodeOptions::default()
            .with_padding(Override::Off)
            .with_truncation(TruncationParams::new(self.recipe.max_tokens));
        let encodings = self.tokenizer.encode(text.trim(), &options).wait().map_err(invalid)?;
        let tokens = encodings.first().map(|encoding| encoding.ids().to_vec());
        tokens.filter(|tokens| !tokens.is_empty()).ok_or_else(|| invalid("the tokenizer gave no tokens"))
    }

    fn embed_batch(&self, texts: &[Vec<u32>]) -> io::Result<Vec<Vec<f32>>> {
        let state = self.bert.encode(texts)?;
        let mut rows = state.chunks(self.dimensions());
        let pool = |text: &Vec<u32>| {
            let mut sum = vec![0.0; self.dimensions()];
            for (place, row) in rows.by_ref().take(text.len()).enumerate() {
                if place == 0 || !self.recipe.pools_first_token {
                    sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
                }
            }
            unit(sum)
        };
        Ok(texts.iter().map(pool).collect())
    }
}

impl Pace {
    pub fn streams(self) -> usize {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        if self == Pace::Background { cores.div_ceil(2) } else { cores }
    }

    /// Elsewhere than on Linux, niceness belongs to the whole process.
    fn apply_to_this_thread(self) {
        #[cfg(target_os = "linux")]
        if self == Pace::Background {
            let _ = rustix::process::nice(10);
        }
    }
}

fn joined<T>(thread: thread::ScopedJoinHandle<io::Result<T>>) -> io::Result<T> {
    thread.join().unwrap_or_else(|_| Err(invalid("the library that reads it failed")))
}

pub(super) fn unit(mut vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
    vector
}
