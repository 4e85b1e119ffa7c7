"""Three networks that need no PyTorch, as text for `gpu_probe make-case`. tests/support/graph_text.h has the syntax."""

import math
from collections.abc import Callable


class GraphText:
    """Its weights are scaled so that activations neither die out nor grow."""

    def __init__(self, *shape: int) -> None:
        self.lines = ["opset 17", f"input x: float32{list(shape)}"]
        self.channels = {"x": shape[1]}

    def node(self, operator: str, *arguments: str) -> str:
        name = f"t{len(self.lines)}"
        self.lines.append(f"{name} = {operator}({', '.join(arguments)})")
        self.channels[name] = self.channels[arguments[0]]
        return name

    def weight(self, shape: list[int], fan_in: float) -> str:
        name, bound = f"w{len(self.lines)}", math.sqrt(3 / fan_in)
        self.lines.append(f"const {name}: float32{shape} = random({-bound:.6f}, {bound:.6f})")
        return name

    def bias(self, length: int) -> str:
        return f"float32[{length}] random(-0.05, 0.05)"

    def conv(self, x: str, outputs: int, size: int = 1, stride: int = 1, groups: int = 1, relu: bool = True) -> str:
        inputs = self.channels[x] // groups
        # A Relu drops half of the signal.
        fan_in = inputs * size * size / (2 if relu else 1)
        weights = self.weight([outputs, inputs, size, size], fan_in), self.bias(outputs)
        y = self.node("Conv", x, *weights, f"strides={[stride] * 2}", f"pads={[size // 2] * 4}", f"group={groups}")
        self.channels[y] = outputs
        return self.relu(y) if relu else y

    def relu(self, x: str) -> str:
        return self.node("Relu", x)

    def dense(self, x: str, inputs: int, outputs: int) -> str:
        return self.node("Add", self.node("MatMul", x, self.weight([inputs, outputs], inputs)), self.bias(outputs))

    def reshape(self, x: str, *shape: int) -> str:
        return self.node("Reshape", x, f"int64[{len(shape)}]{{{','.join(map(str, shape))}}}")

    def classify(self, x: str, classes: int) -> str:
        return self.dense(self.node("Flatten", self.node("GlobalAveragePool", x)), self.channels[x], classes)

    def text(self, output: str) -> str:
        return "\n".join([*self.lines, f"output {output}"])


def mobile(tiny: bool) -> str:
    """The layers of a MobileNetV2."""
    side, first, last, classes = (16, 8, 32, 10) if tiny else (224, 32, 1280, 1000)
    # Expansion, channels, blocks and stride.
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    graph = GraphText(1, 3, side, side)
    x = graph.conv("x", first, 3, 2)
    for expansion, channels, blocks, stride in stages[:2] if tiny else stages:
        for block in range(blocks):
            wide = expansion * graph.channels[x]
            y = graph.conv(x, wide) if expansion > 1 else x
            y = graph.conv(graph.conv(y, wide, 3, 1 if block else stride, wide), channels, relu=False)
            x = graph.node("Add", x, y) if block else y
    return graph.text(graph.classify(graph.conv(x, last), classes))


def residual(tiny: bool) -> str:
    """The layers of a ResNet-18."""
    side, widths, classes = (16, [16, 32], 10) if tiny else (224, [64, 128, 256, 512], 1000)
    graph = GraphText(1, 3, side, side)
    x = graph.conv("x", widths[0], 7, 2)
    x = graph.node("MaxPool", x, "kernel_shape=[3,3]", "strides=[2,2]", "pads=[1,1,1,1]")
    for width in sorted(widths * 2):
        stride = width // graph.channels[x]
        y = graph.conv(graph.conv(x, width, 3, stride), width, 3, relu=False)
        x = graph.relu(graph.node("Add", y, graph.conv(x, width, 1, stride, relu=False) if stride > 1 else x))
    return graph.text(graph.classify(x, classes))


def encoder(tiny: bool) -> str:
    """The layers of a transformer's encoder."""
    tokens, heads, size, layers = (9, 2, 16, 1) if tiny else (197, 6, 64, 6)
    width = heads * size
    graph = GraphText(1, tokens, width)

    def normalized(x: str) -> str:
        return graph.node("LayerNormalization", x, f"float32[{width}] random(0.5, 1)", graph.bias(width))

    def by_head(x: str, order: list[int]) -> str:
        return graph.node(
            "Transpose", graph.reshape(graph.dense(x, width, width), 1, tokens, heads, size), f"perm={order}"
        )

    x = "x"
    for _ in range(layers):
        y = normalized(x)
        scores = graph.node("MatMul", by_head(y, [0, 2, 1, 3]), by_head(y, [0, 2, 3, 1]))
        weights = graph.node("Softmax", graph.node("Mul", scores, f"float32[]{{{size**-0.5}}}"))
        y = graph.node("Transpose", graph.node("MatMul", weights, by_head(y, [0, 2, 1, 3])), "perm=[0,2,1,3]")
        x = graph.node("Add", x, graph.dense(graph.reshape(y, 1, tokens, width), width, width))
        y = graph.relu(graph.dense(normalized(x), width, 4 * width))
        x = graph.node("Add", x, graph.dense(y, 4 * width, width))
    return graph.text(x)


# The first is the small network that is tried before all others.
RECIPES: dict[str, Callable[[bool], str]] = {"mobile": mobile, "residual": residual, "encoder": encoder}
