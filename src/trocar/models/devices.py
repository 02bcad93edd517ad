"""Where the arithmetic runs, and at what precision."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch
from accelerate import Accelerator

from trocar.models.settings import Precision


def find_accelerator() -> Accelerator:
    """CUDA where present. Under torchrun, this process's place among the others."""
    return Accelerator(cpu=not torch.cuda.is_available())


@contextmanager
def thread_a_core() -> Iterator[ThreadPoolExecutor]:
    """A pool in which each core takes whole images. Cores that share one image wait for each other,
    and stand idle while a video is decoded."""
    cores = torch.get_num_threads()
    torch.set_num_threads(1)
    pool = ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


def one_thread() -> None:
    """For a cluster's worker. Its results are then those of `thread_a_core`, bit for bit."""
    torch.set_num_threads(1)


def uses_bf16(precision: Precision, device: torch.device) -> bool:
    """Only where the processor has bf16 instructions: emulated, it is slower than fp32."""
    if precision == "fp32":
        return False
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def autocast(precision: Precision, device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=uses_bf16(precision, device))
