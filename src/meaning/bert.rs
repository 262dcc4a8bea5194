//! The BERT encoder, on the matrix and vector kernels of RTen.
//!
//! RTen's own runtime takes only ONNX graphs, and a sentence-transformers folder need not have one. Here the texts of
//! a batch also lie end to end, so that no work goes into padding.

use std::io;

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};
use serde::Deserialize;
use xxhash_rust::xxh3::Xxh3;

use super::invalid;
use super::weights::{Tensor, Weights};

/// What `config.json` says.
#[derive(Deserialize)]
pub struct Shape {
    pub hidden_size: usize,
    pub max_position_embeddings: usize,
    vocab_size: usize,
    type_vocab_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    layer_norm_eps: f32,
    hidden_act: String,
    position_embedding_type: Option<String>,
}

pub struct Bert {
    pub shape: Shape,
    weights: Weights,
    /// Stays in the file: it is most of a model, and a text needs only a few of its rows.
    words: Tensor,
    /// With the vector of the first token type added in.
    positions: Vec<f32>,
    first_norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    /// Query, key and value, side by side.
    projections: Linear,
    attention_output: Linear,
    attention_norm: Norm,
    widen: Linear,
    narrow: Linear,
    output_norm: Norm,
}

struct Linear {
    weight: PackedBMatrix<f32>,
    bias: Vec<f32>,
}

struct Norm {
    weight: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

struct Loader<'a> {
    weights: &'a Weights,
    shape: &'a Shape,
    digest: &'a mut Xxh3,
}

impl Loader<'_> {
    fn read(&mut self, name: &str, shape: &[usize]) -> io::Result<Vec<f32>> {
        self.weights.read(name, shape, self.digest)
    }

    /// Several names become one wider layer.
    fn linear(&mut self, names: &[String], inputs: usize, outputs: usize) -> io::Result<Linear> {
        let (mut weight, mut bias) = (Vec::new(), Vec::new());
        for name in names {
            weight.extend(self.read(&format!("{name}.weight"), &[outputs, inputs])?);
            bias.extend(self.read(&format!("{name}.bias"), &[outputs])?);
        }
        let weight = GemmExecutor::<f32>::new().prepack_b(matrix(&weight, [inputs, bias.len()], [1, inputs])?);
        Ok(Linear { weight, bias })
    }

    fn norm(&mut self, name: &str) -> io::Result<Norm> {
        let size = [self.shape.hidden_size];
        Ok(Norm {
            weight: self.read(&format!("{name}.LayerNorm.weight"), &size)?,
            bias: self.read(&format!("{name}.LayerNorm.bias"), &size)?,
            epsilon: self.shape.layer_norm_eps,
        })
    }

    fn layer(&mut self, number: usize) -> io::Result<Layer> {
        let name = |part: &str| format!("encoder.layer.{number}.{part}");
        let (width, inner) = (self.shape.hidden_size, self.shape.intermediate_size);
        let projections = ["attention.self.query", "attention.self.key", "attention.self.value"].map(name);
        Ok(Layer {
            projections: self.linear(&projections, width, width)?,
            attention_output: self.linear(&[name("attention.output.dense")], width, width)?,
            attention_norm: self.norm(&name("attention.output"))?,
            widen: self.linear(&[name("intermediate.dense")], width, inner)?,
            narrow: self.linear(&[name("output.dense")], inner, width)?,
            output_norm: self.norm(&name("output"))?,
        })
    }
}

impl Bert {
    pub fn load(shape: Shape, weights: Weights, digest: &mut Xxh3) -> io::Result<Bert> {
        let width = shape.hidden_size;
        let is_plain = shape.hidden_act == "gelu"
            && shape.position_embedding_type.as_deref().is_none_or(|kind| kind == "absolute")
            && ![width, shape.intermediate_size, shape.type_vocab_size].contains(&0)
            && width.checked_rem(shape.num_attention_heads) == Some(0);
        if !is_plain {
            return Err(invalid("config.json describes a variant of BERT that is not supported"));
        }
        let words = weights.tensor("embeddings.word_embeddings.weight", &[shape.vocab_size, width])?;
        let mut loader = Loader { weights: &weights, shape: &shape, digest };
        let mut positions =
            loader.read("embeddings.position_embeddings.weight", &[shape.max_position_embeddings, width])?;
        let types = loader.read("embeddings.token_type_embeddings.weight", &[shape.type_vocab_size, width])?;
        positions.iter_mut().zip(types[..width].iter().cycle()).for_each(|(position, kind)| *position += kind);
        let first_norm = loader.norm("embeddings")?;
        let layers = (0..shape.num_hidden_layers).map(|number| loader.layer(number)).collect::<io::Result<_>>()?;
        Ok(Bert { shape, weights, words, positions, first_norm, layers })
    }

