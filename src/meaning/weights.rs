//! Reads tensors from a safetensors file, a part at a time.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use parking_lot::Mutex;
use safetensors::Dtype;
use safetensors::tensor::Metadata;
use xxhash_rust::xxh3::Xxh3;

use super::invalid;

const MAX_HEADER_BYTES: u64 = 16 << 20;

pub struct Weights {
    file: Mutex<File>,
    header: Metadata,
    data_start: u64,
}

/// Where a tensor lies in the file.
pub struct Tensor {
    start: u64,
    is_half: bool,
    rows: usize,
    columns: usize,
}

impl Weights {
    pub fn open(path: &Path) -> io::Result<Weights> {
        let mut file = File::open(path)?;
        let mut length = [0; 8];
        file.read_exact(&mut length)?;
        let length = u64::from_le_bytes(length).min(MAX_HEADER_BYTES);
        let mut header = Vec::new();
        (&mut file).take(length).read_to_end(&mut header)?;
        let header: Metadata = serde_json::from_slice(&header).map_err(invalid)?;
        let data_start = 8 + length;
        if file.metadata()?.len().checked_sub(data_start) != Some(header.data_len() as u64) {
            return Err(invalid("it is not as long as its header says"));
        }
        Ok(Weights { file: Mutex::new(file), header, data_start })
    }

    pub fn tensor(&self, name: &str, shape: &[usize]) -> io::Result<Tensor> {
        let info = self.header.info(name).or_else(|| self.header.info(&format!("bert.{name}")));
        let info = info.filter(|info| info.shape == shape && matches!(info.dtype, Dtype::F32 | Dtype::F16));
        let info =
            info.ok_or_else(|| invalid(format!("it has no {name} of shape {shape:?} in 16 or 32 bit floats")))?;
        Ok(Tensor {
            start: self.data_start + info.data_offsets.0 as u64,
            is_half: info.dtype == Dtype::F16,
            rows: shape.first().copied().unwrap_or(0),
            columns: shape.iter().skip(1).product(),
        })
    }

    /// A whole tensor, whose bytes also go into `digest`.
    pub fn read(&self, name: &str, shape: &[usize], digest: &mut Xxh3) -> io::Result<Vec<f32>> {
        let tensor = self.tensor(name, shape)?;
        let bytes = self.bytes(&tensor, 0, tensor.rows)?;
        digest.update(&bytes);
        Ok(tensor.decode(&bytes))
    }

    pub fn row(&self, tensor: &Tensor, row: usize) -> io::Result<Vec<f32>> {
        if row >= tensor.rows {
            return Err(invalid("the tokenizer knows more words than the model"));
        }
        Ok(tensor.decode(&self.bytes(tensor, row, 1)?))
    }

    fn bytes(&self, tensor: &Tensor, first_row: usize, rows: usize) -> io::Result<Vec<u8>> {
        let row_bytes = tensor.columns * if tensor.is_half { 2 } else { 4 };
        let mut bytes = vec![0; rows * row_bytes];
        let mut file = self.file.lock();
        file.seek(SeekFrom::Start(tensor.start + (first_row * row_bytes) as u64))?;
        file.read_exact(&mut bytes).map(|()| bytes)
    }
}

impl Tensor {
    fn decode(&self, bytes: &[u8]) -> Vec<f32> {
        if self.is_half {
            let half = |pair: &[u8; 2]| rten_simd::f16::from_bits(u16::from_le_bytes(*pair)).to_f32();
            bytes.as_chunks().0.iter().map(half).collect()
        } else {
            bytes.as_chunks().0.iter().map(|four| f32::from_le_bytes(*four)).collect()
        }
    }
}
