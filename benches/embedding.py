"""Compares Notefold's embedding with sentence-transformers: same model, same texts, same cores.

    pip install sentence-transformers
    python benches/embedding.py path/to/corpus.jsonl

Fails if a pair of vectors has a cosine of 0.999 or less.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer

MIN_COSINE = 0.999
ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Run:
    seconds: float
    cpu_seconds: float | None
    vectors: NDArray[np.float32]

    def __str__(self) -> str:
        cpu = "" if self.cpu_seconds is None else f", {self.cpu_seconds:.2f} s of CPU"
        return f"{self.seconds:.2f} s{cpu}, {len(self.vectors) / self.seconds:.1f} texts a second"


def read_texts(corpus: Path, count: int) -> list[str]:
    with corpus.open(encoding="utf-8") as lines:
        records = [json.loads(line) for line in islice(lines, count)]
    return [f"{record.get('title', '')}\n{record['text']}" for record in records]


def run_reference(folder: str, texts: list[str]) -> Run:
    model = SentenceTransformer(folder, device="cpu")
    model.encode_document(texts[:2])
    started, cpu_before = time.perf_counter(), time.process_time()
    vectors = np.asarray(model.encode_document(texts, normalize_embeddings=True), np.float32)
    return Run(time.perf_counter() - started, time.process_time() - cpu_before, vectors)


def run_notefold(folder: str, texts: list[str], program: str | None) -> Run:
    command = [program, "--bench"] if program else ["cargo", "bench", "--bench", "vault", "--"]
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "texts.json")
        file.write_text(json.dumps(texts), encoding="utf-8")
        command += ["--model", folder, "--vectors-of", str(file)]
        result = json.loads(subprocess.check_output(command, cwd=ROOT))
    return Run(result["seconds"], result["cpu_seconds"], np.array(result["vectors"], np.float32))


def main() -> int:
    parser = argparse.ArgumentParser(description="Compare embedding with sentence-transformers")
    parser.add_argument("corpus", type=Path, help="JSON lines with a title and a text, as in BEIR")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--count", type=int, default=500, help="how many of the texts to embed")
    parser.add_argument("--program", help="a build of the benchmark to run in place of cargo")
    options = parser.parse_args()

    folder = os.path.abspath(options.model)
    if not os.path.isdir(folder):
        folder = snapshot_download(options.model, allow_patterns=["*.json", "model.safetensors"])
    texts = read_texts(options.corpus, options.count)
    ours, theirs = run_notefold(folder, texts, options.program), run_reference(folder, texts)
    least = float((ours.vectors * theirs.vectors).sum(axis=1).min())
    print(f"Notefold: {ours}")
    print(f"sentence-transformers on {torch.get_num_threads()} threads: {theirs}")
    print(f"{theirs.seconds / ours.seconds:.2f} times as fast; least cosine {least:.6f}")
    return 0 if least > MIN_COSINE else 1


if __name__ == "__main__":
    sys.exit(main())
