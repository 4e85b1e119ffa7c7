"""The pieces of random graphs, chosen to provoke fusions and views. Each takes a tensor and gives another."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from random_graph import Graph

WIDTHS = [1, 2, 3, 4, 5, 8, 8, 12, 16, 16, 17, 24, 32, 33, 48, 64]
UNARY = "Relu Relu Sigmoid Tanh LeakyRelu HardSigmoid Elu Softplus Softsign Abs Neg Erf Selu Identity Sin".split()


def activation(g: Graph, x: str) -> str:
    return g.pick(
        [lambda: g.op(g.pick(UNARY), x)] * 5
        + 3
        * [
            lambda: g.op(
                "BatchNormalization", x, *g.numbers.uniform([[-2.0], [-1.0], [-1.0], [0.3]], 2, (4, g.dims(x)[1]))
            )
        ]
        + [
            lambda: g.op("Clip", x, g.pick([0.0, -1.0, ""]), g.pick([6.0, 0.5])),
            lambda: g.op("Min", g.op("Max", x, g.pick([0.0, [-0.5], 2.0])), 1.0),
            lambda: g.op("Mul", x, g.op("Sigmoid", g.op("Mul", x, g.pick([1.0, 1.702, -2.0])))),
            lambda: g.op("Div", g.op("Mul", x, g.op("Clip", g.op("Add", x, 3.0), 0.0, 6.0)), g.pick([6.0, 6.0, 5.0])),
            lambda: g.op(
                "Mul", g.op("Mul", x, 0.5), g.op("Add", g.op("Erf", g.op("Div", x, 2**0.5)), g.pick([1.0, 2.0]))
            ),
            lambda: g.op("PRelu", x, g.weight(*[g.pick([1, size or 1]) for size in g.dims(x)[1:]])),
            lambda: g.op("Where", g.op("Not", g.op("Less", g.like(x), 0.1)), x, g.pick([0.0, g.like(x)])),
        ]
    )()


def binary(g: Graph, x: str) -> str:
    shape = [g.pick([1, size or 1]) for size in g.dims(x)[g.between(0, 3) :]]
    other = g.pick(
        [
            lambda: g.like(x),
            lambda: g.like(x),
            lambda: g.weight(*shape),
            lambda: g.pick(g.pool),
            lambda: g.pick([0.0, 1.0, -0.5, [[[[1.0]]]], [[[[[2.0]]]]]]),
            lambda: g.reduce("ReduceMean", g.like(x), [g.axis(x)]),
        ]
    )()
    return g.op(g.pick("Add Add Add Add Mul Mul Sub Max Min Sum Mean".split()), *g.random.sample([x, other], 2))


def epilogue(g: Graph, x: str) -> str:
    for _ in range(g.between(0, 3)):
        x = g.pick([activation, binary])(g, x)
    return x


def convolution(g: Graph, x: str, form: str = "") -> str:
    width, rank = g.dims(x)[1], min(len(g.dims(x)) - 2, 3)
    form = form or g.pick(["point", "depth", "three", "any", "any", "transposed"])
    divisors = [n for n in range(1, width + 1) if width % n == 0]
    group = {"depth": width, "point": 1, "three": 1}.get(form, g.pick([1, g.pick(divisors)]))
    out = group * g.pick([1, 1, 1, 2] if group == width > 1 else WIDTHS[:9] if group > 1 else [*WIDTHS, width, width])
    kernel = {"point": [1] * rank, "three": [3] * rank}.get(
        form, g.pick([[3] * rank, g.random.choices([1, 2, 3, 4, 5, 7], k=rank)])
    )
    window: dict[str, Any] = {"pads": [size // 2 for size in kernel] * 2}
    if g.chance(0.4):
        window = {
            "pads": g.random.choices([0, 0, 1, 2, 3], k=2 * rank),
            "strides": g.random.choices([1, 2, 2, 3], k=rank),
            "dilations": g.random.choices([1, 1, 1, 2], k=rank),
        }
    elif g.chance(0.2) and form != "transposed":
        window = {"auto_pad": g.pick(["SAME_UPPER", "SAME_LOWER", "VALID"]), "strides": [g.between(1, 2)] * rank}
    shape = (width, out // group) if form == "transposed" else (out, width // group)
    weight = g.weight(*shape, *kernel, terms=width // group * int(np.prod(kernel)))
    return epilogue(
        g,
        g.op(
            "ConvTranspose" if form == "transposed" else "Conv",
            x,
            weight,
            *[g.weight(out)][: g.between(0, 1)],
            group=group,
            **window,
        ),
    )


def mobile_block(g: Graph, x: str) -> str:
    y = g.code(convolution(g, g.code(convolution(g, x, g.pick(["point", "three"]))), "depth"))
    if g.chance(0.3):
        y = g.op("Mul", y, g.op("Sigmoid", g.op("GlobalAveragePool", y)))
    return convolution(g, y, "point")


def concat(g: Graph, x: str) -> str:
    parts = [g.pick([lambda _, y: y, activation, binary])(g, g.pick([x, g.like(x)])) for _ in range(g.between(1, 3))]
    y = g.op("Concat", *g.random.sample([x, *parts], len(parts) + 1), axis=g.pick([1, g.axis(x)]))
    if g.chance(0.3):  # a channel shuffle
        halves = g.op("Reshape", y, [-1, 2, g.dims(y)[1] // 2, *g.dims(y)[2:]])
        y = g.op("Reshape", g.op("Transpose", halves, perm=[0, 2, 1, 3, 4]), [-1, *g.dims(y)[1:]])
    return y


def view(g: Graph, x: str) -> str:
    axis, dims = g.pick([1, g.axis(x)]), g.dims(x)
    rank, cut = len(dims), g.between(1, max(1, dims[axis] - 1))
    y = g.pick(
        [
            lambda: g.op("Transpose", x, perm=g.random.sample(range(rank), rank)),
            lambda: g.op("Split", x, [cut, dims[axis] - cut], axis=axis, outputs=2),
            lambda: g.op("Slice", x, [g.between(-5, 3)], [g.pick([-1, 4, 2**62])], [axis], [g.pick([1, 1, 2, 3])]),
            lambda: g.op("Slice", x, [g.pick([-1, -2, 3])], [g.pick([0, -(2**62)])], [axis], [g.pick([-1, -2])]),
            lambda: g.op(
                "Reshape", x, g.pick([[0, 0, -1], [0, -1], [0, 2, -1, dims[-1]], [-1, dims[-1]], [0, 0, -1, 1]])
            ),
            lambda: g.op("Reshape", g.op("Flatten", x, axis=axis), g.op("Shape", x)),
            lambda: g.op("Squeeze", g.op("Unsqueeze", x, [axis]), [g.axis(x)]),
            lambda: g.op("Expand", g.reduce("ReduceMax", x, [axis]), g.op("Shape", x)),
            lambda: g.op("Gather", x, g.pick([0, -1, [0], [1, 0, -1], [0, 1, 2]]), axis=axis),
            lambda: g.op("Tile", x, g.random.choices([1, 1, 2], k=rank)),
            lambda: g.op(
                "Pad", x, [g.pick([0, 1, 1, 2, -1]) * (k % rank > 1) for k in range(2 * rank)], g.pick(["", 0.0, 0.5])
            ),
            lambda: g.op(
                "Pad", x, g.random.choices([0, 0, 1], k=2 * rank), mode=g.pick(["constant", "edge", "reflect"])
            ),
            lambda: g.op("DepthToSpace", x, blocksize=2, mode=g.pick(["DCR", "CRD"])),
            lambda: g.op("SpaceToDepth", x, blocksize=2),
        ]
    )()
    return view(g, y) if g.chance(0.3) else y


def resample(g: Graph, x: str) -> str:
    rank = len(g.dims(x)) - 2
    kernel = [min(g.pick([1, 2, 3, 3, 5]), *(values[x].shape[2 + k] for values in g.sets)) for k in range(rank)]
    window: dict[str, Any] = {
        "kernel_shape": kernel,
        "strides": g.random.choices([1, 2, 2, 3], k=rank),
        "ceil_mode": g.between(0, 1),
        "pads": [g.between(0, size // 2) for size in kernel * 2],
    }
    return g.pick(
        [
            lambda: g.op("MaxPool", x, **window),
            lambda: g.op(g.pick(["GlobalAveragePool", "GlobalMaxPool"]), x),
            lambda: g.op("AveragePool", x, **window | {"ceil_mode": 0}, count_include_pad=g.between(0, 1)),
            lambda: g.op(
                "Resize",
                x,
                "",
                [1, 1, *g.random.choices([0.5, 1.0, 2.0, 2.0, 4.0], k=rank)],
                mode=g.pick(["nearest", "linear"]),
                nearest_mode=g.pick(["floor", "round_prefer_floor"]),
                coordinate_transformation_mode=g.pick(["half_pixel", "asymmetric"]),
            ),
        ]
    )()


def product(g: Graph, x: str) -> str:
    depth, out = g.dims(x)[-1], g.pick(WIDTHS)
    return epilogue(
        g,
        g.pick(
            [lambda: g.op("MatMul", x, g.weight(depth, out, terms=depth, axis=1))] * 3
            + [
                lambda: g.op(
                    "Gemm",
                    g.op("Flatten", x, axis=-1),
                    g.weight(out, depth, terms=depth),
                    g.weight(out),
                    transB=1,
                    alpha=g.pick([1.0, 0.5]),
                    beta=g.pick([1.0, 2.0]),
                ),
                lambda: g.op("MatMul", g.weight(out, g.dims(x)[-2], terms=g.dims(x)[-2]), x),
                lambda: g.op("MatMul", x, g.weight(depth, terms=depth)),
                lambda: g.op(
                    "Einsum", x, g.like(x), equation=g.pick(["bik,bjk->bij", "bhik,bhjk->bhji", "bhki,bhkj->bhij"])
                ),
            ]
        )(),
    )


def attention(g: Graph, x: str) -> str:
    depth, split = g.dims(x)[-1], len(g.dims(x)) == 3 and g.dims(x)[-1] % 2 == 0 and g.chance(0.7)
    q, k, v = (g.op("Add", g.op("MatMul", x, g.weight(depth, depth, terms=depth)), g.weight(depth)) for _ in range(3))
    if split:
        q, k, v = (g.op("Transpose", g.op("Reshape", y, [0, 0, 2, -1]), perm=[0, 2, 1, 3]) for y in (q, k, v))
    rank = len(g.dims(q))
    scores = g.op(
        "Div", g.op("MatMul", q, g.op("Transpose", k, perm=[*range(rank - 2), rank - 1, rank - 2])), depth**0.5
    )
    y = g.op(
        "MatMul", g.op("Softmax", binary(g, scores) if g.chance(0.6) else scores, axis=g.pick([-1, -1, -1, -2])), v
    )
    return g.op("Reshape", g.op("Transpose", y, perm=[0, 2, 1, 3]), [0, 0, -1]) if split else y


def normalization(g: Graph, x: str) -> str:
    dims, axis = g.dims(x), g.axis(x)

    def spelled_out() -> str:
        centered = g.op("Sub", x, g.reduce("ReduceMean", x, axes := [g.pick([-1, -1, axis])]))
        root = g.op("Sqrt", g.op("Add", g.reduce("ReduceMean", g.op("Pow", centered, 2.0), axes), 1e-3))
        return g.op("Add", g.op("Mul", g.op("Div", centered, root), g.weight(dims[-1])), g.weight(dims[-1]))

    kind = "Reduce" + g.pick("Mean Sum Max Min L1 L2 SumSquare LogSumExp".split())
    return g.pick(
        [
            spelled_out,
            lambda: g.op(g.pick(["Softmax", "LogSoftmax"]), x, axis=axis),
            lambda: g.op("CumSum", x, axis),
            lambda: g.op("LayerNormalization", x, g.weight(*dims[axis:]), axis=axis, epsilon=1e-3),
            lambda: g.op("InstanceNormalization", x, g.weight(dims[1]), g.weight(dims[1]), epsilon=1e-3),
            lambda: g.reduce(kind, x, g.random.sample(range(len(dims)), g.between(1, 2)), g.between(0, 1)),
        ]
    )()


PATTERNS: Sequence[Callable[[Graph, str], str]] = (
    [convolution] * 4
    + [view] * 4
    + [concat, binary, resample, product] * 2
    + [mobile_block, activation, epilogue, attention, normalization, normalization]
)


def make_graph(seed: int) -> Graph:
    g = Graph(seed)
    image = [[1, 1, 1, 2, 3], WIDTHS, range(1, 24), range(1, 24)]
    axes = g.pick([image, image, image, image[:3], [range(1, 4), range(1, 40), WIDTHS], [range(1, 40), WIDTHS]])
    sizes = [
        [g.pick(axis) for _ in g.sets] if axis is not WIDTHS and g.chance(0.7) else [g.pick(axis)] * len(g.sets)
        for axis in axes
    ]
    g.pool = [g.code(g.feed(zip(*sizes, strict=True)))]
    for _ in range(g.between(2, 9)):
        x, count = g.pool[-1] if g.chance(0.7) else g.pick(g.pool), len(g.nodes)
        try:
            g.pool.append(g.code(g.pick(PATTERNS)(g, x)))
        except (IndexError, ValueError):  # the pattern does not suit x
            del g.nodes[count:]
    read = {name for node, _ in g.nodes for name in node.input}
    g.outputs = [
        name
        for node, _ in g.nodes
        for name in node.output
        if g.chance(0.04 if name in read else 1 if name in g.pool else 0.5)
    ]
    return g
