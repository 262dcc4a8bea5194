//! A BERT model small enough to make in each test. Its layer does nothing, so a text's vector is the mix of its
//! words' topics, and words of one topic mean the same.

use std::fs;
use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;

use crate::sandbox::Files;

const TOPICS: [&str; 4] = ["car automobile engine", "bread loaf dough", "dog puppy leash", "ship boat sail"];
const WIDTH: usize = 2 * TOPICS.len();
const POSITIONS: usize = 64;

pub fn files() -> Files {
    let mut words = vec!["[UNK]", "[CLS]", "[SEP]"];
    let mut table = vec![0.0; words.len() * WIDTH];
    for (topic, word) in
        TOPICS.iter().enumerate().flat_map(|(topic, all)| all.split(' ').map(move |word| (topic, word)))
    {
        words.push(word);
        // A mean of zero keeps topics at right angles through the normalisation.
        table.extend((0..WIDTH).map(|place| f32::from(place == 2 * topic) - f32::from(place == 2 * topic + 1)));
    }
    let config = json!({
        "model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-12, "vocab_size": words.len(),
        "hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 2,
        "max_position_embeddings": POSITIONS, "type_vocab_size": 1,
    });
    let vocabulary: serde_json::Map<_, _> =
        words.iter().zip(0..).map(|(word, id)| (word.to_string(), json!(id))).collect();
    let tokenizer = json!({
        "version": "1.0", "added_tokens": [], "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100, "vocab": vocabulary,
        },
    });
    Files::from([
        ("config.json".into(), config.to_string().into()),
        ("tokenizer.json".into(), tokenizer.to_string().into()),
        ("model.safetensors".into(), weights(table)),
    ])
}

fn weights(words: Vec<f32>) -> Vec<u8> {
    let mut tensors = vec![("embeddings.word_embeddings.weight".to_owned(), vec![words.len() / WIDTH, WIDTH], words)];
    let mut add = |name: String, shape: &[usize], value: f32| {
        tensors.push((name, shape.to_vec(), vec![value; shape.iter().product()]));
    };
    add("embeddings.position_embeddings.weight".into(), &[POSITIONS, WIDTH], 0.0);
    add("embeddings.token_type_embeddings.weight".into(), &[1, WIDTH], 0.0);
    for part in ["embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"] {
        add(format!("{part}.LayerNorm.weight"), &[WIDTH], 1.0);
        add(format!("{part}.LayerNorm.bias"), &[WIDTH], 0.0);
    }
    let attention = ["self.query", "self.key", "self.value", "output.dense"].map(|part| format!("attention.{part}"));
    for part in attention.iter().map(String::as_str).chain(["intermediate.dense", "output.dense"]) {
        add(format!("encoder.layer.0.{part}.weight"), &[WIDTH, WIDTH], 0.0);
        add(format!("encoder.layer.0.{part}.bias"), &[WIDTH], 0.0);
    }
    let bytes: Vec<Vec<u8>> =
        tensors.iter().map(|(.., values)| values.iter().flat_map(|value| value.to_le_bytes()).collect()).collect();
    let views = tensors.iter().zip(&bytes);
    let views =
        views.map(|((name, shape, _), bytes)| (name, TensorView::new(Dtype::F32, shape.clone(), bytes).unwrap()));
    safetensors::serialize(views, None).unwrap()
}

pub fn write(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    files().iter().for_each(|(name, bytes)| fs::write(folder.join(name), bytes).unwrap());
}
