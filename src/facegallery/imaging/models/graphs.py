"""Writes dlib's two networks as ONNX graphs in float32, and the ResNet also in 8-bit integers.

Both take uint8 pixels of shape (n, height, width, 3). Import this only to convert: `onnx` is slow
to load.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from facegallery.imaging.models.dlib_file import Layer

_MICROSOFT = "com.microsoft"  # ONNX Runtime's own operators


@dataclass(frozen=True, slots=True)
class _Tensor:
    name: str
    scale: float = 1.0  # in 8 bits, value = scale * (byte - zero)
    zero: int = 0


class FloatGraph:
    """Builds a float32 graph, and lists the tensors whose ranges an 8-bit one must know."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self.activations: list[str] = []

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add an operator. An input that is not a tensor's name is a constant."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self._constants.append(
                    numpy_helper.from_array(np.asarray(value), f"c{len(self._constants)}")
                )
            names.append(value if isinstance(value, str) else self._constants[-1].name)
        output = f"t{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def first(self, layer: Layer) -> _Tensor:
        """Apply the first convolution to the pixels."""
        planes = self.node("Transpose", "pixels", perm=[0, 3, 1, 2])
        return self.conv(_Tensor(self.node("Cast", planes, to=TensorProto.FLOAT)), layer)

    def conv(self, x: _Tensor, layer: Layer, *, relu: bool = True) -> _Tensor:
        """Convolve."""
        y = self.node("Conv", x.name, layer.weights, layer.biases, **_geometry(layer))
        return self._activation(self.node("Relu", y) if relu else y)

    def add(self, x: _Tensor, y: _Tensor) -> _Tensor:
        """Add, then rectify."""
        return self._activation(self.node("Relu", self.node("Add", x.name, y.name)))

    def halve(self, x: _Tensor) -> _Tensor:
        """Average 2x2 blocks."""
        return _Tensor(self.node("AveragePool", x.name, kernel_shape=[2, 2], strides=[2, 2]))

    def pad(self, x: _Tensor, *, channels: int = 0, side: int = 0) -> _Tensor:
        """Append zeros to the channels, rows and columns."""
        return _Tensor(self.node("Pad", x.name, _at_end(channels, side)))

    def floats(self, x: _Tensor) -> str:
        """Return the name of the tensor's values as float32."""
        return x.name

    def serialise(self, outputs: Sequence[str], side: int | None) -> bytes:
        """Return the ONNX file, for square input of the given side or for any size."""
        shape = ["n", side or "height", side or "width", 3]
        graph = helper.make_graph(
            self._nodes,
            "facegallery",
            [helper.make_tensor_value_info("pixels", TensorProto.UINT8, shape)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_MICROSOFT, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        return bytes(model.SerializeToString())

    def _activation(self, name: str) -> _Tensor:
        self.activations.append(name)
        return _Tensor(name)


class ByteGraph(FloatGraph):
    """Builds the same graph in 8 bits, given the lowest and highest value of each activation.

    The ranges are fixed, so a result never depends on the rest of its batch. A rectified tensor's
    range starts at zero, which makes saturation do the rectifying.
    """

    def __init__(self, ranges: Sequence[Sequence[float]]) -> None:
        super().__init__()
        self._ranges = iter(ranges)

    def first(self, layer: Layer) -> _Tensor:
        """Apply the first convolution to a chip of 150 px."""
        # The fast kernels want channels in fours, so each 2x2 block becomes one pixel of twelve
        # channels, and the convolution of stride 2 becomes one of stride 1.
        pairs = self.node("Reshape", "pixels", np.array([0, -1, 6]))
        order = np.arange(150 * 75).reshape(75, 2, 75).transpose(0, 2, 1).ravel()
        blocks = self.node("Gather", pairs, order, axis=1)  # twice as quick as a Transpose
        blocks = self.node("Reshape", blocks, np.array([0, 75, 75, 12]))
        filters, _, size, _ = layer.weights.shape
        half = (size + 1) // 2
        weights = np.pad(layer.weights, [(0, 0), (0, 0), (0, 1), (0, 1)])
        weights = weights.reshape(filters, 3, half, 2, half, 2).transpose(0, 3, 5, 1, 2, 4)
        folded = Layer(weights.reshape(filters, 12, half, half), layer.biases)
        return self.conv(_Tensor(self.node("Transpose", blocks, perm=[0, 3, 1, 2])), folded)

    def conv(self, x: _Tensor, layer: Layer, *, relu: bool = True) -> _Tensor:
        """Convolve, with one scale for each filter's weights."""
        y = self._next()
        steps = np.abs(layer.weights).max(axis=(1, 2, 3)) / np.float32(127)
        # A filter that training left near zero must not overflow its 32-bit bias.
        steps = np.maximum(steps, np.abs(layer.biases) / np.float32(x.scale * 2**29) + 1e-20)
        weights = np.rint(layer.weights / steps[:, None, None, None]).astype(np.int8)
        biases = np.rint(layer.biases / (steps * x.scale)).astype(np.int32)
        name = self.node(
            "QLinearConv",
            *_coded(x),
            *(weights, steps, np.zeros(len(steps), np.int8)),
            *_coded(y)[1:],
            biases,
            **_geometry(layer),
        )
        return replace(y, name=name)

    def add(self, x: _Tensor, y: _Tensor) -> _Tensor:
        """Add, then rectify."""
        total = self._next()
        inputs = (*_coded(x), *_coded(y), *_coded(total)[1:])
        return replace(total, name=self.node("QLinearAdd", *inputs, domain=_MICROSOFT))

    def halve(self, x: _Tensor) -> _Tensor:
        """Average 2x2 blocks."""
        name = self.node(
            "QLinearAveragePool",
            *_coded(x),
            *_coded(x)[1:],
            kernel_shape=[2, 2],
            strides=[2, 2],
            domain=_MICROSOFT,
        )
        return replace(x, name=name)

    def pad(self, x: _Tensor, *, channels: int = 0, side: int = 0) -> _Tensor:
        """Append zeros to the channels, rows and columns."""
        return replace(x, name=self.node("Pad", x.name, _at_end(channels, side), np.uint8(x.zero)))

    def floats(self, x: _Tensor) -> str:
        """Return the name of the tensor's values as float32."""
        return self.node("DequantizeLinear", *_coded(x))

    def _next(self) -> _Tensor:
        low, high = next(self._ranges)
        scale = (high - low) / 255
        return _Tensor("", scale, round(-low / scale))


def resnet(graph: FloatGraph, layers: Sequence[Layer]) -> list[str]:
    """Add the embedding network, and name its outputs: vectors (n, 128) and maps (n, 64, 8, 8).

    The map is the skip of the eighth block, which is halfway through.
    """
    stem, *convolutions, dense = layers
    x = graph.first(stem)
    x = replace(x, name=graph.node("MaxPool", x.name, kernel_shape=[3, 3], strides=[2, 2]))
    side, skips = 35, []
    for one, two in zip(convolutions[::2], convolutions[1::2], strict=True):
        if one.stride == 2 and side == 4:
            # One pixel is left, so only the kernel's centre meets anything but padding.
            two = replace(two, weights=two.weights[:, :, 1:2, 1:2], padding=0)
        y = graph.conv(graph.conv(x, one), two, relu=False)
        if one.stride == 2:
            # dlib pads the smaller operand of a sum with zeros.
            skips.append(x := graph.halve(x))
            filters, channels = one.weights.shape[:2]
            if filters > channels:
                x = graph.pad(x, channels=filters - channels)
            if side % 2 == 0:
                y = graph.pad(y, side=1)
            side //= 2
        x = graph.add(y, x)
    pooled = graph.node("GlobalAveragePool", graph.floats(x))
    vectors = graph.node("Flatten", graph.node("Conv", pooled, dense.weights))
    return [vectors, graph.floats(skips[1])]


def mmod(graph: FloatGraph, layers: Sequence[Layer]) -> str:
    """Add the detector, and return the name of its (n, 1, rows, columns) scores."""
    stem, *middle, last = layers
    x = graph.first(stem)
    for layer in middle:
        x = graph.conv(x, layer)
    return graph.floats(graph.conv(x, last, relu=False))


def _geometry(layer: Layer) -> dict[str, list[int]]:
    return {"strides": [layer.stride] * 2, "pads": [layer.padding] * 4}


def _at_end(channels: int, side: int) -> np.ndarray[Any, np.dtype[np.int64]]:
    return np.array([0, 0, 0, 0, 0, channels, side, side], np.int64)


def _coded(x: _Tensor) -> tuple[str, np.float32, np.uint8]:
    return x.name, np.float32(x.scale), np.uint8(x.zero)
