"""The networks of the benchmark, as ONNX models with seeded random weights."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


class _Network:
    """Collects nodes and weights. Each layer takes and returns the name of a tensor."""

    def __init__(self, *input_shape: int) -> None:
        self._input_shape = input_shape
        self._nodes, self._weights = [], []
        self._random = np.random.default_rng(1)

    def node(self, kind: str, *operands, **attributes) -> str:
        """An operand is the name of a tensor, or an array, which becomes a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        result = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def _constant(self, array) -> str:
        name = f"weight_{len(self._weights)}"
        self._weights.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def random(self, *shape: int, scale: float = 0.1):
        return self._random.normal(0, scale, shape).astype(np.float32)

    def linear(self, x: str, inputs: int, outputs: int) -> str:
        product = self.node("MatMul", x, self.random(inputs, outputs, scale=inputs**-0.5))
        return self.node("Add", product, self.random(outputs))

    def convolution(self, x: str, inputs: int, outputs: int, size: int, stride: int = 1) -> str:
        filters = self.random(outputs, inputs, size, size, scale=inputs**-0.5 / size)
        window = {"kernel_shape": [size, size], "strides": [stride, stride]}
        return self.node("Conv", x, filters, self.random(outputs), pads=[size // 2] * 4, **window)

    def add_and_normalize(self, x: str, y: str, width: int) -> str:
        scale, shift = self.random(width, scale=1), self.random(width)
        return self.node("LayerNormalization", self.node("Add", x, y), scale, shift)

    def finish(self, result: str) -> onnx.ModelProto:
        given = helper.make_tensor_value_info("input", onnx.TensorProto.FLOAT, self._input_shape)
        made = helper.make_tensor_value_info(result, onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "network", [given], [made], self._weights)
        model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])
        return onnx.shape_inference.infer_shapes(model)


def mlp(rows: int = 100, widths: tuple[int, ...] = (784, 500, 300, 10)) -> onnx.ModelProto:
    net = _Network(rows, widths[0])
    x = net.linear("input", *widths[:2])
    for inputs, outputs in zip(widths[1:], widths[2:], strict=False):
        x = net.linear(net.node("Relu", x), inputs, outputs)
    return net.finish(x)


def encoder(tokens: int = 37, heads: int = 12, head: int = 32, layers: int = 6) -> onnx.ModelProto:
    """A transformer encoder, by default of MiniLM's sizes."""
    width = heads * head
    net, x = _Network(1, tokens, width), "input"

    def by_head(x: str, *order: int) -> str:
        split = net.node("Reshape", net.linear(x, width, width), [1, tokens, heads, head])
        return net.node("Transpose", split, perm=order)

    for _ in range(layers):
        scores = net.node("MatMul", by_head(x, 0, 2, 1, 3), by_head(x, 0, 2, 3, 1))
        attention = net.node("Softmax", net.node("Mul", scores, np.float32(head**-0.5)))
        values = net.node("MatMul", attention, by_head(x, 0, 2, 1, 3))
        by_token = net.node("Transpose", values, perm=[0, 2, 1, 3])
        joined = net.node("Reshape", by_token, [1, tokens, width])
        x = net.add_and_normalize(x, net.linear(joined, width, width), width)
        hidden = net.node("Gelu", net.linear(x, width, 4 * width))
        x = net.add_and_normalize(x, net.linear(hidden, 4 * width, width), width)
    return net.finish(x)


def resnet18() -> onnx.ModelProto:
    """ResNet-18, with each batch norm folded into its convolution."""
    net, channels = _Network(1, 3, 224, 224), 64
    stem = net.node("Relu", net.convolution("input", 3, channels, 7, stride=2))
    x = net.node("MaxPool", stem, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1])
    for growth in (1, 1, 2, 1, 2, 1, 2, 1):
        wider = channels * growth
        inner = net.node("Relu", net.convolution(x, channels, wider, 3, stride=growth))
        shortcut = net.convolution(x, channels, wider, 1, stride=growth) if growth > 1 else x
        x = net.node("Relu", net.node("Add", net.convolution(inner, wider, wider, 3), shortcut))
        channels = wider
    features = net.node("Flatten", net.node("GlobalAveragePool", x))
    return net.finish(net.linear(features, channels, 1000))


NETWORKS = {
    "An MLP, 784-500-300-10, on 100 rows": mlp,
    "An encoder of MiniLM's sizes, on 37 tokens": encoder,
    "ResNet-18, on one 224x224 image": resnet18,
}
