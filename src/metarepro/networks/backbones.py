"""Image networks with 640 pooled outputs. They are trained as plain classifiers, then frozen."""

from torch import Tensor, nn

FEATURES = 640


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)


def activation(channels: int) -> nn.Sequential:
    return nn.Sequential(nn.BatchNorm2d(channels), nn.ReLU(inplace=True))


def small(width: int) -> nn.Sequential:
    """Five convolutions, for CPUs. Pooling comes before batch norm, which then has a quarter of the work."""
    layers: list[nn.Module] = []
    for inputs, outputs in [(3, width), (width, 2 * width), (2 * width, 4 * width)]:
        layers += [convolution(inputs, outputs), nn.MaxPool2d(2, ceil_mode=True), activation(outputs)]
    layers += [convolution(4 * width, 4 * width), activation(4 * width)]
    layers += [convolution(4 * width, FEATURES, size=1), activation(FEATURES)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


class WideBlock(nn.Module):
    """The pre-activation block of a wide residual network (Zagoruyko and Komodakis 2016)."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.activate = activation(inputs)
        self.residual = nn.Sequential(
            convolution(inputs, outputs, stride=stride),
            activation(outputs),
            nn.Dropout(0.3),
            convolution(outputs, outputs),
        )
        self.shortcut = convolution(inputs, outputs, 1, stride) if inputs != outputs else None

    def forward(self, x: Tensor) -> Tensor:
        activated = self.activate(x)
        return self.residual(activated) + (self.shortcut(activated) if self.shortcut else x)


def wrn_28_10() -> nn.Sequential:
    layers: list[nn.Module] = [convolution(3, 16)]
    for inputs, outputs, stride in [(16, 160, 1), (160, 320, 2), (320, FEATURES, 2)]:
        layers += [WideBlock(inputs, outputs, stride), *(WideBlock(outputs, outputs, 1) for _ in range(3))]
    return nn.Sequential(*layers, activation(FEATURES), nn.AdaptiveAvgPool2d(1), nn.Flatten())
