#!/usr/bin/env python3
"""Export small networks of many kinds with seeded weights, and compare minirt with ONNX Runtime on them.

usage: architectures.py FOLDER [--minirt PATH] [--flags="--threads 1"] [--only NAME...]
needs: pip install onnx onnxscript onnxruntime torch torchvision timm transformers

They cover both of PyTorch's exporters, dynamic axes and float16. The first run exports them into FOLDER.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cases
import onnx
import timm
import torch
import torchvision
import transformers
from cases import Recipe, Sample
from torch import Tensor, nn

Call = tuple[Tensor, ...]
# A network and the inputs of some calls. An axis in which the calls differ is exported as dynamic.
Network = tuple[nn.Module, list[Call]]


class Calling(nn.Module):
    """Adapts a module that takes keywords or returns a structure."""

    def __init__(self, inner: nn.Module, function: Callable[..., Any]) -> None:
        super().__init__()
        self.inner, self.function = inner, function

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(self.inner, *inputs)


def noise(*shapes: tuple[int, ...]) -> list[Call]:
    return [(torch.randn(shape),) for shape in shapes]


def tokens(*shape: int) -> Tensor:
    return torch.randint(3, 1000, shape)


def liven(module: nn.Module, call: Call) -> nn.Module:
    """Fresh networks have branches scaled to nothing and activations that die out, which would hide wrong results."""
    for name, parameter in module.named_parameters():
        if parameter.dim() == 1 and parameter.numel() > 1 and parameter.std() == 0:
            nn.init.uniform_(parameter, *((-0.1, 0.1) if "bias" in name else (0.5, 1.0)))
    module.eval()
    norms = [norm for norm in module.modules() if isinstance(norm, nn.BatchNorm2d)]
    if norms:
        for norm in norms:
            norm.train().momentum = None
        module(torch.randn(2, *call[0].shape[1:]))
    return module.eval()


def export(build: Callable[[], Network], path: Path, dynamo: bool, opset: int = 18) -> list[Sample]:
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    module, calls = build()
    names = [f"input_{index}" for index in range(len(calls[0]))]
    varying = [
        [axis for axis in range(group[0].dim()) if len({tensor.shape[axis] for tensor in group}) > 1]
        for group in zip(*calls, strict=True)
    ]
    options: dict[str, Any]
    if dynamo:
        shapes = tuple(dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in varying)
        options = {"dynamic_shapes": (shapes,) if isinstance(module, Calling) else shapes, "external_data": False}
    else:
        options = {"dynamic_axes": dict(zip(names, varying, strict=True))}
    with torch.no_grad():
        # The last call is the example, since the new exporter takes a size of 1 for a constant.
        torch.onnx.export(liven(module, calls[0]), calls[-1], path, input_names=names, dynamo=dynamo,
                          opset_version=opset, verbose=False, **options)
    feeds = ({name: tensor.numpy() for name, tensor in zip(names, call, strict=True)} for call in calls)
    return cases.samples_from_onnxruntime(path, feeds)


def in_float16(recipe: Recipe, path: Path) -> list[Sample]:
    from onnxruntime.transformers.float16 import convert_float_to_float16

    calls = [inputs for inputs, _ in recipe(path)]
    onnx.save(convert_float_to_float16(onnx.load(path), keep_io_types=True), path)
    # Runtimes differ in where they round to float16.
    path.with_name("tolerance.txt").write_text("1e-2\n")
    return cases.samples_from_onnxruntime(path, calls)


def classifier(name: str, size: int = 224, batches: tuple[int, ...] = (1,), **options: Any) -> Callable[[], Network]:
    return lambda: (timm.create_model(name, **options), noise(*((batch, 3, size, size) for batch in batches)))


def deeplab() -> Network:
    module = torchvision.models.segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None)
    return Calling(module, lambda net, x: net(x)["out"]), noise((1, 3, 256, 256), (2, 3, 97, 131))


def detections(net: nn.Module, images: Tensor) -> tuple[Tensor, ...]:
    return tuple(net(list(images))[0].values())


def mask_rcnn() -> Network:
    """With its post-processing: TopK, RoiAlign, NonMaxSuppression, and a Loop that pastes the masks."""
    detection = torchvision.models.detection
    backbone = detection.backbone_utils.resnet_fpn_backbone(backbone_name="resnet18", weights=None)
    module = detection.MaskRCNN(backbone, num_classes=4, min_size=128, max_size=160, rpn_post_nms_top_n_test=20,
                                box_detections_per_img=4)
    return Calling(module, detections), noise((1, 3, 128, 160), (1, 3, 100, 120))


def ssdlite() -> Network:
    module = torchvision.models.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None, num_classes=4,
                                                                        detections_per_img=8, topk_candidates=20)
    return Calling(module, detections), noise((1, 3, 320, 320))


def segformer() -> Network:
    module = transformers.SegformerForSemanticSegmentation(transformers.SegformerConfig(num_labels=19))
    return Calling(module, lambda net, x: net(x).logits), noise((1, 3, 256, 256), (2, 3, 96, 160))


def decoder(config: Any, heads: int, last_batch: int) -> Network:
    """Takes and returns its cache of keys and values, which is empty in one call."""

    def step(net: nn.Module, ids: Tensor, mask: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        cache = transformers.DynamicCache()
        for layer in range(config.num_hidden_layers):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = net(input_ids=ids, attention_mask=mask, past_key_values=cache, use_cache=True).logits
        return logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))

    def call(batch: int, length: int, past: int) -> Call:
        cache = (torch.randn(batch, heads, past, 64) for _ in range(2 * config.num_hidden_layers))
        return tokens(batch, length), torch.ones(batch, past + length, dtype=torch.int64), *cache

    module = transformers.AutoModelForCausalLM.from_config(config)
    return Calling(module, step), [call(1, 1, 100), call(1, 20, 0), call(last_batch, 5, 7)]


def gpt2() -> Network:
    config = transformers.GPT2Config(n_layer=3, n_embd=384, n_head=6, vocab_size=8000, bos_token_id=1, eos_token_id=2)
    return decoder(config, heads=6, last_batch=2)


def llama() -> Network:
    config = transformers.LlamaConfig(num_hidden_layers=2, hidden_size=384, intermediate_size=1024, vocab_size=8000,
                                      num_attention_heads=6, num_key_value_heads=2)
    # ONNX Runtime refuses the exported RotaryEmbedding on larger batches.
    return decoder(config, heads=2, last_batch=1)


def t5_encoder() -> Network:
    config = transformers.T5Config(num_layers=3, d_model=256, d_ff=1024, num_heads=4, vocab_size=1000)
    module = Calling(transformers.T5EncoderModel(config), lambda net, ids: net(ids).last_hidden_state)
    return module, [(tokens(1, 64),), (tokens(2, 9),)]


def wav2vec2() -> Network:
    config = transformers.Wav2Vec2Config(num_hidden_layers=2, hidden_size=256, num_attention_heads=4,
                                         intermediate_size=1024, conv_dim=(256,) * 7)
    return Calling(transformers.Wav2Vec2ForCTC(config), lambda net, x: net(x).logits), noise((1, 16000), (2, 5001))


def text_reader() -> Network:
    """Convolutions, then recurrent layers along the width."""

    def read(net: nn.ModuleList, image: Tensor) -> Tensor:
        features, lstm, gru, head = net
        return head(gru(lstm(features(image).flatten(1, 2).permute(2, 0, 1))[0])[0]).log_softmax(2)

    stages = [(nn.Conv2d(a, b, 3, padding=1), nn.PReLU(b), nn.MaxPool2d(2)) for a, b in ((1, 32), (32, 64), (64, 64))]
    layers = [nn.Sequential(*(layer for stage in stages for layer in stage)), nn.LSTM(256, 128, 2, bidirectional=True),
              nn.GRU(256, 128), nn.Linear(128, 97)]
    return Calling(nn.ModuleList(layers), read), noise((1, 1, 32, 256), (1, 1, 32, 72))


def style_transfer() -> Network:
    def block(cin: int, cout: int, size: int, stride: int) -> list[nn.Module]:
        return [nn.ReflectionPad2d(size // 2), nn.Conv2d(cin, cout, size, stride), nn.InstanceNorm2d(cout, affine=True),
                nn.LeakyReLU()]

    module = nn.Sequential(*block(3, 16, 7, 1), *block(16, 32, 3, 2), *block(32, 64, 3, 2), *block(64, 64, 3, 1),
                           nn.ConvTranspose2d(64, 32, 3, 2, 1, 1), nn.GroupNorm(8, 32), nn.Mish(),
                           nn.Conv2d(32, 12, 3, padding=1), nn.PixelShuffle(2), nn.Tanh())
    return module, noise((1, 3, 224, 224), (2, 3, 60, 84))


traced = partial(export, dynamo=False, opset=17)
captured = partial(export, dynamo=True)

RECIPES: dict[str, Recipe] = {
    "convnext": partial(captured, classifier("convnext_atto", batches=(1, 2)), opset=20),
    "swin": partial(traced, classifier("swin_tiny_patch4_window7_224", batches=(1, 2), embed_dim=48, depths=(2,) * 4)),
    "mobilevit": partial(traced, classifier("mobilevit_xxs", 256), opset=14),
    "regnet": partial(traced, classifier("regnety_002"), opset=11),
    "densenet": partial(traced, classifier("densenet121", block_config=(3, 4, 6, 4)), opset=9),
    "efficientnet_float16": partial(in_float16, partial(traced, classifier("tf_efficientnet_lite0"))),
    "deeplab": partial(traced, deeplab),
    "segformer": partial(traced, segformer),
    "ssdlite": partial(traced, ssdlite),
    "mask_rcnn": partial(traced, mask_rcnn, opset=11),
    "style_transfer": partial(traced, style_transfer, opset=13),
    "text_reader": partial(traced, text_reader),
    "wav2vec2": partial(traced, wav2vec2),
    "t5_encoder": partial(traced, t5_encoder),
    "gpt2": partial(captured, gpt2),
    "llama": partial(captured, llama, opset=23),
}

if __name__ == "__main__":
    sys.exit(cases.main(__doc__, RECIPES))
