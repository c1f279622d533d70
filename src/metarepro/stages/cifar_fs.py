"""Read CIFAR-100, as published or as a folder or zip of class folders, and split it as CIFAR-FS."""

import zipfile
from pathlib import Path

from metarepro.data import labelled
from metarepro.data.cifar import cifar_fs_split, read_archive
from metarepro.data.image_files import ImageFile, list_images
from metarepro.data.image_folders import write_images


def run(out: Path, *, sources: list[Path]) -> None:
    (source,) = sources
    if source.is_dir() or zipfile.is_zipfile(source):
        # CIFAR-100's own train and test parts hold the same classes, and CIFAR-FS joins them.
        classes: dict[str, list[ImageFile]] = {}
        for file in list_images(source):
            classes.setdefault(file.name.parent.name, []).append(file)
        write_images(out, classes, cifar_fs_split(list(classes), source), size=32)
    else:
        images = read_archive(source)
        labelled.write(out, images, cifar_fs_split(list(images), source))
