"""The built-in data sets that are not generated, and where they are published."""

from typing import Literal, NamedTuple


class Download(NamedTuple):
    """`holds` is part of a name in the right archive, or a key of the right pickle. `sha256` may be `md5:…`."""

    url: str
    sha256: str | None
    holds: str


class BuiltIn(NamedTuple):
    kind: Literal["images", "embeddings", "regression"]
    downloads: tuple[Download, ...] = ()


OMNIGLOT = "https://github.com/brendenlake/omniglot/raw/master/python/"
LEO = BuiltIn(
    "embeddings",
    (Download("https://storage.googleapis.com/leo-embeddings/embeddings.zip", None, "_embeddings.pkl"),),
)
LEO_FOLDERS = {
    "leo_mini": "miniImageNet/center",
    "leo_mini_multiview": "miniImageNet/multiview",
    "leo_tiered": "tieredImageNet/center",
}

BUILT_IN = {
    "glyphs": BuiltIn("images"),
    "cifar_fs": BuiltIn(
        "images",
        (
            Download(
                "https://www.cs.toronto.edu/~kriz/cifar-100-binary.tar.gz",
                "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec",
                "cifar",
            ),
        ),
    ),
    "omniglot": BuiltIn(
        "images",
        (
            Download(
                OMNIGLOT + "images_background.zip",
                "ad41ab679c8b5d90b271ef46be6987cc81211774a695c29dcc5367b2b26ee640",
                "images_background",
            ),
            Download(
                OMNIGLOT + "images_evaluation.zip",
                "1f61a8f3366785b057fc117d9228e78a16e3d976c8953b2a10fcc74cf0609cee",
                "images_evaluation",
            ),
        ),
    ),
    "mini_imagenet": BuiltIn(
        "images",
        tuple(
            Download(f"https://zenodo.org/record/7978538/files/mini-imagenet-cache-{part}.pkl", md5, "image_data")
            for part, md5 in [
                ("train", "md5:ee4e80dc7b716f3ceec891d199b5277a"),
                ("validation", "md5:c1145a80890b88d54a67d6e0022d53a5"),
                ("test", "md5:389b6c59d348b2e1ae9610f00a5e6724"),
            ]
        ),
    ),
    **dict.fromkeys(LEO_FOLDERS, LEO),
    "air_quality": BuiltIn(
        "regression",
        (
            Download(
                "https://archive.ics.uci.edu/static/public/501/beijing+multi+site+air+quality+data.zip",
                "b04da438b2f331ac0ffd45aebdfec0d20d2367feb5f6948c4b1f7ce1191e33c4",
                "PRSA",
            ),
        ),
    ),
    "omnipush": BuiltIn(
        "regression",
        (Download("ftp://omnipush.mit.edu/omnipush/meta-learning_data/", None, "_not_norm.npy"),),
    ),
}
