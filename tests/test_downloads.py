import hashlib
import io
import os
import pickle

import numpy as np
import pytest
from builders import clustered_embeddings, write_files
from hypothesis import given
from hypothesis import strategies as st
from servers import cifar_archive, ftp_server, http_server, leo_files, omnipush_files, python2_pickle, zipped

from metarepro.data.builtin import cifar_fs, leo, omnipush
from metarepro.data.readers.pickles import read_pickle
from metarepro.data.stores import labelled
from metarepro.errors import InputError
from metarepro.stages.data import download, download_folder

ARCHIVE = zipped({"embeddings/train_embeddings.pkl": bytes(5000)})
CIFAR_NAMES = [*(f"class{n}" for n in range(64)), *cifar_fs.VALIDATION_CLASSES.split(), *cifar_fs.TEST_CLASSES.split()]


@pytest.fixture(autouse=True)
def small_chunks_and_no_wait_between_retries(monkeypatch):
    monkeypatch.setattr("metarepro.data.readers.downloads.CHUNK_BYTES", 100)
    monkeypatch.setattr("metarepro.data.readers.downloads.time.sleep", lambda seconds: None)


def fetch(folder, replies, sha256=None, **serving):
    with http_server({"/file": replies}, **serving) as url:
        download.download_file(folder, url=f"{url}/file", sha256=sha256, holds="_embeddings.pkl", dataset="leo_mini")


def test_a_download_is_retried_and_its_checksum_recorded(tmp_path):
    fetch(tmp_path, [503, (ARCHIVE, 100), ARCHIVE], hashlib.sha256(ARCHIVE).hexdigest())
    assert (tmp_path / "data").read_bytes() == ARCHIVE
    assert (tmp_path / "sha256.txt").read_text().strip() == hashlib.sha256(ARCHIVE).hexdigest()


@pytest.mark.parametrize(
    ("reply", "sha256"),
    [
        pytest.param(b"<html>Quota exceeded</html>", None, id="error page"),
        pytest.param(404, None, id="not found"),
        pytest.param(ARCHIVE[:3000], None, id="half a zip"),
        pytest.param(cifar_archive(CIFAR_NAMES)[:3000], None, id="half a tar"),
        pytest.param((ARCHIVE, 3000), None, id="dropped connection"),
        pytest.param(ARCHIVE[:2000] + b"!" + ARCHIVE[2001:], None, id="flipped byte"),
        pytest.param(zipped({"other.txt": "x"}), None, id="another archive"),
        pytest.param(ARCHIVE, "0" * 64, id="wrong checksum"),
    ],
)
def test_a_bad_download_is_never_cached_and_the_message_offers_a_path(tmp_path, reply, sha256):
    with pytest.raises(InputError, match=r"datasets: \{leo_mini: \{path:"):
        fetch(tmp_path, [reply], sha256)
    assert not list(tmp_path.iterdir())


def tag(content):
    return f'"{hashlib.md5(content).hexdigest()}"'


def test_a_download_gives_its_own_name_since_zenodo_refuses_that_of_requests(tmp_path):
    fetch(tmp_path, [ARCHIVE], f"md5:{hashlib.md5(ARCHIVE).hexdigest()}", heard=(heard := []))
    assert [headers["User-Agent"] for headers in heard] == ["metarepro"]


@given(st.lists(st.sampled_from([100, 300, 600]), max_size=8), st.booleans())
def test_a_download_carries_on_from_wherever_and_however_often_it_was_cut(tmp_path_factory, cuts, has_checksum):
    folder, heard = tmp_path_factory.mktemp("cut"), []
    checksum, versions = (hashlib.sha256(ARCHIVE).hexdigest(), lambda content: None) if has_checksum else (None, tag)
    fetch(folder, [*((ARCHIVE, cut) for cut in cuts), ARCHIVE], checksum, heard=heard, versions=versions)
    assert [headers["Range"] for headers in heard] == [None, *(f"bytes={start}-" for start in np.cumsum(cuts))]
    assert (folder / "data").read_bytes() == ARCHIVE and not list(folder.glob(".*"))


@pytest.mark.parametrize("is_replaced", [False, True])
def test_the_next_run_carries_on_unless_the_file_has_changed(tmp_path, is_replaced):
    # Pickles, since nothing in one would show that it was spliced.
    old, new = (pickle.dumps({"image_data": bytes([value] * 5000)}) for value in (1, 1 + is_replaced))
    with http_server({"/a.pkl": [(old, 3000), 503, 503, 503, new]}, heard := [], tag) as url:
        settings = {"url": f"{url}/a.pkl", "sha256": None, "holds": "image_data", "dataset": "mini_imagenet"}
        with pytest.raises(InputError, match="503"):
            download.download_file(tmp_path, **settings)
        download.download_file(tmp_path, **settings)
    assert heard[-1]["Range"] == "bytes=3000-" and (tmp_path / "data").read_bytes() == new


