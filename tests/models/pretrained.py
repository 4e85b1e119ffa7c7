#!/usr/bin/env python3
"""Run pretrained models from Hugging Face with minirt, and compare each with its own framework.

usage: pretrained.py FOLDER [--minirt PATH] [--flags="--threads 1"] [--only NAME...]
needs: pip install onnx onnxscript onnxruntime torch timm transformers

The first run downloads and exports the models into FOLDER, with the framework's results. Later runs reuse them.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import cases
import numpy as np
from cases import Arrays, Sample

SENTENCE = "A small runtime should give the same answers as the framework that trained the model. "
# "Hello world, this is a test." in the voice's phonemes.
PHONEMES = "həlˈoʊ wˈɜːld, ðɪs ɪz ɐ tˈɛst."


def pattern(*shape: int) -> np.ndarray:
    """Seeded waves and noise, in about the range of a normalized image or spectrogram."""
    random = np.random.default_rng(0)
    rows, columns = np.indices(shape[-2:])
    phase = random.uniform(0, 6, (*shape[:-2], 1, 1))
    waves = np.sin(rows / 17 + phase) * np.cos(columns / 29 - phase)
    return (waves + random.normal(0, 0.3, shape)).astype(np.float32)


def export_from_torch(module: Any, path: Path, name: str, inputs: list[np.ndarray], dynamic: bool) -> list[Sample]:
    """Exports a module of one input with PyTorch's default exporter, with a dynamic batch if asked."""
    import torch

    def outputs_for(array: np.ndarray) -> list[np.ndarray]:
        result = module(torch.from_numpy(array))
        return [tensor.numpy() for tensor in ([result] if torch.is_tensor(result) else result.to_tuple())]

    module.eval()
    with torch.no_grad():
        shapes = ({0: torch.export.Dim("batch")},) if dynamic else None
        example = (torch.from_numpy(inputs[0]),)
        torch.onnx.export(module, example, path, input_names=[name], dynamic_shapes=shapes, verbose=False)
        return [({name: array}, outputs_for(array)) for array in inputs]


def resnet18(path: Path) -> list[Sample]:
    import timm

    module = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
    return export_from_torch(module, path, "image", [pattern(batch, 3, 224, 224) for batch in (2, 1)], dynamic=True)


def detr(path: Path) -> list[Sample]:
    from transformers import DetrForObjectDetection

    module = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    return export_from_torch(module, path, "pixel_values", [pattern(1, 3, 480, 640)], dynamic=False)


def whisper_encoder(path: Path) -> list[Sample]:
    from transformers import WhisperModel

    module = WhisperModel.from_pretrained("openai/whisper-tiny").get_encoder()
    return export_from_torch(module, path, "input_features", [pattern(1, 80, 3000)], dynamic=False)


def minilm(path: Path) -> list[Sample]:
    """The published ONNX file, beside PyTorch on the weights that it was converted from."""
    import torch
    from huggingface_hub import hf_hub_download
    from transformers import AutoModel, AutoTokenizer

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
    tokenizer = AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    module = AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2").eval()
    samples = []
    for length, texts in [(3, ["Hello"]), (17, [SENTENCE]), (128, [SENTENCE * 9, SENTENCE]), (512, [SENTENCE * 40])]:
        tokens = tokenizer(texts, max_length=length, padding="max_length", truncation=True, return_tensors="pt",
                           return_token_type_ids=True)
        with torch.no_grad():
            expected = module(**tokens).last_hidden_state.numpy()
        samples.append(({name: tensor.numpy() for name, tensor in tokens.items()}, [expected]))
    return samples


def piper(path: Path) -> list[Sample]:
    """A voice with both noise scales at 0, beside ONNX Runtime, on which Piper itself runs."""
    from huggingface_hub import hf_hub_download

    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    shutil.copyfile(hf_hub_download("rhasspy/piper-voices", voice), path)
    ids = json.loads(Path(hf_hub_download("rhasspy/piper-voices", voice + ".json")).read_bytes())["phoneme_id_map"]

    def inputs_for(phonemes: str) -> Arrays:
        tokens = [ids[symbol][0] for symbol in "_".join(f"^{phonemes}$")]
        return {"input": np.array([tokens], np.int64), "input_lengths": np.array([len(tokens)], np.int64),
                "scales": np.array([0, 1, 0], np.float32)}

    return cases.samples_from_onnxruntime(path, map(inputs_for, (PHONEMES, PHONEMES.split()[0])))


if __name__ == "__main__":
    sys.exit(cases.main(__doc__, {make.__name__: make for make in (resnet18, detr, minilm, whisper_encoder, piper)}))
