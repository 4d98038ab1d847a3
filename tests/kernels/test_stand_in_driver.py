"""The stand-in for CUDA's driver by itself, against the errors that cuda.h documents."""

import ctypes
import os
import signal
from ctypes import byref, c_char, c_float, c_size_t, c_uint64, c_void_p

import pytest

from harness import BUILD

LIBRARY = BUILD / "tests/cuda-stand-in/libcuda.so.1"
INVALID_VALUE, OUT_OF_MEMORY, NOT_INITIALIZED, INVALID_DEVICE, INVALID_CONTEXT = 1, 2, 3, 101, 201
INVALID_PTX, INVALID_HANDLE, NOT_FOUND, NOT_READY, ILLEGAL_ADDRESS = 218, 400, 500, 600, 700
PEER_ACCESS_UNSUPPORTED, ALREADY_REGISTERED, NOT_REGISTERED = 217, 712, 713


@pytest.mark.skipif(not LIBRARY.exists(), reason="this build has no CUDA")
def test_misuse_gets_the_documented_errors():
    cuda = ctypes.CDLL(str(LIBRARY))
    context, module, kernel, stream, event = (c_void_p() for _ in range(5))
    memory, size, time = c_uint64(), c_size_t(4096), c_float()

    assert cuda.cuMemAlloc_v2(byref(memory), size) == NOT_INITIALIZED
    assert cuda.cuInit(0) == 0
    assert cuda.cuMemAlloc_v2(byref(memory), size) == INVALID_CONTEXT
    assert cuda.cuDevicePrimaryCtxRetain(byref(context), 2) == INVALID_DEVICE
    assert cuda.cuDevicePrimaryCtxRetain(byref(context), 1) == cuda.cuCtxSetCurrent(context) == 0
    assert cuda.cuDeviceGetP2PAttribute(byref(memory), 3, 1, 1) == INVALID_DEVICE

    assert cuda.cuMemAlloc_v2(byref(memory), c_size_t(0)) == INVALID_VALUE
    assert cuda.cuMemAlloc_v2(byref(memory), c_size_t(1 << 40)) == OUT_OF_MEMORY
    assert cuda.cuMemAlloc_v2(byref(memory), size) == 0
    inside = c_uint64(memory.value + 8)
    assert cuda.cuMemsetD8_v2(inside, 0, size) == cuda.cuMemFree_v2(inside) == INVALID_VALUE
    assert cuda.cuCtxEnablePeerAccess(context, 0) == PEER_ACCESS_UNSUPPORTED
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGSEGV, signal.SIG_DFL)
        os._exit(ctypes.string_at(memory.value, 1)[0])
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGSEGV

    pages = (c_char * 8192)()
    page = c_void_p(-ctypes.addressof(pages) % 4096 + ctypes.addressof(pages))
    assert cuda.cuMemHostUnregister(page) == NOT_REGISTERED
    assert [cuda.cuMemHostRegister_v2(page, size, 3) for _ in range(2)] == [0, ALREADY_REGISTERED]

    assert cuda.cuStreamCreate(byref(stream), 1) == cuda.cuEventCreate(byref(event), 0) == 0
    elapsed = getattr(cuda, "cuEventElapsedTime_v2", None) or cuda.cuEventElapsedTime
    assert elapsed(byref(time), event, event) == INVALID_HANDLE
    assert cuda.cuEventRecord(event, stream) == 0 and elapsed(byref(time), event, event) == NOT_READY
    assert cuda.cuStreamSynchronize(stream) == elapsed(byref(time), event, event) == 0

    assert cuda.cuModuleLoadData(byref(module), b"no PTX") == INVALID_PTX
    assert cuda.cuModuleLoadData(byref(module), (BUILD / "sm_80.ptx").read_bytes()) == 0
    assert cuda.cuModuleGetFunction(byref(kernel), module, b"absent") == NOT_FOUND
    assert cuda.cuModuleGetFunction(byref(kernel), module, b"move_flows") == 0
    # One job that copies one word of 16 bytes, between addresses that the GPU has not been given.
    jobs, times = (c_uint64 * 32)(4096, 8192, 16, 64, 1), (c_uint64 * 8)()
    jobs[9], jobs[10], jobs[12], jobs[13], jobs[16] = 1, 16, 1, 1, 1
    job = (c_uint64 * 2)(ctypes.addressof(jobs), ctypes.addressof(times))

    def launch(threads, shared_bytes):
        arguments = (c_void_p * 1)(ctypes.addressof(job))
        return cuda.cuLaunchKernel(kernel, 1, 1, 1, threads, 1, 1, shared_bytes, None, arguments, None)

    assert launch(1024, 0) == launch(1, 49 << 10) == INVALID_VALUE
    assert launch(1, 48 << 10) == 0
    assert cuda.cuStreamSynchronize(None) == cuda.cuMemFree_v2(memory) == ILLEGAL_ADDRESS
