"""Every training run behind docs/performance.md. Runs of one group share a budget, in minutes of one core."""

from dataclasses import dataclass

SEGMENTATION_SETS = ("steel-masks", "magnetic-tile", "aitex")
SIMULATED, FEW_MASKS = "simulator", "steel-masks-90"
GENERATOR = "dcgan.boxes"
PRETRAINED = "wt-unetpp --encoder mobilenetv3_large_100"


@dataclass(frozen=True)
class Run:
    name: str
    data: str
    minutes: float
    options: tuple[str, ...]
    extra: str | None = None  # the run whose generator adds samples


def group(name, data, minutes, variants):
    return [
        Run(f"{name}.{label}", data, minutes, ("--arch", *options.split()))
        for label, options in variants.items()
    ]


CLASSIFIERS = {
    "ours": "efficientnetv2-mesh",
    "stock": "efficientnetv2-mesh --without split-shuffle,spa-down,stepped-head",
    "head": "efficientnetv2-mesh --without split-shuffle,spa-down",
    "efficientnetv2-s": "efficientnetv2 --no-pretrained",
    "mobilenetv3": "mobilenetv3 --no-pretrained",
    "vgg": "vgg --no-pretrained",
    "googlenet": "googlenet --no-pretrained",
}
WAVELETS = {
    "ours": "wt-unetpp",
    "plain": "wt-unetpp --without wavelet,attention,deconvolution",
    "wavelet": "wt-unetpp --without mci,attention,deconvolution",
    "mci": "wt-unetpp --without attention,deconvolution",
    "attention": "wt-unetpp --without deconvolution",
    "unet": "unet",
    "unetpp": "unetpp",
    "attention-unet": "attention-unet",
    "segnet": "segnet",
}
CUES = {
    "ours": "cunet",
    "no-mcue": "cunet --without mcue",
    "unet": "cunet --without mcue,se",
    "mobile-unet": "unet --encoder mobilenetv3_large_100",
}
ADVERSARIES = {
    "ours": "gan-unetpp",
    "unetpp": "gan-unetpp --without discriminator",
    "gan-unet": "gan-unetpp --without nesting",
    "unet": "gan-unetpp --without discriminator,nesting",
}
DETECTORS = {
    "ours": "faster-rcnn",
    "stock": "faster-rcnn --without precise-roi,cdiou,texture-suppression",
    "resnet50": "faster-rcnn --encoder resnet50",
    "resnext50": "faster-rcnn --encoder resnext50_32x4d",
}

TEXTURES = {"ours": "faster-rcnn", "plain": "faster-rcnn --without texture-suppression"}

RUNS = [
    *group("best", "steel-boxes", 20, {"detector": "faster-rcnn"}),
    *group("best", "steel-boxes", 4, {"classifier": "efficientnetv2-mesh"}),
    *(run for data in SEGMENTATION_SETS for run in group("best", data, 8, {data: PRETRAINED})),
    *group("classes", "steel-boxes", 1, CLASSIFIERS),
    *group("mesh", SIMULATED, 1, CLASSIFIERS),
    *group("wavelet", "steel-masks", 1.5, WAVELETS),
    *group("cues", "aitex", 2, CUES),
    *group("gan", "steel-masks", 1.5, {name: ADVERSARIES[name] for name in ("ours", "unetpp")}),
    *group("gan90", FEW_MASKS, 1.5, ADVERSARIES),
    *group("boxes", "steel-boxes", 2, DETECTORS),
    *group("texture", "aitex", 1.5, TEXTURES),
    *group("dcgan", "steel-boxes", 4, {"boxes": "dcgan"}),
    Run("boxes.generated", "steel-boxes", 2, ("--arch", "faster-rcnn"), GENERATOR),
    Run("classes.generated", "steel-boxes", 1, ("--arch", "efficientnetv2-mesh"), GENERATOR),
]
