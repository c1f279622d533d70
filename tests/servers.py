"""Loopback servers, and archives built in the published layouts."""

import io
import pickle
import struct
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
from builders import clustered_embeddings, image_bytes
from PIL import Image
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer


@contextmanager
def http_server(replies, heard=None, versions=None):
    """Each path has a list of replies, of which the last repeats: bytes, a status, or (bytes, how many get through).

    `heard` gets each request's headers. With `versions`, which gives a content's ETag, it also serves ranges.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            queue = replies.get(self.path, [404])
            reply = queue.pop(0) if len(queue) > 1 else queue[0]
            if heard is not None:
                heard.append(self.headers)
            if isinstance(reply, int):
                self.send_error(reply)
                return
            body, sent = reply if isinstance(reply, tuple) else (reply, len(reply))
            version = versions and versions(body)
            is_range = versions and "Range" in self.headers and self.headers.get("If-Range", version) == version
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-")) if is_range else 0
            if start and start >= len(body):
                self.send_error(416)
                return
            self.send_response(206 if is_range else 200)
            self.send_header("Content-Length", str(len(body) - start))
            if version:
                self.send_header("ETag", version)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body[start:][:sent])

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def ftp_server(folder):
    authorizer, stop = DummyAuthorizer(), threading.Event()
    authorizer.add_anonymous(str(folder))
    server = FTPServer(("127.0.0.1", 0), type("Handler", (FTPHandler,), {"authorizer": authorizer}), IOLoop())

    def serve():
        while not stop.is_set():
            server.serve_forever(timeout=0.02, blocking=False)
        server.close_all()

    (thread := threading.Thread(target=serve, daemon=True)).start()
    try:
        yield f"ftp://127.0.0.1:{server.address[1]}"
    finally:
        stop.set()
        thread.join()


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def python2_pickle(arrays):
    """A dict of arrays as Python 2 wrote it: text and buffers are BINSTRING, which Python 3 never emits."""

    def string(data):
        return b"T" + struct.pack("<i", len(data)) + data

    def integers(*values):
        return b"".join(b"J" + struct.pack("<i", value) for value in values)

    def array(values):
        order, code = values.dtype.str[0].encode(), values.dtype.str[1:].encode()
        sizes = (values.itemsize, values.dtype.alignment) if values.dtype.kind in "SU" else (-1, -1)
        if values.dtype.hasobject:
            code, flags, content = b"O8", 63, b"](" + b"".join(map(string, values)) + b"e"
        else:
            flags, content = 0, string(values.tobytes())
        dtype = b"cnumpy\ndtype\n" + string(code) + integers(0, 1) + b"\x87R"
        dtype += b"(" + integers(3) + string(order) + b"NNN" + integers(*sizes, flags) + b"tb"
        empty = (
            b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\n" + integers(0) + b"\x85" + string(b"b") + b"\x87R"
        )
        return empty + b"(" + integers(1) + b"(" + integers(*values.shape) + b"t" + dtype + b"\x89" + content + b"tb"

    return b"\x80\x02}(" + b"".join(string(key.encode()) + array(value) for key, value in arrays.items()) + b"u."


def leo_files(width=640):
    """Keys are bytes in the training part, and text in the others."""
    files = {}
    for seed, folder in enumerate(["miniImageNet/center", "miniImageNet/multiview", "tieredImageNet/center"]):
        classes = list(enumerate(clustered_embeddings(20, width, seed=seed)))
        for split, members, key_type in [
            ("train", classes[:8], "S"),
            ("val", classes[8:14], "U"),
            ("test", classes[14:], "O"),
        ]:
            keys = [f"12304{row}-n{n:08}-n{n:08}_{row}.JPEG".encode() for n, x in members for row in range(len(x))]
            order = np.random.default_rng(0).permutation(len(keys))
            arrays = {
                "embeddings": 0.005 * np.concatenate([x for _, x in members])[order],
                "labels": np.zeros(len(keys), np.int64),
                "keys": np.array(keys, key_type)[order],
            }
            files[f"embeddings/{folder}/{split}_embeddings.pkl"] = python2_pickle(arrays)
    return files


def cifar_archive(names):
    """Two images a class. A pixel's channels are its class, its part (train 0, test 1) and its row."""
    files = {"fine_label_names.txt": "\n".join(names).encode()}
    for part, name in enumerate(["train.bin", "test.bin"]):
        rows = bytes(row for row in range(32) for _ in range(32))
        files[name] = b"".join(bytes([0, n, *[n] * 1024, *[part] * 1024]) + rows for n in range(len(names)))
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(f"cifar-100-binary/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


def beijing_archive(hours=1000):
    """Two stations. TEMP counts the hours, and every 150th hour lacks its PM2.5."""
    time, rng = pd.date_range("2013-03-01", periods=hours, freq="h"), np.random.default_rng(0)
    stations = {}
    for station in ("Dongsi", "Wanliu"):
        table = pd.DataFrame(
            {"No": range(hours), **{part: getattr(time, part) for part in ("year", "month", "day", "hour")}}
        )
        for column in ["PM2.5", "PM10", "SO2", "NO2", "CO", "O3", "PRES", "DEWP"]:
            table[column] = rng.uniform(1, 100, hours)
        table = table.assign(TEMP=range(hours), RAIN=0, wd="NW", station=station)
        table.loc[149::150, "PM2.5"] = np.nan
        name = f"PRSA_Data_20130301-20170228/PRSA_Data_{station}_20130301-20170228.csv"
        stations[name] = table.to_csv(index=False, na_rep="NA")
    return zipped({"PRSA2017_Data_20130301-20170228.zip": zipped(stations), "data.csv": "unrelated,file\n1,2\n"})


def omnipush_files():
    """Twenty objects, numbered in their pushes' first column. The first recurs under a rotated code and on plywood."""
    rng, files = np.random.default_rng(0), {}
    codes = [f"1a2a{number}{letter}4a" for number in "1234" for letter in "abcBC"]
    entries = [("0,1,2_weights", code, index) for index, code in enumerate(codes)]
    for folder, code, index in [*entries, ("0,1,2_weights", "2a1a4a1a", 0), ("plywood", codes[0], 99)]:
        x = np.column_stack([np.full(250, index), rng.normal(size=(250, 2))])
        for kind, values in {"X": x, "y": x + rng.normal(size=3)}.items():
            np.save(content := io.BytesIO(), values)
            files[f"omnipush/meta-learning_data/{folder}/{code}_{kind}_3_not_norm.npy"] = content.getvalue()
    return files


def mini_imagenet_parts():
    """For each split, five classes of seven images."""
    rng = np.random.default_rng(0)
    return {
        split: {f"n{first + n:08}": rng.integers(256, size=(7, 84, 84, 3), dtype=np.uint8) for n in range(5)}
        for first, split in [(0, "train"), (5, "validation"), (10, "test")]
    }


def mini_imagenet_pickles():
    files = {}
    for split, classes in mini_imagenet_parts().items():
        rows = {name: list(range(7 * n, 7 * n + 7)) for n, name in enumerate(classes)}
        content = {"image_data": np.concatenate(list(classes.values())), "class_dict": rows}
        files[f"mini-imagenet-cache-{split}.pkl"] = pickle.dumps(content, protocol=2)
    return files


def mini_imagenet_folder():
    files = {}
    for split, classes in mini_imagenet_parts().items():
        lines = ["filename,label"]
        for name, images in classes.items():
            for number, image in enumerate(images):
                files[f"images/{name}{number:08}.png"] = image_bytes(Image.fromarray(image))
                lines.append(f"{name}{number:08}.png,{name}")
        files[f"{split.replace('validation', 'val')}.csv"] = "\n".join(lines).encode()
    return files
