#!/usr/bin/env python3
"""usage: export.py [TIMM_MODEL]

Export a pretrained ImageNet classifier to model.onnx and its class names to labels.txt, and print the flags with
which `minirt run` prepares a picture for it. Needs torch, timm and onnxscript, and downloads the weights.
"""

import sys
from pathlib import Path

import timm
import torch


def main() -> None:
    model = timm.create_model(sys.argv[1] if len(sys.argv) > 1 else "resnet18.a1_in1k", pretrained=True).eval()
    settings = timm.data.resolve_model_data_config(model)
    image = torch.zeros(1, *settings["input_size"])
    torch.onnx.export(
        model,
        (image,),
        "model.onnx",
        input_names=["image"],
        output_names=["logits"],
        external_data=False,
        verbose=False,
    )

    classes = timm.data.ImageNetInfo(timm.data.infer_imagenet_subset(model))
    labels = [classes.index_to_description(index) for index in range(classes.num_classes())]
    Path("labels.txt").write_text("\n".join(labels) + "\n", encoding="utf-8")

    mean, std = (",".join(map(str, settings[key])) for key in ("mean", "std"))
    print(f"--mean {mean} --std {std}")


if __name__ == "__main__":
    main()