    /// A row for each token of each text. No text may be empty, or longer than the model has positions.
    pub fn encode(&self, texts: &[Vec<u32>]) -> io::Result<Vec<f32>> {
        let (width, tokens) = (self.shape.hidden_size, texts.iter().map(Vec::len).sum::<usize>());
        let mut state = Vec::with_capacity(tokens * width);
        for (&token, position) in texts.iter().flat_map(|text| text.iter().zip(self.positions.chunks(width))) {
            let word = self.weights.row(&self.words, token as usize)?;
            state.extend(word.iter().zip(position).map(|(word, position)| word + position));
        }
        self.first_norm.apply(&mut state);
        let gemm = &GemmExecutor::new();
        let [mut projected, mut attended, mut wide] =
            [3 * width, width, self.shape.intermediate_size].map(|columns| vec![0.0; tokens * columns]);
        for layer in &self.layers {
            layer.projections.apply(gemm, &state, &mut projected, Output::Replace)?;
            let mut first = 0;
            for text in texts {
                let rows = |columns: usize| first * columns..(first + text.len()) * columns;
                self.attend(gemm, &projected[rows(3 * width)], &mut attended[rows(width)])?;
                first += text.len();
            }
            layer.attention_output.apply(gemm, &attended, &mut state, Output::Add)?;
            layer.attention_norm.apply(&mut state);
            layer.widen.apply(gemm, &state, &mut wide, Output::Replace)?;
            Gelu {}.map_mut(&mut wide);
            layer.narrow.apply(gemm, &wide, &mut state, Output::Add)?;
            layer.output_norm.apply(&mut state);
        }
        Ok(state)
    }

    /// Self-attention within one text.
    fn attend(&self, gemm: &GemmExecutor, projected: &[f32], attended: &mut [f32]) -> io::Result<()> {
        let width = self.shape.hidden_size;
        let (tokens, head_width, stride) = (attended.len() / width, width / self.shape.num_attention_heads, 3 * width);
        let (mut shares, mut mixed) = (vec![0.0; tokens * tokens], vec![0.0; tokens * head_width]);
        let product = |output: &mut [f32], left: Matrix, right: Matrix, alpha: f32| {
            let options = GemmOptions { alpha, ..GemmOptions::default() };
            gemm.gemm(output, GemmInputA::Unpacked(left), GemmInputB::Unpacked(right), options).map_err(invalid)
        };
        for head in (0..width).step_by(head_width) {
            let queries = matrix(&projected[head..], [tokens, head_width], [stride, 1])?;
            let keys = matrix(&projected[width + head..], [head_width, tokens], [1, stride])?;
            let values = matrix(&projected[2 * width + head..], [tokens, head_width], [stride, 1])?;
            product(&mut shares, queries, keys, (head_width as f32).sqrt().recip())?;
            for row in shares.chunks_mut(tokens) {
                Softmax::new_mut(row).dispatch();
            }
            product(&mut mixed, matrix(&shares, [tokens, tokens], [tokens, 1])?, values, 1.0)?;
            for (row, part) in attended.chunks_mut(width).zip(mixed.chunks(head_width)) {
                row[head..head + head_width].copy_from_slice(part);
            }
        }
        Ok(())
    }
}

#[derive(PartialEq)]
enum Output {
    Replace,
    /// The residual connection, at no cost of its own.
    Add,
}

impl Linear {
    fn apply(&self, gemm: &GemmExecutor, input: &[f32], output: &mut [f32], how: Output) -> io::Result<()> {
        let weight = GemmInputB::Packed(&self.weight);
        let input = matrix(input, [input.len() / weight.rows(), weight.rows()], [weight.rows(), 1])?;
        let (beta, bias) = (f32::from(how == Output::Add), Some(BiasVector::Row(&self.bias)));
        gemm.gemm(output, GemmInputA::Unpacked(input), weight, GemmOptions { beta, bias, ..GemmOptions::default() })
            .map_err(invalid)
    }
}

impl Norm {
    fn apply(&self, rows: &mut [f32]) {
        let width = self.weight.len();
        for row in rows.chunks_mut(width) {
            let mean = Sum::new(row).dispatch() / width as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.weight),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}

fn matrix(data: &[f32], shape: [usize; 2], strides: [usize; 2]) -> io::Result<Matrix<'_>> {
    Matrix::from_slice_with_strides(shape, data, strides).map_err(invalid)
}
