"""Machines other than this one: old cards and drivers, no bfloat16, and less memory than they seem to have."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
import torch
from builders import CPU, ROOT, put_on_path, write_files

from metarepro import memory
from metarepro.data.readers.embedding_files import require_memory_for
from metarepro.errors import InputError
from metarepro.training.hardware import fast_precision, use_device

NO_KERNELS = "CUDA error: no kernel image is available for execution on the device"
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12020)."


@pytest.mark.parametrize(("is_available", "reason"), [(True, NO_KERNELS), (False, OLD_DRIVER)])
def test_auto_leaves_a_card_that_torch_cannot_use_and_says_why(tmp_path, monkeypatch, caplog, is_available, reason):
    def fail(*arguments, **options):
        raise RuntimeError(reason)

    put_on_path(tmp_path, monkeypatch, {"nvidia-smi": ""})
    monkeypatch.setattr(torch.cuda, "is_available", lambda: is_available)
    monkeypatch.setattr(torch, "ones", fail)
    assert use_device("auto") == CPU and reason in caplog.text
    with pytest.raises(InputError, match=f"should run on a GPU.*{re.escape(reason)}"):
        use_device("cuda")


def test_the_workflow_says_so_too_and_takes_its_times_for_a_cpus(checkout, tmp_path, monkeypatch):
    put_on_path(tmp_path, monkeypatch, {"nvidia-smi": ""})
    checkout.environment["PATH"] = os.environ["PATH"] + os.pathsep + os.defpath
    (checkout.folder / "src/torch").mkdir()
    (checkout.folder / "src/torch/__init__.py").write_text(
        f"__version__ = '2.13.0'\ndevice = dtype = Tensor = object\n"
        f"def ones(*_, **__): raise RuntimeError('{NO_KERNELS}')"
    )
    output = checkout.snakemake("lava_time_degree", "--dry-run")
    assert f"Training will use the CPU and not a GPU, since torch 2.13.0 cannot use one: {NO_KERNELS}" in output
    assert "time_steps" in output and "cuda" not in output


@pytest.mark.parametrize(
    ("cards", "arguments", "build"),
    [
        ("9.0, 580.65.06", [], None),
        ("NVIDIA-SMI has failed, and could not reach the driver.", [], None),
        ("7.0, 580.65.06\n8.0, 580.65.06", [], "cu126"),
        ("8.0, 535.104.05", [], "cu126"),
        ("12.0, 575.57.08", [], "cu129"),
        ("", ["TORCH_BUILD=cu126"], "cu126"),
    ],
)
def test_make_installs_a_build_of_torch_that_suits_the_cards(tmp_path, monkeypatch, cards, arguments, build):
    for name in ("Makefile", "constraints.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    path = os.environ["PATH"]
    put_on_path(tmp_path, monkeypatch, {"nvidia-smi": f"echo '{cards}'"})
    environment = {"PATH": os.environ["PATH"] + os.pathsep + path}
    command = ["make", "--dry-run", "install", *arguments]
    commands = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    first = re.findall(r"/(\w+) \\\s+torch==[\d.]+\+(\w+)", commands.partition("--editable")[0])
    assert first == ([(build, build)] if build else []) and "--editable" in commands


def test_bfloat16_can_be_turned_off(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    for switch, precision in {"": torch.bfloat16, "1": torch.bfloat16, "0": None}.items():
        monkeypatch.setenv("METAREPRO_BFLOAT16", switch)
        assert fast_precision(CPU) == precision
    monkeypatch.setenv("METAREPRO_BFLOAT16", "off")
    with pytest.raises(InputError, match="should be 0 or 1"):
        fast_precision(CPU)


def limited(folder, groups, limits):
    write_files(folder, {"own": groups.encode()} | {name: f"{limit}\n".encode() for name, limit in limits.items()})
    return {"OWN_CGROUPS": folder / "own", "CGROUPS": folder}


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        pytest.param("0::/", {"memory.max": 4096}, id="container"),
        pytest.param("0::/job/step", {"job/memory.max": 4096, "job/step/memory.max": "max"}, id="allocation"),
        pytest.param("4:memory:/docker/abc\n0::/", {"memory/memory.limit_in_bytes": 4096}, id="version 1 container"),
        pytest.param(
            "5:cpu,cpuacct:/other\n4:memory:/job/step",
            {
                "memory/other/memory.limit_in_bytes": 1,
                "memory/job/memory.limit_in_bytes": 4096,
                "memory/job/step/memory.limit_in_bytes": 2**63 - 4096,
            },
            id="version 1 allocation",
        ),
    ],
)
def test_the_memory_limit_is_the_lowest_of_the_groups_above_this_process(tmp_path, monkeypatch, groups, limits):
    for name, path in limited(tmp_path, groups, limits).items():
        monkeypatch.setattr(memory, name, path)
    assert memory.memory_limit() == 4096
    np.savez(tmp_path / "x.npz", x=np.zeros((100, 8)), y=np.zeros(100))
    with pytest.raises(InputError, match="the limit is half of"):
        require_memory_for([tmp_path / "x.npz"], tmp_path)
    (tmp_path / "own").unlink()
    assert memory.memory_limit() == os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def test_a_bank_too_large_for_the_container_stops_before_any_job(checkout, tmp_path):
    for name, path in limited(tmp_path, "0::/", {"memory.max": 10**9}).items():
        checkout.append("memory.py", f"{name} = Path({str(path)!r})\n")
    assert "and 0.9 GB is available" in checkout.snakemake(
        "tasml_top_m", "--config", "tasml={bank: 30000}", succeeds=False
    )