def test_a_download_that_was_stopped_while_it_was_checked_is_not_fetched_again(tmp_path):
    (tmp_path / ".partial-data").write_bytes(ARCHIVE)
    fetch(tmp_path, [(ARCHIVE, 0)], hashlib.sha256(ARCHIVE).hexdigest(), versions=tag)
    assert (tmp_path / "data").read_bytes() == ARCHIVE


def test_omnipush_takes_one_folder_resumes_and_needs_no_disk_that_tells_cases_apart(tmp_path):
    files = omnipush_files()
    files |= {name.replace("plywood", "other"): content for name, content in files.items() if "plywood" in name}
    wanted = sorted(name for name in files if "0,1,2_weights" in name)
    assert len({name.lower() for name in wanted}) < len(wanted)
    site = write_files(tmp_path / "site", files | {wanted[5]: files[wanted[5]][:200]})

    def arrived():
        return [str(path).lower() for path in (tmp_path / "data").rglob("*") if path.is_file()]

    with ftp_server(site) as url:
        settings = {"url": f"{url}/omnipush/meta-learning_data/", "holds": "_not_norm.npy", "dataset": "omnipush"}
        with pytest.raises(InputError, match="omnipush: {path:"):
            download_folder.download_folder(tmp_path, **settings, subfolder=omnipush.FOLDER.subfolder)
        assert len(arrived()) == 5
        write_files(site, files)
        download_folder.download_folder(tmp_path, **settings, subfolder=omnipush.FOLDER.subfolder)
    assert len(set(arrived())) == len(arrived()) == len(wanted)
    pools = []
    for source in (tmp_path / "data", site, site / "omnipush/meta-learning_data/0,1,2_weights"):
        omnipush.prepare(tmp_path, sources=[source], split_seed=0)
        pools.append(np.concatenate([np.load(tmp_path / f"{split}.npy") for split in labelled.SPLITS]))
    assert len(pools[0]) == len(wanted) / 2 and all(np.array_equal(pool, pools[0]) for pool in pools)


def test_cifars_binary_archive_is_read_channel_by_channel(tmp_path):
    with http_server({"/cifar.tar.gz": [cifar_archive(CIFAR_NAMES)]}) as url:
        download.download_file(tmp_path, url=f"{url}/cifar.tar.gz", sha256=None, holds="cifar", dataset="cifar_fs")
    cifar_fs.prepare(tmp_path, sources=[tmp_path / "data"])
    data = labelled.LabelledSet(tmp_path)
    assert [len(data.class_ids(split)) for split in labelled.SPLITS] == [64, 16, 20]
    assert data.classes[-1] == ("worm", "test", 2) and data.x[-2:, 7, 3].tolist() == [[99, 0, 7], [99, 1, 7]]


def test_the_built_in_cifar_fs_split_is_the_published_one(real_data):
    published = dict(line.split(",") for line in (real_data / "cifar-fs-split.csv").read_text().split()[1:])
    assert cifar_fs.cifar_fs_split(list(published), real_data) == published


@pytest.mark.parametrize("inside", ["", "embeddings/tieredImageNet/center"])
def test_leos_pickles_become_unit_rows_grouped_by_the_class_in_their_keys(tmp_path, inside):
    source = write_files(tmp_path / "leo", leo_files(width=16)) / inside
    leo.prepare(tmp_path, sources=[source], folder="tieredImageNet/center")
    data = labelled.LabelledSet(tmp_path)
    assert [entry.split for entry in data.classes] == ["train"] * 8 + ["val"] * 6 + ["test"] * 6
    for rows, start, size in zip(clustered_embeddings(20, 16, seed=2), data.starts, data.sizes, strict=True):
        np.testing.assert_allclose(*(np.sort(x, 0) for x in (data.x[start:][:size], labelled.unit_length(rows))), 1e-5)


def test_a_class_in_two_of_leos_splits_is_refused(tmp_path):
    files, folder = leo_files(width=4), "embeddings/miniImageNet/center"
    files[f"{folder}/test_embeddings.pkl"] = files[f"{folder}/train_embeddings.pkl"]
    with pytest.raises(InputError, match="'n00000000'.* in test and in another split"):
        leo.prepare(tmp_path, sources=[write_files(tmp_path / "leo", files)], folder="miniImageNet/center")


ARRAYS = {"x": np.arange(6, dtype=">f4").reshape(2, 3), "bytes": np.array([b"a", b"bc"]), "text": np.array(["é", "ab"])}


@pytest.mark.parametrize(
    "content", [python2_pickle(ARRAYS), *(pickle.dumps(ARRAYS, protocol) for protocol in (0, 2, 4, 5))], ids=range(5)
)
def test_the_restricted_reader_gives_what_pickle_gives(content):
    for loaded in (read_pickle(io.BytesIO(content), "file"), pickle.loads(content, encoding="latin1")):
        assert {key: value.tolist() for key, value in loaded.items()} == {
            key: value.tolist() for key, value in ARRAYS.items()
        }


def test_a_pickle_that_asks_for_a_function_is_refused_unrun(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(InputError, match="asks for posix.mkdir, which was not run"):
        read_pickle(io.BytesIO(pickle.dumps({"embeddings": MakesFolder()})), "file")
    assert not (tmp_path / "ran").exists()
